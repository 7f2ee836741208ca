"""Ground truth by frame numbers and by folder names."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Protocol

from ppv_ros.errors import InputError
from ppv_ros.evaluation.replay import Shot

Pairs = Mapping[int, set[tuple[int, int]]]  # frame -> {(match_recording, match_frame)}


class Verdict(Enum):
    RIGHT = "right"
    WRONG = "wrong"
    UNDECIDED = "undecided"  # too close to call, or the truth has a gap there


class Truth(Protocol):
    @property
    def rule(self) -> str:
        """What counts as right, in a sentence."""

    def findable(self, query: Shot) -> bool:
        """Whether there is a right answer for this frame."""

    def judge(self, query: Shot, guess: Shot) -> Verdict: ...


def graded(near: bool, far: bool) -> Verdict:
    return Verdict.RIGHT if near else Verdict.WRONG if far else Verdict.UNDECIDED


@dataclass(frozen=True)
class IndexTruth:
    """Both passes are at the same spot in frames of the same number."""

    mapped: range
    tolerance: int
    wrong_beyond: float

    @property
    def rule(self) -> str:
        return (
            f"Aligned frame numbers: right within {self.tolerance} frames, "
            f"wrong beyond {self.wrong_beyond:g}."
        )

    def findable(self, query: Shot) -> bool:
        return query.frame in self.mapped

    def judge(self, query: Shot, guess: Shot) -> Verdict:
        off = abs(query.frame - guess.frame)
        return graded(off <= self.tolerance, off > self.wrong_beyond)


@dataclass(frozen=True)
class PairTruth:
    """A list of the frames that show the same place."""

    pairs: Pairs
    tolerance: int
    same_visit: int = 0  # a guess under this many frames back may be the same street

    @property
    def rule(self) -> str:
        return f"Listed pairs: right within {self.tolerance} frames of a listed match."

    def findable(self, query: Shot) -> bool:
        return query.frame in self.pairs

    def judge(self, query: Shot, guess: Shot) -> Verdict:
        if self._listed(query.frame, guess):
            return Verdict.RIGHT
        beside = range(query.frame - self.tolerance, query.frame + self.tolerance + 1)
        recent = 0 < query.frame - guess.frame < self.same_visit
        if recent or any(self._listed(frame, guess) for frame in beside):
            return Verdict.UNDECIDED
        return Verdict.WRONG

    def _listed(self, frame: int, guess: Shot) -> bool:
        return any(
            recording == guess.recording and abs(match - guess.frame) <= self.tolerance
            for recording, match in self.pairs.get(frame, ())
        )


class FolderTruth:
    """Each image lies in a folder that bears the label of its place."""

    rule = "Folder names: right when the place's label is the name of the image's folder."

    def __init__(self, queries: Iterable[Shot], keyframes: Iterable[Shot]) -> None:
        self._labels = {keyframe.label.casefold() for keyframe in keyframes} - {""}
        if not any(map(self.findable, queries)):
            raise InputError(
                "no folder of the source is named as a place of the map: "
                "`--truth folders` needs labelled places, as from `--places folders`"
            )

    def findable(self, query: Shot) -> bool:
        return query.label.casefold() in self._labels

    def judge(self, query: Shot, guess: Shot) -> Verdict:
        if not query.label:
            return Verdict.UNDECIDED
        return Verdict.RIGHT if query.label.casefold() == guess.label.casefold() else Verdict.WRONG
