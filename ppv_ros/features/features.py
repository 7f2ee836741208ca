"""Local features, and what a front end must offer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ppv_ros.arrays import Floats
from ppv_ros.frame import Image

X, Y, SCALE, ANGLE = range(4)  # the columns of `Features.points`


class Features(NamedTuple):
    """A row a feature, from fine scales to coarse ones.

    Positions are in working pixels, from the image's corner. A feature of scale 1 describes a
    patch of about 40 of them. Angles are in radians, clockwise.
    """

    points: Floats
    descriptors: Floats
    ranks: Floats  # from 0, the most useful, up to 1

    def best(self, share: float) -> Features:
        kept = np.flatnonzero(self.ranks < share)
        return Features(*(column[kept] for column in self))


@dataclass(frozen=True)
class Describer:
    """An image's detected features, which can be described again and again at little cost."""

    image: Image
    _describe: Callable[[float, float], Features]

    def __call__(self, roll: float, share: float) -> Features:
        """The best `share` of the features, as if the camera had not rolled by `roll`."""
        return self._describe(roll, share)


@dataclass(frozen=True)
class FrontEnd:
    detect: Callable[[Image, Image], Describer]  # takes a working image and its usable parts
    pixels: int  # of the working image
    descriptor_length: int
    upright: bool  # features have no orientation of their own, so roll must be searched for
    stored_share: float  # of a frame's features, what a keyframe keeps
    pair_scale_ratio: float  # features are paired with those this close in scale
    burst_prior: float  # of the pairs of features in an image, those that show the same thing
    divisions: tuple[int, int, int, int]  # of the pair's angle, turn, scale ratio and distance
