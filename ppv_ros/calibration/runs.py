"""A record of one run of the recogniser, from which its confidences can be worked out anew."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ppv_ros.arrays import Array
from ppv_ros.recognition.belief import NEVER, Belief, Step
from ppv_ros.recognition.clues import Clues
from ppv_ros.recognition.confidence import Weights, log_odds, updated
from ppv_ros.recognition.contenders import CONTENDERS
from ppv_ros.recognition.query import Query
from ppv_ros.recognition.recogniser import Recogniser
from ppv_ros.stopwatch import Stopwatch

NO_PARENT = -1


class Run(NamedTuple):
    """The arrays are by frame and contender."""

    data_set: str
    single_frame: bool
    clues: Array  # NaN where there were fewer contenders
    steps: Array
    parents: Array  # whose belief was its prior, as frame × CONTENDERS + contender
    right: Array  # 1, 0, or NaN for too close to call


def play(
    data_set: str,
    recogniser: Recogniser,
    queries: Sequence[Query],
    truth: Array,
    *,
    single_frame: bool,
    limits: Array | None = None,
) -> Run:
    """`limits` are the keyframes that each query may search, by default all."""
    shape = len(queries), CONTENDERS
    clues = np.full((*shape, len(Clues._fields)), np.nan)
    steps = np.zeros((*shape, len(Step._fields)))
    parents, right, origins = np.full(shape, NO_PARENT), np.zeros(shape), dict[Belief, int]()
    for frame, query in enumerate(queries):
        if single_frame or not frame:
            recogniser.forget()
        limit = truth.shape[1] if limits is None else int(limits[frame])
        verdict = recogniser.recognise_query(query, limit, Stopwatch())
        for slot, (keyframe, contender, _) in enumerate(verdict.grounds):
            clues[frame, slot], steps[frame, slot] = contender.clues, contender.step
            parents[frame, slot] = origins.get(contender.prior, NO_PARENT)
            right[frame, slot] = truth[frame, keyframe]
        for slot, (*_, belief) in enumerate(verdict.grounds):
            origins[belief] = frame * CONTENDERS + slot
        if not verdict.guesses:
            right[frame] = np.nan
    return Run(data_set, single_frame, clues, steps, parents, right)


class Replay:
    """Many runs side by side, so that they are stepped through together."""

    def __init__(self, runs: Sequence[Run]) -> None:
        lengths = np.array([len(run.right) for run in runs])
        frames = np.concatenate([np.arange(length) for length in lengths])
        firsts = np.repeat(np.cumsum(lengths) - lengths, lengths)[:, None] * CONTENDERS
        self.data_sets = np.repeat([run.data_set for run in runs], lengths)
        self.clues, steps, parents, self.right = (
            np.concatenate(column) for column in list(zip(*runs, strict=True))[2:]
        )
        self._parents = np.where(parents == NO_PARENT, NO_PARENT, parents + firsts)
        self._steps = np.moveaxis(steps, 2, 0)
        self._rounds = [np.flatnonzero(frames == frame) for frame in range(lengths.max())]

    def odds(self, weights: Weights) -> Array:
        """By frame and contender, as the recogniser would have them."""
        odds = own_odds(self.clues, weights.view)
        beliefs = np.empty((2, len(odds) + 1, CONTENDERS))
        beliefs.T[:] = Belief()  # the spare row is where NO_PARENT points
        for rows in self._rounds:
            priors = beliefs.reshape(2, -1)[:, self._parents[rows]]
            odds[rows], beliefs[:, rows] = updated(
                odds[rows], self._steps[:, rows], priors, weights.trail
            )
        return odds


def own_odds(clues: Array, weights: Array) -> Array:
    return np.nan_to_num(log_odds(clues, weights), nan=NEVER)
