"""Landmarks: features tracked across the views of a place."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ppv_ros.arrays import Array
from ppv_ros.mapping.atlas import Atlas
from ppv_ros.recognition.matching import Probe
from ppv_ros.recognition.query import FEWEST_INLIERS
from ppv_ros.recognition.verification import MAX_LANDMARKS, compare
from ppv_ros.words.observations import Observations

TRACKED_VIEWS = 12  # a new view is matched to this many of its place's latest
FURTHEST_TRACK = 30  # bits; a clique's weaker matches are often a neighbour of the true point


def track(atlas: Atlas, views: Sequence[int], probe: Probe, new: Observations) -> Array:
    """The landmark of each new observation: one that `views` have seen, or else a fresh one."""
    landmarks = np.full(len(new.spots), -1)
    compared = [(compare(probe, atlas.view(view)), view) for view in views[-TRACKED_VIEWS:]]
    for found, view in sorted(compared, key=lambda entry: -entry[0].weight[0]):
        features, rows = found.matches(0)
        if len(features) < FEWEST_INLIERS:
            continue
        differing = new.signatures[features] ^ atlas.view(view).signatures[rows]
        close = np.unpackbits(differing.view(np.uint8), axis=1).sum(axis=1) <= FURTHEST_TRACK
        known = atlas.landmarks(view)[rows]
        free = close & (landmarks[features] < 0) & ~np.isin(known, landmarks)
        landmarks[features[free]] = known[free]
    first = max((int(atlas.landmarks(view).max(initial=0)) + 1 for view in views), default=0)
    fresh = landmarks < 0
    # Past some 200 photos numbers come round again, which only offers a clique a false match.
    first = first if first + fresh.sum() <= MAX_LANDMARKS else len(views) * 2654435761
    landmarks[fresh] = (first + np.arange(fresh.sum())) % MAX_LANDMARKS
    return landmarks
