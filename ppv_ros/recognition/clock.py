"""Noticing jumps in a stream's time."""

from __future__ import annotations

import math

from ppv_ros.errors import InputError
from ppv_ros.frame import NANOSECONDS, Frame, Image, Pose

LONGEST_GAP = 5 * NANOSECONDS
LONGEST_GAP_IN_STEPS = 10  # for streams so slow that every step is a long one
MOST_LATE = NANOSECONDS // 2  # several cameras' stamps interleave


class Clock:
    def __init__(self) -> None:
        self._last: int | None = None
        self._step = 0
        self.went_back = False

    def jumps(self, stamp_ns: int | None) -> bool:
        if stamp_ns is None:
            return False
        step = 0 if self._last is None else stamp_ns - self._last
        longest = max(LONGEST_GAP, LONGEST_GAP_IN_STEPS * self._step)
        self._last, self._step, self.went_back = stamp_ns, step, step < -MOST_LATE
        return self.went_back or step > longest


def nanoseconds(stamp: float) -> int:
    if not (math.isfinite(stamp) and abs(stamp) < 2**63 / NANOSECONDS):
        raise InputError(f"a stamp must be a time in seconds, not {stamp}")
    return round(stamp * NANOSECONDS)


def frame_of(
    image: Image, index: int, stamp: float | None, pose: Pose | None, label: str = ""
) -> Frame:
    """A caller's image as a frame. With no stamp, frames are a second apart."""
    if pose is not None and (len(pose.position), len(pose.orientation)) != (3, 4):
        raise InputError("a pose must have a position of x, y, z and a quaternion of x, y, z, w")
    return Frame(index, nanoseconds(index if stamp is None else stamp), image, pose, label=label)
