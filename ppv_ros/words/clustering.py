"""Seeded k-means."""

from __future__ import annotations

import cv2
import numpy as np

from ppv_ros.arrays import Floats, Ints


def kmeans(points: Floats, count: int, rounds: int = 20) -> tuple[Floats, Ints]:
    """The centres, and each point's. Too few points are repeated."""
    enough = np.resize(points, (max(len(points), count), points.shape[1]))
    cv2.setRNGSeed(0)
    until = (cv2.TERM_CRITERIA_MAX_ITER, rounds, 0.0)
    _, labels, centres = cv2.kmeans(enough, count, np.empty(0), until, 1, cv2.KMEANS_PP_CENTERS)
    return np.asarray(centres, np.float32), np.asarray(labels, np.int32).ravel()[: len(points)]
