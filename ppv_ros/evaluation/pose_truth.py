"""Ground truth by poses: a guess is right when it was taken nearby, facing the same way."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from ppv_ros.errors import InputError
from ppv_ros.evaluation.replay import Shot
from ppv_ros.evaluation.truth import Verdict, graded
from ppv_ros.frame import Pose

STILL = 0.05  # of the radius and the angle: a smaller move adds no spot to a trail


@dataclass(frozen=True)
class Reach:
    metres: float
    degrees: float

    def holds(self, one: Pose, other: Pose) -> bool:
        near = math.dist(one.position, other.position) <= self.metres
        return near and bool(self.aligned(np.array(one.orientation), other))

    def aligned(self, orientations: NDArray[np.float64], pose: Pose) -> NDArray[np.bool_]:
        half_angle_cosines = np.minimum(np.abs(orientations @ pose.orientation), 1)
        return np.asarray(np.degrees(2 * np.arccos(half_angle_cosines)) <= self.degrees + 1e-4)


class _Trail:
    """Posed shots in order, which can be searched by pose."""

    def __init__(self, shots: Sequence[Shot]) -> None:
        poses = [shot.pose for shot in shots if shot.pose]
        self.frames = np.array([shot.frame for shot in shots if shot.pose])
        self._tree = KDTree([pose.position for pose in poses])
        self._orientations = np.array([pose.orientation for pose in poses])

    def within(self, reach: Reach, pose: Pose) -> NDArray[np.intp]:
        found = self._tree.query_ball_point(pose.position, reach.metres, return_sorted=True)
        near = np.array(found, np.intp)
        return near[reach.aligned(self._orientations[near], pose)]


class PoseTruth:
    """For frames played against a map whose poses share their frame of reference."""

    def __init__(
        self, queries: Sequence[Shot], mapped: Sequence[Shot], right: Reach, wrong_beyond: float
    ) -> None:
        played_frames = [shot.pose.frame_id for shot in queries if shot.pose]
        check_comparable(played_frames, [shot.pose for shot in mapped])
        self._right = right
        self._arguable = Reach(wrong_beyond, 2 * right.degrees)
        self._trail = _Trail(mapped)
        self.rule = (
            f"Poses: right within {right.metres:g} m and {right.degrees:g}°, "
            f"wrong beyond {wrong_beyond:g} m or {self._arguable.degrees:g}°."
        )

    def findable(self, query: Shot) -> bool:
        return query.pose is not None and len(self._trail.within(self._right, query.pose)) > 0

    def judge(self, query: Shot, guess: Shot) -> Verdict:
        if query.pose is None or guess.pose is None:
            return Verdict.UNDECIDED
        near = self._right.holds(query.pose, guess.pose)
        return graded(near, far=not self._arguable.holds(query.pose, guess.pose))


class LoopPoseTruth(PoseTruth):
    """For loop closure, where the frames just behind the robot are near it but close no loop."""

    def __init__(
        self, shots: Sequence[Shot], right: Reach, wrong_beyond: float, exclude_recent: int | None
    ) -> None:
        super().__init__(shots, _without_standstills(shots, right), right, wrong_beyond)
        self._exclude_recent = exclude_recent

    def findable(self, query: Shot) -> bool:
        if query.pose is None:
            return False
        near = self._trail.frames[self._trail.within(self._right, query.pose)]
        return bool((near < self._first_recent(query.frame, query.pose)).any())

    def judge(self, query: Shot, guess: Shot) -> Verdict:
        if query.pose and guess.frame >= self._first_recent(query.frame, query.pose):
            verdict = super().judge(query, guess)
            return Verdict.UNDECIDED if verdict is Verdict.RIGHT else verdict
        return super().judge(query, guess)

    def _first_recent(self, frame: int, pose: Pose) -> int:
        """The frame from which on the robot has stayed about here."""
        if self._exclude_recent is not None:
            return frame - self._exclude_recent
        around = set(self._trail.within(self._arguable, pose).tolist())
        spot = int(np.searchsorted(self._trail.frames, frame, side="right")) - 1
        while spot - 1 in around:
            spot -= 1
        return int(self._trail.frames[spot])


def _without_standstills(shots: Sequence[Shot], right: Reach) -> list[Shot]:
    """Otherwise an hour parked would compare each of its frames with all the others."""
    still = Reach(STILL * right.metres, STILL * right.degrees)
    kept, last = [], None
    for shot in shots:
        if shot.pose and not (last and still.holds(last, shot.pose)):
            kept.append(shot)
            last = shot.pose
    return kept


def check_comparable(played_frames: Sequence[str], mapped: Sequence[Pose | None]) -> None:
    """`played_frames` are the frames of reference of the source's poses."""
    if not played_frames:
        raise InputError("the source has no poses to serve as the truth: give --poses")
    if not any(mapped):
        raise InputError("the map has no poses to serve as the truth: build it with --poses")
    names = sorted({*played_frames, *(pose.frame_id for pose in mapped if pose)} - {""})
    if len(names) > 1:
        raise InputError(f"poses in different frames cannot be compared: {', '.join(names)}")
