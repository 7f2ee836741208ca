"""Clues -> the probability that each contender is the right place."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from ppv_ros.arrays import Array
from ppv_ros.recognition.contenders import Clues

WEIGHTS = Path(__file__).with_name("confidence.json")
LONG_SHOT = 0.4
TERMS = ("bias", *Clues._fields)


@cache
def default_weights() -> Array:
    weights = json.loads(WEIGHTS.read_text(encoding="utf-8"))
    return np.array([weights[term] for term in TERMS])


def log_odds(clues: Sequence[Clues] | Array, weights: Array) -> Array:
    """Of each contender against the frame showing no mapped place at all."""
    return np.asarray(weights[0] + np.asarray(clues) @ weights[1:])


def probabilities(odds: Array) -> Array:
    """Contenders, along the last axis, share one probability: twins get half each."""
    total = np.logaddexp.reduce(odds, axis=-1, keepdims=True, initial=0.0)
    return np.asarray(np.exp(odds - total))


def best_first(confidences: Array) -> Array:
    """The contenders' order. While all are long shots it stays the sequence filter's."""
    return np.argsort(-np.where(confidences > LONG_SHOT, confidences, 0), kind="stable")
