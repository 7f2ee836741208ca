"""Features as a map stores them, in 21 bytes each."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ppv_ros.arrays import Array, Floats, Signatures
from ppv_ros.features.features import ANGLE, SCALE, X, Y
from ppv_ros.jit import inline, kernel
from ppv_ros.words.vocabulary import BRANCHES, Words

Spots = NDArray[np.uint32]  # from the low bits: x and y in 11 bits each, scale and angle in 5

_SCALES = (2 ** (np.arange(32) / 4 - 2)).astype(np.float32)
_ANGLES = (np.arange(32) * 2 * math.pi / 32).astype(np.float32)
GRADES = 256 // BRANCHES


class Observations(NamedTuple):
    signatures: Signatures
    spots: Spots
    kinds: NDArray[np.uint8]  # the vocabulary's branch, plus BRANCHES times the grade of its rank

    @classmethod
    def of(cls, points: Floats, ranks: Floats, words: Words) -> Observations:
        grades = np.minimum(ranks * GRADES, GRADES - 1).astype(np.int32)
        kinds = words.branches[:, 0] + BRANCHES * grades
        return cls(words.signatures, pack(points), kinds.astype(np.uint8))

    def rows(self, chosen: Array | slice) -> Observations:
        return Observations(self.signatures[chosen], self.spots[chosen], self.kinds[chosen])


@kernel
def pack(points: Floats) -> Spots:
    spots = np.empty(len(points), np.uint32)
    for row in range(len(points)):
        x, y = min(int(points[row, X] * 2 + 0.5), 2047), min(int(points[row, Y] * 2 + 0.5), 2047)
        scale = min(max(int(np.log2(points[row, SCALE]) * 4 + 8.5), 0), 31)
        angle = int(points[row, ANGLE] * 32 / (2 * math.pi) + 64.5) % 32
        spots[row] = x | y << 11 | scale << 22 | angle << 27
    return spots


@inline
def point_of(spot: np.uint32) -> tuple[np.float32, np.float32, np.float32, np.float32]:
    half = np.float32(0.5)
    x, y = np.float32(spot & 2047) * half, np.float32(spot >> 11 & 2047) * half
    return x, y, _SCALES[spot >> 22 & 31], _ANGLES[spot >> 27]


@kernel
def unpack(spots: Spots) -> Floats:
    points = np.empty((len(spots), 4), np.float32)
    for row in range(len(spots)):
        points[row, X], points[row, Y], points[row, SCALE], points[row, ANGLE] = point_of(
            spots[row]
        )
    return points
