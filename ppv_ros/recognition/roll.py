"""Camera roll, for features that have no orientation of their own."""

from __future__ import annotations

import math

import numpy as np

from ppv_ros.features.features import Describer
from ppv_ros.recognition.query import FEWEST_FEATURES, Query
from ppv_ros.recognition.search import Searcher
from ppv_ros.recognition.voting import keyframe_votes

ROLLS = tuple(math.radians(degrees) for degrees in (0, -20, 20, -40, 40))
TOLERATED = math.radians(7)  # features match well enough without being turned
MOST_ROLL = math.radians(60)
GLANCE_SHARE = 0.3  # of the features
GLANCE_NEIGHBOURS = 3
CLEAR_LEAD = 1.6


def likelier_roll(
    searcher: Searcher, describe: Describer, tried: float, limit: int
) -> float | None:
    """The roll whose votes stand out, if any. Each gets only a glance, with the best features."""
    model, peaks = searcher.atlas.model, {}
    for roll in ROLLS:
        if abs(roll - tried) > TOLERATED:
            glance = Query(model.embed(describe(roll, GLANCE_SHARE)), model)
            if len(glance.features.points) < FEWEST_FEATURES:
                return None
            votes = searcher.vote(glance, searcher.trust(glance, limit), limit, GLANCE_NEIGHBOURS)
            peaks[roll] = float(keyframe_votes(votes.origins, votes.weights, limit).max())
    best = max(peaks, key=peaks.__getitem__)
    return best if peaks[best] > CLEAR_LEAD * np.median(list(peaks.values())) else None


def settled_roll(measured: float) -> float:
    """The roll to try first from now on. A level camera stays exactly level."""
    return 0.0 if abs(measured) < TOLERATED else min(max(measured, -MOST_ROLL), MOST_ROLL)
