"""Clues -> the probability that each contender is the right place."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ppv_ros.arrays import Array
from ppv_ros.recognition import belief
from ppv_ros.recognition.belief import Belief, believe
from ppv_ros.recognition.clues import Clues
from ppv_ros.recognition.contenders import Contender

WEIGHTS = Path(__file__).with_name("weights")
LONG_SHOT = 0.4
TWIN = 0.95  # a contender that would be this likely with no rival
TWIN_SHARPNESS = 3.0
TERMS = ("bias", *Clues._fields)


class Weights(NamedTuple):
    view: Array  # by TERMS
    trail: belief.Weights

    def as_json(self) -> str:
        view, trail = (np.round(part, 3).tolist() for part in self)
        named = {
            "view": dict(zip(TERMS, view, strict=True)),
            "trail": belief.Weights(*trail)._asdict(),
        }
        return json.dumps(named, indent=2) + "\n"


@cache
def default_weights(features: str) -> Weights:
    named = json.loads((WEIGHTS / f"{features}.json").read_text(encoding="utf-8"))
    view = np.array([named["view"][term] for term in TERMS])
    return Weights(view, belief.Weights(**named["trail"]))


def confidences(
    contenders: Sequence[Contender], weights: Weights
) -> tuple[Array, Array, list[Belief]]:
    """Each one's probability; what one view would give it with no rival; what is carried on."""
    clues = np.array([(c.clues, c.unrivalled) for c in contenders])
    own, unrivalled = log_odds(clues, weights.view).T
    alone = probabilities(unrivalled[:, None])[:, 0]
    own = level_twins(own, alone, np.array([c.clues.gain for c in contenders]))
    steps, priors = np.array([c.step for c in contenders]), np.array([c.prior for c in contenders])
    odds, beliefs = updated(own, steps.T, priors.T, weights.trail)
    return probabilities(odds), alone, [Belief(*row) for row in beliefs.T.tolist()]


def updated(
    own: Array, steps: Array, priors: Array, weights: belief.Weights
) -> tuple[Array, Array]:
    """The contenders' log odds against no place, and each one's belief against all the rest."""
    odds, tally = believe(own, steps, priors, weights)
    return odds, np.array([against_the_rest(odds), tally])


def log_odds(clues: Sequence[Clues] | Array, weights: Array) -> Array:
    """Of each contender against the frame showing no mapped place at all."""
    return np.asarray(weights[0] + np.asarray(clues) @ weights[1:])


def probabilities(odds: Array) -> Array:
    """Contenders, along the last axis, share one probability: twins get half each."""
    total = np.logaddexp.reduce(odds, axis=-1, keepdims=True, initial=0.0)
    return np.asarray(np.exp(odds - total))


def level_twins(odds: Array, alone: Array, gains: Array) -> Array:
    """Between places that each match beyond doubt, only a much stronger match may decide.

    The model is steep, and would turn the chance of where keyframes fell into certainty.
    """
    best = odds.argmax()
    floor = odds[best] - TWIN_SHARPNESS * np.maximum(gains[best] - gains, 0)
    return np.where(alone >= TWIN, np.maximum(odds, floor), odds)


def against_the_rest(odds: Array) -> Array:
    """Each contender's log odds against the others and no place, together."""
    others = np.where(np.eye(odds.shape[-1], dtype=np.bool_), 0.0, odds[..., None, :])
    return np.asarray(odds - np.logaddexp.reduce(others, axis=-1))


def best_first(confidences: Array) -> Array:
    """The contenders' order. While all are long shots it stays the sequence filter's."""
    return np.argsort(-np.where(confidences > LONG_SHOT, confidences, 0), kind="stable")
