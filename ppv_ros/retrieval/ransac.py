"""Geometric verification: match features that share a word, and find LO-RANSAC's inliers."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ppv_ros.arrays import Floats, Ints, Longs, Signatures
from ppv_ros.jit import kernel, popcount
from ppv_ros.words.observations import Spots, unpack
from ppv_ros.words.vocabulary import WORDS, Words

MOST_DIFFERENT_BITS = 40  # of 128. A thousand words alone are too coarse to match by
INLIER_PIXELS = 10.0  # loose, since an affine map does not model parallax
FEWEST_MATCHES = 6


class Stored(NamedTuple):
    """Every keyframe's features, one keyframe after another."""

    firsts: Longs  # each keyframe's first row, and the end of the last
    words: NDArray[np.uint16]
    signatures: Signatures
    spots: Spots


class Verifier:
    def __init__(self, points: Floats, words: Words, stored: Stored) -> None:
        self._points, self._signatures, self._stored = points[:, :2], words.signatures, stored
        order = np.argsort(words.words, axis=None, kind="stable")
        self._starts = np.searchsorted(words.words.ravel()[order], np.arange(WORDS + 1))
        self._features = order // words.words.shape[1]

    def inliers(self, keyframe: int) -> tuple[Floats, Floats]:
        """Their positions in the query and in the keyframe."""
        stored = self._stored
        rows = slice(*stored.firsts[keyframe : keyframe + 2])
        partners = _partners(
            self._starts,
            self._features,
            self._signatures,
            stored.words[rows],
            stored.signatures[rows],
        )
        ours = self._points[partners >= 0]
        theirs = unpack(stored.spots[rows][partners[partners >= 0]])[:, :2].copy()
        kept = np.zeros(len(ours), np.bool_)
        if len(ours) >= FEWEST_MATCHES:
            affine, mask = cv2.estimateAffine2D(
                ours, theirs, method=cv2.USAC_DEFAULT, ransacReprojThreshold=INLIER_PIXELS
            )
            if affine is not None and _is_plausible(affine):
                kept = mask.ravel() > 0
        return ours[kept], theirs[kept]


def _is_plausible(affine: NDArray[np.generic]) -> bool:
    """Not a mirror, nor a map that squeezes the image onto a line, which any points would fit."""
    linear = np.nan_to_num(affine[:, :2].astype(float))
    most, least = np.linalg.svd(linear, compute_uv=False)
    return bool(np.linalg.det(linear) > 0 and most < 3 * least)


@kernel
def _partners(
    starts: Longs, features: Longs, asked: Signatures, words: NDArray[np.uint16], stored: Signatures
) -> Ints:
    """For each query feature the stored row that matches it, or -1. No row is used twice."""
    partners = np.full(len(asked), -1, np.int32)
    distances = np.full(len(asked), MOST_DIFFERENT_BITS + 1, np.int64)
    for row, word in enumerate(words):
        nearest, least = 0, MOST_DIFFERENT_BITS + 1
        for feature in features[starts[word] : starts[word + 1]]:
            low, high = asked[feature, 0] ^ stored[row, 0], asked[feature, 1] ^ stored[row, 1]
            distance = np.int64(popcount(low) + popcount(high))
            if distance < least:
                nearest, least = feature, int(distance)
        if least < distances[nearest]:
            partners[nearest], distances[nearest] = row, least
    return partners
