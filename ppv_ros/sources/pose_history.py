"""A bag's poses through resets of its clock, after which the same stamps come again."""

from __future__ import annotations

from bisect import bisect_right

from ppv_ros.frame import Pose
from ppv_ros.sources.poses import TOLERANCE_NS, PoseTrack
from ppv_ros.sources.reader import Shot


class _Run:
    """The poses of one run of the clock, and where in the bag they are."""

    def __init__(self) -> None:
        self.track = PoseTrack()
        self.marks: list[tuple[int, int]] = []  # stamp and order

    def distance(self, shot: Shot) -> int:
        """How many messages lie between a frame and this run's pose for its stamp."""
        after = bisect_right(self.marks, (shot.stamp_ns, 0))
        return abs(self.marks[min(after, len(self.marks) - 1)][1] - shot.order)


class PoseHistory:
    def __init__(self) -> None:
        self._runs: list[_Run] = []
        self._starts: list[int] = []

    @property
    def span_ns(self) -> tuple[int, int]:
        return self._runs[0].marks[0][0], self._runs[-1].marks[-1][0]

    def add(self, order: int, stamp_ns: int, pose: Pose) -> None:
        if not self._runs or self._runs[-1].track.jumps_back(stamp_ns):
            self._runs.append(_Run())
            self._starts.append(order)
        self._runs[-1].track.add(stamp_ns, pose)
        self._runs[-1].marks.append((stamp_ns, order))

    def at(self, shot: Shot, tolerance_ns: int = TOLERANCE_NS) -> Pose | None:
        following = bisect_right(self._starts, shot.order)
        around = self._runs[max(following - 2, 0) : following + 1]
        around.sort(key=lambda run: run.distance(shot))
        poses = (run.track.at(shot.stamp_ns, tolerance_ns) for run in around)
        return next(filter(None, poses), None)
