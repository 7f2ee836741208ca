"""What a search of a map concludes, whatever its method."""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np

from ppv_ros.arrays import Floats
from ppv_ros.config import DEFAULT_THRESHOLD
from ppv_ros.features.features import Describer
from ppv_ros.recognition.belief import Belief
from ppv_ros.recognition.contenders import Contender
from ppv_ros.recognition.query import FEWEST_INLIERS
from ppv_ros.stopwatch import Stopwatch

FIRST_VIEW_CAUTION = 100


def finding_bar(threshold: float) -> float:
    """Look-alikes, such as two bus stops, fool single views: finding takes more than keeping."""
    return 1 - (1 - threshold) / FIRST_VIEW_CAUTION


class Guess(NamedTuple):
    keyframe: int
    confidence: float
    alone: float  # what its confidence would be with no rival


class Verdict(NamedTuple):
    guesses: tuple[Guess, ...] = ()  # distinct places, likeliest first
    ranking: tuple[int, ...] = ()  # keyframes, the best guess first
    points: Floats = np.empty((0, 2), np.float32)  # the best guess's matches, in working pixels
    match_points: Floats = np.empty((0, 2), np.float32)
    features: int = 0
    postings_read: int = 0
    held: float = 0.0  # the greatest `surest` of the frames that it goes on from
    is_still_in_view: bool = False  # of the best guess, as in `Contender`
    grounds: tuple[tuple[int, Contender, Belief], ...] = ()  # for fitting the confidence model

    @property
    def confidence(self) -> float:
        return self.guesses[0].confidence if self.guesses else 0.0

    @property
    def surest(self) -> float:
        """The greatest confidence on the way here, in views with inliers enough to tell."""
        return max(self.held, self.confidence if len(self.points) >= FEWEST_INLIERS else 0.0)

    def recognises(self, threshold: float) -> bool:
        return self.confidence >= threshold and self.surest >= finding_bar(threshold)

    @property
    def is_certain(self) -> bool:
        """Whether a map may learn from it. A mistake would last as long as the map does."""
        return self.recognises(DEFAULT_THRESHOLD) and len(self.points) >= FEWEST_INLIERS


class Method(Protocol):
    """A way to search a map. `Localiser` turns its verdicts into matches."""

    def recognise(self, describe: Describer, limit: int, stopwatch: Stopwatch) -> Verdict: ...

    def forget(self) -> None:
        """Let the next frame owe nothing to earlier ones."""
