"""Clues -> the probability that each contender is the right place."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from ppv_ros.arrays import Array
from ppv_ros.recognition.contenders import Clues, Contender

WEIGHTS = Path(__file__).with_name("confidence.json")
LONG_SHOT = 0.4
TWIN = 0.95  # a contender that would be this likely with no rival
TWIN_SHARPNESS = 3.0
TERMS = ("bias", *Clues._fields)


@cache
def default_weights() -> Array:
    weights = json.loads(WEIGHTS.read_text(encoding="utf-8"))
    return np.array([weights[term] for term in TERMS])


def confidences(contenders: Sequence[Contender]) -> tuple[Array, Array, Array]:
    """Each one's probability; what that would be with no rival; its log odds with no history."""
    forms = [(c.clues, c.unrivalled, c.clues.without_history()) for c in contenders]
    odds, unrivalled, own = log_odds(np.array(forms), default_weights()).T
    alone = probabilities(unrivalled[:, None])[:, 0]
    level = level_twins(own, alone, np.array([c.clues.gain for c in contenders]))
    return probabilities(odds - own + level), alone, against_the_rest(level)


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
    others = np.where(np.eye(len(odds), dtype=np.bool_), 0.0, odds)
    return np.asarray(odds - np.logaddexp.reduce(others, axis=1))


def best_first(confidences: Array) -> Array:
    """The contenders' order. While all are long shots it stays the sequence filter's."""
    return np.argsort(-np.where(confidences > LONG_SHOT, confidences, 0), kind="stable")
