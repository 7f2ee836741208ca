"""The per-frame path, which localising, closing loops and merging recordings all share."""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np

from ppv_ros.arrays import Floats
from ppv_ros.features.features import Describer
from ppv_ros.mapping.atlas import Atlas
from ppv_ros.recognition.confidence import (
    against_the_rest,
    best_first,
    default_weights,
    level_twins,
    log_odds,
    probabilities,
)
from ppv_ros.recognition.contenders import Clues, Field
from ppv_ros.recognition.query import FEWEST_FEATURES, Query
from ppv_ros.recognition.roll import rolls_to_try, settled_roll
from ppv_ros.recognition.search import Candidates, Searcher
from ppv_ros.recognition.sequence import NO_EVIDENCE, Evidence, SequenceFilter
from ppv_ros.stopwatch import Stopwatch
from ppv_ros.words.observations import unpack

CONVINCING = 0.95  # a guess this likely needs no other roll, and sets the next frame's
BETTER_THAN_LUCK = 0.3
TAKES_HOLD, LOSES_HOLD = 0.99, 0.75  # confidences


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


class _Attempt(NamedTuple):
    verdict: Verdict
    evidence: Evidence
    roll: float  # of the camera against the best guess


class Recogniser:
    def __init__(self, atlas: Atlas) -> None:
        self.atlas, self.searcher = atlas, Searcher(atlas)
        self.weights = default_weights()
        self.roll = 0.0  # the last that worked
        self._held: int | None = None
        self._sequence = SequenceFilter(atlas.graph)

    def forget(self) -> None:
        self._sequence.reset()
        self._held = None

    def recognise(self, describe: Describer, limit: int, stopwatch: Stopwatch) -> Verdict:
        return self.recognise_query(
            self.query(describe, self.roll, stopwatch), limit, stopwatch, describe
        )

    def query(self, describe: Describer, roll: float, stopwatch: Stopwatch) -> Query:
        features = describe(roll, 1.0)
        stopwatch.lap("features")
        query = Query(self.atlas.model.embed(features), self.atlas.model)
        stopwatch.lap("words")
        return query

    def recognise_query(
        self, query: Query, limit: int, stopwatch: Stopwatch, describe: Describer | None = None
    ) -> Verdict:
        """Search the keyframes below `limit`. With `describe`, other rolls are tried too."""
        if len(query.features.points) < FEWEST_FEATURES or not limit:
            return Verdict(features=len(query.features.points))
        self._sequence.advance(query)
        attempt = self._attempt(query, limit, stopwatch)
        if describe is not None and self.atlas.model.front_end.upright:
            attempt = self._at_best_roll(attempt, describe, limit, stopwatch)
        self._sequence.observe(attempt.evidence)
        return self._hold(attempt.verdict)

    def _hold(self, verdict: Verdict) -> Verdict:
        held, self._held = self._held, None
        if verdict.confidence < LOSES_HOLD:
            return verdict
        best = verdict.guesses[0].keyframe
        # Past the end of the map, its last views go on matching best for a while.
        keeps_hold = held in self.atlas.graph.around(best) and not self.atlas.graph.is_near_end(
            best
        )
        if keeps_hold or verdict.confidence >= TAKES_HOLD:
            self._held = best
        return verdict._replace(keeps_hold=keeps_hold)

    def _at_best_roll(
        self, first: _Attempt, describe: Describer, limit: int, stopwatch: Stopwatch
    ) -> _Attempt:
        best = first
        rolls = (
            rolls_to_try(describe.image, self.roll) if first.verdict.confidence < CONVINCING else []
        )
        stopwatch.lap("roll")
        for roll in rolls:
            attempt = self._attempt(self.query(describe, roll, stopwatch), limit, stopwatch)
            if attempt.verdict.confidence > max(best.verdict.confidence, BETTER_THAN_LUCK):
                best = attempt
        if best.verdict.confidence >= CONVINCING:
            self.roll = settled_roll(best.roll)
        return best

    def _attempt(self, query: Query, limit: int, stopwatch: Stopwatch) -> _Attempt:
        candidates = self.searcher.search(query, limit, self._sequence.expected(limit), stopwatch)
        attempt = self._weigh(query, candidates)
        stopwatch.lap("confidence")
        return attempt

    def _weigh(self, query: Query, candidates: Candidates) -> _Attempt:
        nothing = Verdict(
            features=len(query.features.points), postings_read=candidates.postings_read
        )
        if not candidates.verified.size.any():
            return _Attempt(nothing, NO_EVIDENCE, self.roll)
        field, keyframes = (
            Field(candidates, self.atlas.graph, self._sequence.trails),
            candidates.keyframes,
        )
        contenders = field.contenders()
        forms = [(c.clues, c.unrivalled, c.clues.without_history()) for c in contenders]
        odds, unrivalled, own = log_odds(np.array(forms), self.weights).T
        alone = probabilities(unrivalled[:, None])[:, 0]
        level = level_twins(own, alone, np.array([c.clues.gain for c in contenders]))
        shared, own = probabilities(odds - own + level), against_the_rest(level)
        order = best_first(shared).tolist()
        guesses = tuple(
            Guess(
                int(keyframes[contenders[i].view]),
                float(shared[i]),
                float(alone[i]),
                contenders[i].clues,
                i,
            )
            for i in order
        )
        view, best = contenders[order[0]].view, guesses[0].keyframe
        features, rows = candidates.verified.matches(view)
        verdict = nothing._replace(
            guesses=guesses,
            ranking=(
                best,
                *(k for k in keyframes[np.argsort(-field.merits)].tolist() if k != best),
            ),
            points=query.features.points[features, :2],
            match_points=unpack(self.atlas.view(best).spots[rows])[:, :2],
        )
        gains = dict(zip(field.keyframes, field.gains.tolist(), strict=True))
        evidence = Evidence(
            gains,
            {k: z for c, z in zip(contenders, own.tolist(), strict=True) for k in c.keyframes},
        )
        return _Attempt(verdict, evidence, float(candidates.verified.roll[view]))
