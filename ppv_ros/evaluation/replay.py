"""Playing a source to a recogniser, and keeping every answer."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from ppv_ros.config import Config
from ppv_ros.errors import InputError
from ppv_ros.frame import Frame, Pose
from ppv_ros.recognition.match import Match

if TYPE_CHECKING:
    from ppv_ros.mapping.map import Map
    from ppv_ros.recognition.localiser import Localiser
    from ppv_ros.recognition.loop_closer import LoopCloser

RANKS = (1, 5, 10)  # the k of recall@k


class Shot(NamedTuple):
    """What ground truth may know of a frame, played or mapped."""

    frame: int
    pose: Pose | None = None
    label: str = ""
    recording: int = 0


class Answer(NamedTuple):
    shot: Shot
    stamp: float
    match: Match
    seconds: float


@dataclass(frozen=True)
class Replay:
    answers: list[Answer]
    keyframes: list[Shot]  # by their number in the map
    map: Map
    config: Config
    closes_loops: bool  # the map was made from these very frames, as they were played


def localise(localiser: Localiser, frames: Iterable[Frame], *, hide_poses: bool = False) -> Replay:
    """Play frames against a map. Poses that will serve as the truth must be hidden from it."""
    localiser.warm_up()
    answers = _play(localiser.locate_frame, frames, hide_poses)
    map_ = localiser.map
    keyframes = [
        Shot(
            keyframe.frame, keyframe.pose, map_.places[keyframe.place_id].label, keyframe.recording
        )
        for keyframe in map(map_.keyframe, range(len(map_)))
    ]
    return Replay(answers, keyframes, map_, localiser.config, closes_loops=False)


def close_loops(closer: LoopCloser, frames: Iterable[Frame], *, hide_poses: bool = False) -> Replay:
    """Play frames to a loop closer that starts empty."""
    closer.warm_up()
    answers = _play(closer.add_frame, frames, hide_poses)
    if not len(closer):
        raise InputError("no frame had enough in it to be mapped, so there is no loop to find")
    map_ = closer.snapshot()
    shots = {answer.shot.frame: answer.shot for answer in answers}
    keyframes = [shots[map_.keyframe(number).frame] for number in range(len(map_))]
    return Replay(answers, keyframes, map_, closer.config, closes_loops=True)


def _play(
    answer: Callable[[Frame], Match], frames: Iterable[Frame], hide_poses: bool
) -> list[Answer]:
    answers = []
    for frame in frames:
        shown = replace(frame, pose=None) if hide_poses else frame
        start = time.perf_counter()
        match = answer(shown)
        seconds = time.perf_counter() - start
        shot = Shot(frame.index, frame.pose, frame.label)
        match = replace(match, candidates=match.candidates[: max(RANKS)])
        answers.append(Answer(shot, frame.stamp, match, seconds))
    return answers
