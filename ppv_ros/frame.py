"""What a source gives: frames, and the poses that go with them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]
NANOSECONDS = 1_000_000_000


class Pose(NamedTuple):
    """Where `child_frame_id` is in `frame_id`. A name is empty where the source gives none."""

    position: tuple[float, float, float]
    orientation: tuple[float, float, float, float]  # x, y, z, w
    frame_id: str = ""
    child_frame_id: str = ""


@dataclass(frozen=True)
class Frame:
    """One image of a source. A malformed one has no image, and `problem` says why."""

    index: int  # position in the source, from 0
    stamp_ns: int  # whole nanoseconds, so that a ROS header survives exactly
    image: Image | None
    pose: Pose | None = None
    camera: str = ""  # the header's frame_id
    label: str = ""  # the place's name, for `--places folders` and `--places images`
    problem: str = ""

    @property
    def stamp(self) -> float:
        return self.stamp_ns / NANOSECONDS
