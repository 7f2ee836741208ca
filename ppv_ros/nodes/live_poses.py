"""The robot's pose at a frame's stamp, from messages that may arrive just after the frame."""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from typing import Any

from ppv_ros.errors import InputError
from ppv_ros.frame import NANOSECONDS, Pose
from ppv_ros.sources.poses import PoseTrack, pose_of

_CAPACITY = 2000
_PATIENCE_SECONDS = 0.05
_QUIET_SECONDS = 1.0  # poses that have stopped for this long are not waited for
_OTHER_CLOCK_SECONDS = 10.0  # a pose this far from a frame is not merely late
_OTHER_CLOCK = "frames get no pose: `odom` and `image` are stamped by different clocks"


class LivePoses:
    def __init__(self) -> None:
        self.problem = ""  # with the latest frame's pose
        self._track = PoseTrack(_CAPACITY)
        self._arrived = threading.Condition()
        self._latest_ns = 0
        self._heard = -float("inf")

    def add(self, stamp_ns: int, message: Any) -> None:
        with self._arrived, suppress(InputError):  # an estimator sends zeros until it is ready
            self._track.add(stamp_ns, pose_of(message))
            self._latest_ns, self._heard = stamp_ns, time.monotonic()
            self._arrived.notify()

    def at(self, stamp_ns: int) -> Pose | None:
        with self._arrived:
            arriving = time.monotonic() - self._heard < _QUIET_SECONDS
            apart = abs(stamp_ns - self._latest_ns) / NANOSECONDS
            self.problem = _OTHER_CLOCK if arriving and apart > _OTHER_CLOCK_SECONDS else ""
            if arriving and not self.problem:
                self._arrived.wait_for(lambda: self._latest_ns >= stamp_ns, _PATIENCE_SECONDS)
            return self._track.at(stamp_ns)
