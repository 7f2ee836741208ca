"""Gradient histograms, pooled once a level, and the descriptors that are read from them."""

from __future__ import annotations

import math

import numpy as np

from ppv_ros.arrays import Floats
from ppv_ros.jit import inner, kernel

ORIENTATIONS = 8
_ROOT_TWO = np.float32(math.sqrt(2))
_ZERO, _TINY = np.float32(0), np.float32(1e-6)
_NEAR, _FAR = np.float32(0.744), np.float32(0.306)  # a Gaussian of 1.3 cells, centre 1


@inner
def _split_row(above: Floats, row: Floats, below: Floats, bins: Floats, weight: Floats) -> None:
    """Share each gradient between the two nearest of eight directions, with no arctangent.

    Magnitudes are square-rooted, so that a lamp at night does not drown the wall beside it.
    """
    inside = len(row) - 2
    across, down, scale = weight[0], weight[1], weight[2]
    for x in range(inside):
        gx, gy = row[x + 2] - row[x], below[x + 1] - above[x + 1]
        length = abs(abs(gx) - abs(gy)) + _ROOT_TWO * min(abs(gx), abs(gy))
        scale[x] = np.float32(1) / np.sqrt(length + _TINY)
    for x in range(inside):
        across[x] = (row[x + 2] - row[x]) * scale[x]
        down[x] = (below[x + 1] - above[x + 1]) * scale[x]
    _add_quadrant(across, down, np.float32(1), np.float32(1), bins[0], bins[1])
    _add_quadrant(down, across, np.float32(1), np.float32(-1), bins[2], bins[3])
    _add_quadrant(across, down, np.float32(-1), np.float32(-1), bins[4], bins[5])
    _add_quadrant(down, across, np.float32(-1), np.float32(1), bins[6], bins[7])


@inner
def _add_quadrant(
    along: Floats, aside: Floats, sign: np.float32, side: np.float32, axis: Floats, diagonal: Floats
) -> None:
    for x in range(len(along)):
        forward, sideways = sign * along[x], side * aside[x]
        axis[x] += max(forward - abs(sideways), _ZERO)
        diagonal[x] += _ROOT_TWO * max(min(forward, sideways), _ZERO)


@inner
def _blur(a: Floats, b: Floats, c: Floats, d: Floats, e: Floats, out: Floats) -> None:
    for x in range(len(out)):
        out[x] = c[x] + _NEAR * (b[x] + d[x]) + _FAR * (a[x] + e[x])


@kernel
def pool_gradients(soft: Floats) -> Floats:
    """Smoothed histograms of 2×2-pixel cells, as [row, orientation, column].

    The cell at row 0 and column 0 holds the pixels at 1 and 2.
    """
    rows, columns = (soft.shape[0] - 2) // 2, (soft.shape[1] - 2) // 2
    pooled = np.empty((rows, ORIENTATIONS * columns), np.float32)
    recent = np.zeros((5, ORIENTATIONS * columns), np.float32)
    bins = np.empty((ORIENTATIONS, soft.shape[1] - 2), np.float32)
    weight = np.empty((3, soft.shape[1] - 2), np.float32)
    cells = np.zeros(columns + 4, np.float32)
    for row in range(rows + 2):
        bins[:] = 0
        for y in range(2 * row, min(2 * row + 2, 2 * rows)):
            _split_row(soft[y], soft[y + 1], soft[y + 2], bins, weight)
        for orientation in range(ORIENTATIONS):
            pixels = bins[orientation]
            for x in range(columns):
                cells[x + 2] = pixels[2 * x] + pixels[2 * x + 1]
            out = recent[row % 5, orientation * columns : (orientation + 1) * columns]
            _blur(cells[0:], cells[1:], cells[2:], cells[3:], cells[4:], out)
        if row >= 2:
            a, b, c = recent[(row + 1) % 5], recent[(row + 2) % 5], recent[(row + 3) % 5]
            _blur(a, b, c, recent[(row + 4) % 5], recent[row % 5], pooled[row - 2])
    return pooled.reshape(rows, ORIENTATIONS, columns)


@kernel
def describe(pooled: Floats, peaks: Floats, grid: Floats, roll: float, out: Floats) -> None:
    """RootSIFT-style descriptors: the histograms at `grid` around each peak, turned by `roll`."""
    rows, _, columns = pooled.shape
    cos, sin = np.float32(math.cos(roll)), np.float32(math.sin(roll))
    turns = roll * ORIENTATIONS / (2 * math.pi) % ORIENTATIONS
    shift = int(turns)
    blend = np.float32(turns - shift)
    for peak in range(len(peaks)):
        descriptor, total = out[peak], _TINY
        x, y = (peaks[peak, 0] - np.float32(0.5)) / 2, (peaks[peak, 1] - np.float32(0.5)) / 2
        for point in range(len(grid)):
            dx, dy = grid[point, 0], grid[point, 1]
            column = np.uint32(min(max(int(x + cos * dx - sin * dy), 0), columns - 1))
            row = np.uint32(min(max(int(y + sin * dx + cos * dy), 0), rows - 1))
            low = pooled[row, shift & 7, column]
            for orientation in range(ORIENTATIONS):
                high = pooled[row, (orientation + shift + 1) & 7, column]
                descriptor[np.uint32(point * ORIENTATIONS + orientation)] = low + blend * (
                    high - low
                )
                low = high
        for index in range(len(descriptor)):
            total += descriptor[index]
        for index in range(len(descriptor)):
            descriptor[index] = np.sqrt(descriptor[index] / total)
