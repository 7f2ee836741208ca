"""Geometric cliques: the heaviest set of matches that all agree with each other."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ppv_ros.arrays import Floats, Ints, Scalar
from ppv_ros.features.features import ANGLE, SCALE, X, Y
from ppv_ros.jit import NO_KEY, inline, inner, next_key, padded
from ppv_ros.words.observations import point_of

MAX_MATCHES = 256
DIRECTION_SLACK = np.float32(0.3)  # the tangent of 17°
LENGTH_SLACK = np.float32(1.6**2)
POSITION_SLACK = np.float32(5**2)  # in scales; close pairs have no reliable direction
POSE_SLACK = np.float32(0.3)  # lets two matches differ by 1.7 times in zoom, or 32° in turn
ONE_PATCH = np.float32(20**2)  # working pixels; features this close say much the same thing

# The rows of a layout, which has a column for each match. ZOOM is a complex number: the scaling
# and turning that takes the landmark to its feature. SIZE is 0 where the view lacks the landmark.
QUERY_X, QUERY_Y, VIEW_X, VIEW_Y, ZOOM_REAL, ZOOM_IMAGINARY, SIZE = range(7)
SEEN_TOGETHER, AGREED, APART = 1, 2, 4  # the bits of a verdict on two matches

Verdicts = NDArray[np.uint8]
_GONE = np.int32(1 << 30)  # added to a support, which no later loss can then make the least


@inner
def lay_out(layout: Floats, match: int, points: Floats, feature: Scalar, spot: np.uint32) -> None:
    x, y, scale, angle = point_of(spot)
    zoom, turn = points[feature, SCALE] / scale, points[feature, ANGLE] - angle
    layout[QUERY_X, match], layout[QUERY_Y, match] = points[feature, X], points[feature, Y]
    layout[VIEW_X, match], layout[VIEW_Y, match] = x, y
    layout[ZOOM_REAL, match], layout[ZOOM_IMAGINARY, match] = (
        zoom * np.cos(turn),
        zoom * np.sin(turn),
    )
    layout[SIZE, match] = max(points[feature, SCALE], np.float32(1))


@inner
def forget(layout: Floats, verdicts: Verdicts, count: int) -> None:
    for i in range(count):
        for j in range(padded(count)):
            verdicts[i, j] = 0
    for j in range(padded(count)):
        layout[SIZE, j] = 0


@inner
def judge(layout: Floats, verdicts: Verdicts, count: int) -> None:
    """Add one view's verdicts: do two matches have the same direction, length and scales in it?"""
    for i in range(count):
        if layout[SIZE, i] > 0:
            _judge_row(layout, i, verdicts[i, : padded(i + 1)])
    for i in range(count):  # verdicts are mutual, and quicker to copy than to reach
        for j in range(np.uint64(padded(i + 1)), np.uint64(count)):
            verdicts[i, j] = verdicts[j, i]


@inline
def _judge_row(layout: Floats, i: int, verdicts: Verdicts) -> None:
    query_x, query_y, view_x, view_y = (
        layout[QUERY_X],
        layout[QUERY_Y],
        layout[VIEW_X],
        layout[VIEW_Y],
    )
    real, imaginary, size = layout[ZOOM_REAL], layout[ZOOM_IMAGINARY], layout[SIZE]
    qx, qy, mx, my, re, im = query_x[i], query_y[i], view_x[i], view_y[i], real[i], imaginary[i]
    slack, half = POSITION_SLACK * size[i], np.float32(0.5)
    for j in range(len(verdicts)):
        a, b = half * (re + real[j]), half * (im + imaginary[j])
        dx, dy, ux, uy = view_x[j] - mx, view_y[j] - my, query_x[j] - qx, query_y[j] - qy
        vx, vy = a * dx - b * dy, b * dx + a * dy  # where the view says that u should point
        uu, vv, dot, cross = (
            ux * ux + uy * uy,
            vx * vx + vy * vy,
            ux * vx + uy * vy,
            ux * vy - uy * vx,
        )
        aligned = (abs(cross) <= DIRECTION_SLACK * dot) & (
            max(uu, vv) <= LENGTH_SLACK * min(uu, vv)
        )
        close = uu + vv - dot - dot < slack * size[j]
        da, db = re - real[j], im - imaginary[j]
        alike = da * da + db * db <= POSE_SLACK * (a * a + b * b)
        verdict = SEEN_TOGETHER + AGREED * ((aligned | close) & alike) + APART * (uu > ONE_PATCH)
        verdicts[j] |= verdict if size[j] > 0 else 0


@inline
def _compatible(verdict: np.uint8) -> bool:
    """Two matches conflict only if their landmarks were seen together, and agreed in no view."""
    return bool(verdict & (SEEN_TOGETHER | AGREED) != SEEN_TOGETHER)


@inner
def cohesion(verdicts: Verdicts, weights: Ints, count: int) -> float:
    """The weight of all agreement between separate patches, which parallax does not break."""
    total = 0.0
    for i in range(count):
        backing = np.int32(0)
        for j in range(padded(count)):
            backing = np.int32(
                backing + weights[j] * (verdicts[i, j] == SEEN_TOGETHER | AGREED | APART)
            )
        total += backing * weights[i]
    return float(np.sqrt(total))


@inner
def breadth(verdicts: Verdicts, weights: Ints, count: int) -> float:
    """A clique's weight, with n matches on one patch counting as √n."""
    total = 0.0
    for i in range(count):
        if weights[i]:
            sharing = np.int32(0)
            for j in range(padded(count)):
                sharing = np.int32(sharing + ((weights[j] > 0) & (verdicts[i, j] < APART)))
            total += weights[i] / np.sqrt(sharing)
    return total


@inner
def find_clique(verdicts: Verdicts, weights: Ints, count: int, support: Ints) -> int:
    """Drop the least supported match until all agree, zeroing its weight. Returns what is left."""
    width, total = padded(count), 0
    for i in range(width):
        weights[i] = weights[i] if i < count else 0
        total += weights[i]
        support[i] = _GONE
    for i in range(count):
        backing = np.int32(0)
        for j in range(width):
            backing = np.int32(backing + weights[j] * _compatible(verdicts[i, j]))
        support[i] = backing * MAX_MATCHES + i  # so that the least also says whose it is
    least = next_key(support[:width], -1)
    for _ in range(count):
        if least // MAX_MATCHES >= total:
            break
        worst, dropped, least = np.uint32(least % MAX_MATCHES), least, NO_KEY
        loss = np.int32(weights[worst] * MAX_MATCHES)
        for j in range(width):
            change = _GONE * (support[j] == dropped) - loss * _compatible(verdicts[worst, j])
            support[j] = left = np.int32(support[j] + change)
            least = min(least, left)
        total -= weights[worst]
        weights[worst] = 0
    return total
