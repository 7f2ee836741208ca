"""What a search of a map concludes, whatever its method."""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np

from ppv_ros.arrays import Floats
from ppv_ros.features.features import Describer
from ppv_ros.recognition.contenders import Clues
from ppv_ros.stopwatch import Stopwatch


class Guess(NamedTuple):
    keyframe: int
    confidence: float
    alone: float  # what its confidence would be with no rival
    clues: Clues | None = None  # these two are kept for fitting the confidence model
    rank: int = 0  # among the contenders


class Verdict(NamedTuple):
    guesses: tuple[Guess, ...] = ()  # distinct places, likeliest first
    ranking: tuple[int, ...] = ()  # keyframes, the best guess first
    points: Floats = np.empty((0, 2), np.float32)  # the best guess's matches, in working pixels
    match_points: Floats = np.empty((0, 2), np.float32)
    features: int = 0
    postings_read: int = 0
    keeps_hold: bool = False  # the best guess goes on from a place that was found for sure

    @property
    def confidence(self) -> float:
        return self.guesses[0].confidence if self.guesses else 0.0


class Method(Protocol):
    """A way to search a map. `Localiser` turns its verdicts into matches."""

    def recognise(self, describe: Describer, limit: int, stopwatch: Stopwatch) -> Verdict: ...

    def forget(self) -> None:
        """Let the next frame owe nothing to earlier ones."""
