"""Which of a growing map's keyframes are old enough to close a loop with, and near enough."""

from __future__ import annotations

import math
from bisect import bisect_left

from ppv_ros.frame import Frame
from ppv_ros.mapping.atlas import Atlas
from ppv_ros.recognition.match import Reason
from ppv_ros.recognition.verdict import Verdict

RECENT = 10  # steps by which the view has moved on
SHORTEST_LOOP = 2.0  # metres driven
POSE_SLACK = 3.0  # metres between two sights of one place
DRIFT = {"map": 0.05}  # of the distance driven, by the poses' frame
ODOMETRY_DRIFT = 0.25
TIGHT_DRIFT = 0.03


class Recency:
    """Follows one recording. Keyframes from before it are always old enough."""

    def __init__(self, atlas: Atlas) -> None:
        self._atlas, self._first = atlas, len(atlas)
        self._limit = self._first
        self._driven, self._steps = 0.0, 0
        self._made_at: list[tuple[float, int]] = []  # those two, for each keyframe
        self._frame: Frame | None = None
        self._last_position: tuple[float, float, float] | None = None

    def follow(self, frame: Frame) -> None:
        """Take a frame, before it may become a keyframe."""
        new = len(self._atlas) - self._first - len(self._made_at)
        self._made_at += [(self._driven, self._steps)] * new
        self._frame = frame
        if frame.pose is not None:
            position = frame.pose.position
            step = math.dist(self._last_position or position, position)
            # Summing every step would count a parked robot's jitter as driving.
            if step > 0.1 or self._last_position is None:
                self._driven, self._last_position = self._driven + step, position

    def step(self) -> None:
        """The view has moved on, whether or not that made a keyframe."""
        self._steps += 1

    def limit(self, exclude_frames: int | None = None) -> int:
        """The keyframes below this number may be searched."""
        atlas = self._atlas
        if exclude_frames is not None and self._frame is not None:
            frames = atlas.keyframes["frame"]
            return bisect_left(frames, self._frame.index - exclude_frames, lo=self._first)
        while self._limit < len(atlas) and self._has_left(self._limit):
            self._limit += 1
        return self._limit

    def objection(self, verdict: Verdict, exclude_frames: int | None = None) -> Reason:
        """Why its best guess would close no loop, if there is a reason."""
        if verdict.guesses and self._odometry_refutes(verdict.ranking[0]):
            return Reason.ODOMETRY_DISAGREES
        if exclude_frames is None and verdict.is_still_in_view:
            return Reason.TOO_RECENT
        return Reason.NONE

    def _odometry_refutes(self, keyframe: int) -> bool:
        """Whether the robot is further from the keyframe than any drift could explain."""
        pose = self._frame.pose if self._frame else None
        drift = DRIFT.get(pose.frame_id, ODOMETRY_DRIFT) if pose else 0.0
        return self._excess(keyframe, drift) > 0

    def odometry_confirms(self, keyframe: int) -> bool:
        return self._excess(keyframe, TIGHT_DRIFT) < 0

    def _excess(self, keyframe: int, drift: float) -> float:
        """Metres beyond what `drift` allows; 0 where the poses cannot be compared."""
        here, there = self._frame and self._frame.pose, self._atlas.keyframe(keyframe).pose
        if not here or not there or keyframe < self._first:
            return 0.0
        driven = self._driven - self._made_at[keyframe - self._first][0]
        return math.dist(here.position, there.position) - POSE_SLACK - drift * driven

    def _has_left(self, keyframe: int) -> bool:
        driven, steps = self._made_at[keyframe - self._first]
        has_no_odometry = self._frame is None or self._frame.pose is None
        is_far = has_no_odometry or self._driven - driven >= SHORTEST_LOOP
        return is_far and self._steps - steps >= RECENT
