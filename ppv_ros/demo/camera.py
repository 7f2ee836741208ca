"""A pinhole camera that draws flat, textured panels."""

from __future__ import annotations

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from ppv_ros.frame import Image

Vector = NDArray[np.float64]

FOCAL_LENGTH = 0.72  # in image widths: 70 degrees across
HORIZON = 0.64  # of the way down the image, since the fronts say more than the road
NEAREST = 0.3  # metres


class Panel:
    """A picture in space: its top left corner, and its top and left edges."""

    def __init__(self, picture: Image, corner: Vector, across: Vector, down: Vector) -> None:
        self.corners = np.array([corner, corner + across, corner + across + down, corner + down])
        self._reductions = {(0, 0): picture}

    def reduced(self, width: float, height: float) -> Image:
        """The picture halved along each axis to about this size, so that it does not shimmer."""
        picture = self._reductions[0, 0]
        rows, columns = picture.shape
        halvings = _halvings(columns, width), _halvings(rows, height)
        if halvings not in self._reductions:
            size = columns >> halvings[0], rows >> halvings[1]
            reduced = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
            self._reductions[halvings] = np.asarray(reduced, np.uint8)
        return self._reductions[halvings]


class Camera:
    def __init__(self, position: Vector, heading: float, roll: float, size: tuple[int, int]):
        width, height = self._size = size
        focal = FOCAL_LENGTH * width
        forward = np.array([math.cos(heading), math.sin(heading), 0])
        level = np.array([[forward[1], -forward[0], 0], [0, 0, -1], forward])
        intrinsics = np.array([[focal, 0, width / 2], [0, focal, HORIZON * height], [0, 0, 1]])
        turn = cv2.getRotationMatrix2D((width / 2, height / 2), math.degrees(roll), 1)
        self._projection = np.vstack([turn, [0, 0, 1]]) @ intrinsics @ level
        self._position = position

    def draw(self, image: Image, panel: Panel) -> None:
        corners = (panel.corners - self._position) @ self._projection.T
        outline = _in_front(corners.tolist())
        if not outline:
            return
        xs, ys = [x / z for x, _, z in outline], [y / z for _, y, z in outline]
        left, right = max(int(min(xs)), 0), min(int(max(xs)) + 2, self._size[0])
        top, bottom = max(int(min(ys)), 0), min(int(max(ys)) + 2, self._size[1])
        if left >= right or top >= bottom:
            return
        picture = panel.reduced(max(xs) - min(xs), max(ys) - min(ys))
        rows, columns = picture.shape
        origin, across, down = corners[0], corners[1] - corners[0], corners[3] - corners[0]
        plane = np.array([across / (columns - 1), down / (rows - 1), origin]).T
        cv2.warpPerspective(
            picture,
            np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]]) @ plane,
            (right - left, bottom - top),
            image[top:bottom, left:right],
            borderMode=cv2.BORDER_TRANSPARENT,
        )


def _halvings(have: int, want: float) -> int:
    return max(round(math.log2(have / max(want, 8))), 0)


def _in_front(corners: list[list[float]]) -> list[list[float]]:
    """The outline, cut off where it passes behind the lens."""
    kept = []
    for start, end in zip(corners, corners[1:] + corners[:1], strict=True):
        if start[2] >= NEAREST:
            kept.append(start)
        if (start[2] >= NEAREST) != (end[2] >= NEAREST):
            share = (NEAREST - start[2]) / (end[2] - start[2])
            kept.append([a + share * (b - a) for a, b in zip(start, end, strict=True)])
    return kept
