"""The default front end: upright features on a small pyramid."""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np

from ppv_ros.arrays import Array, Floats
from ppv_ros.features.contrast import even_contrast
from ppv_ros.features.features import ANGLE, SCALE, Describer, Features, FrontEnd
from ppv_ros.features.gradients import ORIENTATIONS, describe, pool_gradients
from ppv_ros.features.peaks import find_peaks
from ppv_ros.frame import Image
from ppv_ros.threads import in_parallel

QUOTAS = (252, 176, 124, 87, 61)  # features a level
LEVEL_STEP = 2**0.5
_OFFSETS = 3.5 * (np.arange(6) - 2.5)  # in cells of two pixels
GRID = np.array([(x, y) for y in _OFFSETS for x in _OFFSETS], np.float32)
_RANKS: list[Array] = [np.arange(quota, dtype=np.float32) / quota for quota in QUOTAS]


def _pyramid(image: Image) -> Iterator[tuple[Array, Array, int]]:
    """Each level, the same a little softened, and its quota."""
    level: Array = even_contrast(image)
    for quota in QUOTAS:
        soft = cv2.GaussianBlur(level, (3, 3), 0.6)
        yield level, soft, quota
        level = cv2.resize(soft, None, fx=1 / LEVEL_STEP, fy=1 / LEVEL_STEP)


def _analyse(level: Array, soft: Array, quota: int, usable: Image) -> tuple[Floats, Floats]:
    smooth: Array = cv2.GaussianBlur(level, (7, 7), 1.3)
    return find_peaks(smooth, usable, quota), pool_gradients(soft)


def detect(image: Image, usable: Image) -> Describer:
    levels = in_parallel(lambda level: _analyse(*level, usable), _pyramid(image))

    def describer(roll: float, share: float) -> Features:
        counts = [
            min(len(peaks), int(share * n)) for (peaks, _), n in zip(levels, QUOTAS, strict=True)
        ]
        points = np.empty((sum(counts), 4), np.float32)
        descriptors = np.empty((sum(counts), FAST.descriptor_length), np.float32)
        start = 0
        for number, ((peaks, pooled), count) in enumerate(zip(levels, counts, strict=True)):
            rows, scale = slice(start, start + count), LEVEL_STEP**number
            describe(pooled, peaks[:count], GRID, roll, descriptors[rows])
            points[rows, :2] = (peaks[:count] + 0.5) * scale
            points[rows, SCALE] = scale
            start += count
        points[:, ANGLE] = roll
        ranks = np.concatenate([rank[:count] for rank, count in zip(_RANKS, counts, strict=True)])
        return Features(points, descriptors, ranks)

    return Describer(image, describer)


FAST = FrontEnd(
    detect,
    pixels=100_000,
    descriptor_length=len(GRID) * ORIENTATIONS,
    upright=True,
    stored_share=0.6,
    pair_scale_ratio=1.1,
    burst_prior=3e-3,
    divisions=(32, 1, 1, 8),
)
