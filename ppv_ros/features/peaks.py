"""Determinant-of-Hessian peaks, spread over the image."""

from __future__ import annotations

import numpy as np

from ppv_ros.arrays import Floats, Ints
from ppv_ros.frame import Image
from ppv_ros.jit import inner, kernel

BORDER = 6
TILES = 4  # a side
MIN_RESPONSE = np.float32(0.02)
TILE_SURPLUS = 3  # a tile may take this many times its even share when others are bare


@inner
def _hessian_row(above: Floats, row: Floats, below: Floats, response: Floats) -> None:
    for x in range(len(row) - 2):
        centre = row[x + 1] + row[x + 1]
        xx = row[x] + row[x + 2] - centre
        yy = above[x + 1] + below[x + 1] - centre
        xy = np.float32(0.25) * (below[x + 2] + above[x] - below[x] - above[x + 2])
        response[x + 1] = xx * yy - xy * xy


@inner
def _peak_columns(above: Floats, row: Floats, below: Floats, flags: Image, columns: Ints) -> int:
    """Write out the columns that top their eight neighbours, and count them."""
    for x in range(len(row) - 2):
        before = max(above[x], above[x + 1], above[x + 2], row[x], MIN_RESPONSE)
        after = max(below[x], below[x + 1], below[x + 2], row[x + 2])
        flags[x + 1] = (row[x + 1] > before) & (row[x + 1] >= after)
    count = 0
    for x in range(BORDER, len(row) - BORDER):  # branch-free, as peaks are unpredictable
        columns[count] = x
        count += flags[x]
    return count


@inner
def _vertex(before: float, peak: float, after: float) -> float:
    """The offset of the parabola's top from the middle sample."""
    return (after - before) / (2 * (2 * peak - before - after))


@kernel
def find_peaks(smooth: Floats, usable: Image, quota: int) -> Floats:
    """Up to `quota` x, y: every tile's strongest peak, then every tile's second, and so on.

    `usable` covers the image at any resolution, and is 0 where there may be no peak.
    """
    height, width = smooth.shape
    depth = TILE_SURPLUS * quota // (TILES * TILES) + 1
    strengths = np.zeros((TILES * TILES, depth), np.float32)
    positions = np.empty((TILES * TILES, depth, 2), np.float32)
    responses = np.zeros((3, width), np.float32)
    flags, columns = np.zeros(width, np.uint8), np.empty(width, np.int32)
    to_column, to_row = usable.shape[1] / width, usable.shape[0] / height
    to_tile = TILES / width

    for y in range(BORDER - 2, height - BORDER):
        above, row, below = responses[(y - 1) % 3], responses[y % 3], responses[(y + 1) % 3]
        _hessian_row(smooth[y], smooth[y + 1], smooth[y + 2], below)
        if y < BORDER:
            continue
        first_tile = y * TILES // height * TILES
        for found in range(_peak_columns(above, row, below, flags, columns)):
            x = columns[found]
            tile, slot = first_tile + int(x * to_tile), depth - 1
            if row[x] <= strengths[tile, slot] or not usable[int(y * to_row), int(x * to_column)]:
                continue
            while slot > 0 and strengths[tile, slot - 1] < row[x]:
                strengths[tile, slot] = strengths[tile, slot - 1]
                positions[tile, slot, 0] = positions[tile, slot - 1, 0]
                positions[tile, slot, 1] = positions[tile, slot - 1, 1]
                slot -= 1
            strengths[tile, slot] = row[x]
            positions[tile, slot, 0] = x + _vertex(row[x - 1], row[x], row[x + 1])
            positions[tile, slot, 1] = y + _vertex(above[x], row[x], below[x])

    peaks, count = np.empty((quota, 2), np.float32), 0
    for slot in range(depth):
        for tile in range(TILES * TILES):
            if count < quota and strengths[tile, slot] > 0:
                peaks[count, 0], peaks[count, 1] = (
                    positions[tile, slot, 0],
                    positions[tile, slot, 1],
                )
                count += 1
    return peaks[:count]
