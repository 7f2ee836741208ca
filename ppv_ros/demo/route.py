"""A synthetic circuit of winding shopping streets, which can be seen from any point on it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ppv_ros.demo import painting
from ppv_ros.demo.camera import Camera, Panel, Vector
from ppv_ros.frame import NANOSECONDS, Frame, Image, Pose

# Metres.
HOUSE_WIDTH = 6.0
HALF_STREET = 3.6
EYE_HEIGHT = 1.5
BEND_LENGTH = 80.0
SIGHT = 54.0

MAPPED_SHARE = 0.75  # of the circuit, which the first of the two passes covers
FIRST_STAMP = 1_700_000_000.0
_UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True)
class View:
    """How the camera is held, and in what light."""

    offset: float = 0.0  # metres to the left of the middle of the street
    yaw: float = 0.0  # radians to the left of the way ahead
    roll: float = 0.0  # radians
    dusk: bool = False
    size: tuple[int, int] = (640, 480)  # width, height


class _Lot(NamedTuple):
    ground: Panel
    upright: list[Panel]


class Route:
    """A position is a distance along the street in metres. After `length` it comes round again."""

    def __init__(self, seed: int = 0, length: float = 240.0) -> None:
        self.seed = seed
        self.length = length
        self._lots = round(length / HOUSE_WIDTH)
        self._bends = max(round(length / BEND_LENGTH), 2)  # equal bends close the circuit
        self._phases = np.random.default_rng(seed).uniform(0, math.tau, 2)
        self._marks = np.linspace(0, length, self._bends * int(BEND_LENGTH) + 1)
        steps = np.exp(1j * self._heading(self._marks[1:] - self._marks[1] / 2)) * self._marks[1]
        self._middle = np.concatenate([[0], np.cumsum(steps)])
        self._lot = lru_cache(maxsize=64)(self._build_lot)

    def passes(self, size: tuple[int, int] = (640, 480)) -> tuple[list[Frame], list[Frame]]:
        """A pass by day round part of the circuit, and a faster one at dusk round all of it."""
        first = np.arange(0, MAPPED_SHARE * self.length, 1.2)
        second = np.arange(0, self.length, 1.6) + 0.3 * self.length
        later = View(offset=0.7, yaw=-0.04, dusk=True, size=size)
        return (
            list(self.frames(first, View(size=size))),
            list(self.frames(second, later, start=FIRST_STAMP + 6 * 3600)),
        )

    def frames(
        self,
        positions: Iterable[float],
        view: View | None = None,
        *,
        rate: float = 5.0,
        start: float = FIRST_STAMP,
    ) -> Iterator[Frame]:
        """A frame at each position, `rate` of them a second, each with its own sensor noise."""
        view = view or View()
        rng = np.random.default_rng([self.seed, round(start)])
        width, height = view.size
        grain = 7 if view.dusk else 3
        noise = rng.integers(0, grain, (height + 64, width + 64), np.uint8, endpoint=True)
        for index, position in enumerate(positions):
            image = self.render(position, view)
            top, left = rng.integers(0, 64, 2)
            image += np.minimum(noise[top : top + height, left : left + width], ~image)
            stamp_ns = round(start * NANOSECONDS) + round(index * NANOSECONDS / rate)
            yield Frame(index, stamp_ns, image, self.pose(position, view), "camera")

    def render(self, position: float, view: View | None = None) -> Image:
        """The grey image seen from `position`, free of noise."""
        view = view or View()
        eye = self._point(position, view.offset) + EYE_HEIGHT * _UP
        camera = Camera(eye, float(self._heading(position)) + view.yaw, view.roll, view.size)
        here = math.floor(position / self.length * self._lots)
        reach = min(int(SIGHT / HOUSE_WIDTH), self._lots // 2)
        far_to_near = sorted(range(-reach, reach + 1), key=abs, reverse=True)
        lots = [self._lot((here + step) % self._lots, view.dusk) for step in far_to_near]
        image = _sky(view)
        for lot in lots:
            camera.draw(image, lot.ground)
        for lot in lots:
            for panel in lot.upright:
                camera.draw(image, panel)
        return image

    def pose(self, position: float, view: View | None = None) -> Pose:
        """The true pose of the robot that carries the camera."""
        view = view or View()
        x, y, z = self._point(position, view.offset).tolist()
        half = (float(self._heading(position)) + view.yaw) / 2
        return Pose((x, y, z), (0.0, 0.0, math.sin(half), math.cos(half)), "odom", "base_link")

    def _heading(self, position: float | Vector) -> Vector:
        turn = math.tau * np.asarray(position) / self.length
        bend = self._bends * turn
        sway = 0.55 * np.sin(bend + self._phases[0]) + 0.12 * np.sin(2 * bend + self._phases[1])
        return np.asarray(turn + sway)

    def _point(self, position: float, offset: float) -> Vector:
        mark, share = divmod(position % self.length / self._marks[1], 1)
        mark = int(mark) % (len(self._marks) - 1)
        middle = (1 - share) * self._middle[mark] + share * self._middle[mark + 1]
        point = middle + offset * 1j * np.exp(1j * self._heading(position))
        return np.array([point.real, point.imag, 0.0])

    def _build_lot(self, number: int, dusk: bool) -> _Lot:
        rng = np.random.default_rng([self.seed, number])
        start, end = (n * self.length / self._lots for n in (number, number + 1))
        upright = [
            self._house(self._point(start, HALF_STREET), self._point(end, HALF_STREET), rng, dusk),
            self._house(
                self._point(end, -HALF_STREET), self._point(start, -HALF_STREET), rng, dusk
            ),
        ]
        if rng.random() < 0.8:
            upright.append(self._sign(rng.uniform(start, end), rng, dusk))
        return _Lot(self._ground(start, end, rng, dusk), upright)

    @staticmethod
    def _house(left: Vector, right: Vector, rng: np.random.Generator, dusk: bool) -> Panel:
        picture = painting.house(HOUSE_WIDTH, int(rng.integers(1, 4)), rng, dusk)
        height = len(picture) / painting.PIXELS_PER_METRE * _UP
        return Panel(picture, left + height, right - left, -height)

    def _sign(self, position: float, rng: np.random.Generator, dusk: bool) -> Panel:
        """A board that hangs out from a wall and faces the traffic."""
        width, height, top = rng.uniform((0.8, 0.9, 3.8), (1.3, 1.6, 5.2))
        edge = HALF_STREET if rng.random() < 0.5 else width - HALF_STREET
        left, right = self._point(position, edge), self._point(position, edge - width)
        picture = painting.sign(width, height, rng, dusk)
        return Panel(picture, left + top * _UP, right - left, -height * _UP)

    def _ground(self, start: float, end: float, rng: np.random.Generator, dusk: bool) -> Panel:
        """A slab longer and wider than its lot, so that bends leave no gaps."""
        near, far = self._point(start, 0), self._point(end, 0)
        along = far - near
        left = np.cross(_UP, along) / np.linalg.norm(along) * (HALF_STREET + 1)
        picture = painting.paving(2 * HALF_STREET + 2, 1.4 * HOUSE_WIDTH, rng, dusk)
        return Panel(picture, far + 0.2 * along + left, -2 * left, -1.4 * along)


def _sky(view: View) -> Image:
    width, height = view.size
    tones = np.linspace(*((25, 130) if view.dusk else (205, 255)), height)
    return tones.astype(np.uint8)[:, None].repeat(width, axis=1)
