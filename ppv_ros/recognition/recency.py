"""Which of a growing map's keyframes are old enough to close a loop with, and near enough."""

from __future__ import annotations

import math
from bisect import bisect_left

from ppv_ros.frame import Frame
from ppv_ros.mapping.atlas import Atlas
from ppv_ros.recognition.query import Query

FEWEST_RECENT = 8  # keyframes
MARGIN = 4  # keyframes between the last that is still in view and the first that is allowed
STILL_IN_VIEW = 0.012  # agreement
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
        self._driven, self._driven_at = 0.0, list[float]()
        self._frame: Frame | None = None
        self._last_position: tuple[float, float, float] | None = None

    def follow(self, frame: Frame) -> None:
        """Take a frame, before it may become a keyframe."""
        self._driven_at += [self._driven] * (len(self._atlas) - self._first - len(self._driven_at))
        self._frame = frame
        if frame.pose is not None:
            position = frame.pose.position
            step = math.dist(self._last_position or position, position)
            # Summing every step would count a parked robot's jitter as driving.
            if step > 0.1 or self._last_position is None:
                self._driven, self._last_position = self._driven + step, position

    def limit(self, query: Query, exclude_frames: int | None) -> int:
        """The keyframes below this number may be searched."""
        atlas = self._atlas
        if exclude_frames is not None and self._frame is not None:
            frames = atlas.keyframes["frame"]
            return bisect_left(frames, self._frame.index - exclude_frames, lo=self._first)
        while (
            self._limit + FEWEST_RECENT < len(atlas)
            and self._has_driven_from(self._limit)
            and query.overlap(atlas.view(self._limit + MARGIN)).agreement < STILL_IN_VIEW
        ):
            self._limit += 1
        return self._limit

    def odometry_refutes(self, keyframe: int) -> bool:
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
        driven = self._driven - self._driven_at[keyframe - self._first]
        return math.dist(here.position, there.position) - POSE_SLACK - drift * driven

    def _has_driven_from(self, keyframe: int) -> bool:
        if self._frame is None or self._frame.pose is None:
            return True
        return self._driven - self._driven_at[keyframe - self._first] >= SHORTEST_LOOP
