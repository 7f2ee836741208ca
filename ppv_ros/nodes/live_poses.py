"""The robot's pose at a frame's stamp, from messages that may arrive just after the frame."""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from typing import Any

from ppv_ros.errors import InputError
from ppv_ros.frame import Pose
from ppv_ros.sources.poses import PoseTrack, pose_of

_CAPACITY = 2000
_PATIENCE_SECONDS = 0.05
_QUIET_SECONDS = 1.0  # poses that have stopped for this long are not waited for


class LivePoses:
    def __init__(self) -> None:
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
            if time.monotonic() - self._heard < _QUIET_SECONDS:
                self._arrived.wait_for(lambda: self._latest_ns >= stamp_ns, _PATIENCE_SECONDS)
            return self._track.at(stamp_ns)
