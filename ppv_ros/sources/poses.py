"""Poses from messages, and the pose at a frame's stamp."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from ppv_ros.errors import InputError
from ppv_ros.frame import NANOSECONDS, Pose

TOLERANCE_NS = NANOSECONDS // 10  # how far a frame's stamp may be from the nearest pose's
CLOCK_JUMP_NS = NANOSECONDS  # a step back past this is a new clock, not a late message
_UNIT_LENGTH_SLACK = 0.05

POSE_TYPES = (
    "nav_msgs/msg/Odometry",
    "geometry_msgs/msg/PoseStamped",
    "geometry_msgs/msg/PoseWithCovarianceStamped",
    "geometry_msgs/msg/TransformStamped",
)


def make_pose(
    position: Sequence[float], orientation: Sequence[float], frame_id: str = "", child: str = ""
) -> Pose:
    """A checked pose. Raises `InputError` if it is not finite, or its rotation is not one."""
    x, y, z = map(float, position)
    length = math.hypot(*orientation)
    if not math.isfinite(x + y + z + length):
        raise InputError("the pose is not finite")
    if abs(length - 1) > _UNIT_LENGTH_SLACK:
        raise InputError(f"the pose's quaternion has length {length:.3g}, not 1")
    qx, qy, qz, qw = (float(part) / length for part in orientation)
    return Pose((x, y, z), (qx, qy, qz, qw), frame_id.lstrip("/"), child.lstrip("/"))


def pose_of(message: Any) -> Pose:
    """The pose in a message of one of `POSE_TYPES`. Raises `InputError` as `make_pose` does."""
    if hasattr(message, "transform"):
        p, q = message.transform.translation, message.transform.rotation
    else:
        pose = getattr(message.pose, "pose", message.pose)
        p, q = pose.position, pose.orientation
    child = getattr(message, "child_frame_id", "")
    return make_pose((p.x, p.y, p.z), (q.x, q.y, q.z, q.w), message.header.frame_id, child)


class PoseTrack:
    """Poses in time. A live one keeps the latest `capacity`, and starts anew if its clock does."""

    def __init__(self, capacity: int | None = None) -> None:
        self._capacity = capacity
        self._stamps: list[int] = []
        self._poses: list[Pose] = []

    def __len__(self) -> int:
        return len(self._stamps)

    def jumps_back(self, stamp_ns: int) -> bool:
        return bool(self._stamps) and stamp_ns < self._stamps[-1] - CLOCK_JUMP_NS

    def add(self, stamp_ns: int, pose: Pose) -> None:
        if self.jumps_back(stamp_ns):
            self._stamps, self._poses = [], []
        position = bisect_left(self._stamps, stamp_ns)
        self._stamps.insert(position, stamp_ns)
        self._poses.insert(position, pose)
        if self._capacity is not None and len(self) > self._capacity:
            del self._stamps[0], self._poses[0]

    def at(self, stamp_ns: int, tolerance_ns: int = TOLERANCE_NS) -> Pose | None:
        """Interpolated between close poses, or else the nearest within the tolerance."""
        after = bisect_left(self._stamps, stamp_ns)
        around = [i for i in (after - 1, after) if 0 <= i < len(self)]
        nearest = min(around, key=lambda i: abs(self._stamps[i] - stamp_ns), default=None)
        if nearest is None or abs(self._stamps[nearest] - stamp_ns) > tolerance_ns:
            return None
        start, end = self._stamps[around[0]], self._stamps[around[-1]]
        first, second = self._poses[around[0]], self._poses[around[-1]]
        if start < stamp_ns < end <= start + 2 * tolerance_ns and first.frame_id == second.frame_id:
            return _between(first, second, (stamp_ns - start) / (end - start))
        return self._poses[nearest]


def _between(first: Pose, second: Pose, share: float) -> Pose:
    """A normalised blend: over so short a step it is as good as a spherical one."""
    pairs = list(zip(first.orientation, second.orientation, strict=True))
    side = math.copysign(1, sum(a * b for a, b in pairs))  # q and -q are one rotation
    blend = [a + share * (side * b - a) for a, b in pairs]
    length = math.hypot(*blend)
    position = [a + share * (b - a) for a, b in zip(first.position, second.position, strict=True)]
    return make_pose(position, [q / length for q in blend], first.frame_id, first.child_frame_id)
