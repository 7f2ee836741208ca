"""The per-frame path, which localising, closing loops and merging recordings all share."""

from __future__ import annotations

from ppv_ros.features.features import Describer
from ppv_ros.mapping.atlas import Atlas
from ppv_ros.recognition.hold import Hold
from ppv_ros.recognition.query import FEWEST_FEATURES, Query
from ppv_ros.recognition.roll import rolls_to_try, settled_roll
from ppv_ros.recognition.search import Searcher
from ppv_ros.recognition.sequence import SequenceFilter
from ppv_ros.recognition.verdict import Verdict
from ppv_ros.recognition.weighing import Attempt, weigh
from ppv_ros.stopwatch import Stopwatch

CONVINCING = 0.95  # a guess this likely needs no other roll, and sets the next frame's
BETTER_THAN_LUCK = 0.3


class Recogniser:
    def __init__(self, atlas: Atlas) -> None:
        self.atlas, self.searcher = atlas, Searcher(atlas)
        self.roll = 0.0  # the last that worked
        self.forget()

    def forget(self) -> None:
        self._sequence, self._hold = SequenceFilter(self.atlas.graph), Hold(self.atlas.graph)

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
        if self._sequence.advance(query):
            self._hold.move_on()
        attempt = self._attempt(query, limit, stopwatch)
        if describe is not None and self.atlas.model.front_end.upright:
            attempt = self._at_best_roll(attempt, describe, limit, stopwatch)
        self._sequence.observe(attempt.evidence)
        return self._hold.applied(attempt.verdict, attempt.evidence.overlap, attempt.gain)

    def _at_best_roll(
        self, first: Attempt, describe: Describer, limit: int, stopwatch: Stopwatch
    ) -> Attempt:
        best, is_lost = first, first.verdict.confidence < CONVINCING
        rolls = rolls_to_try(describe.image, self.roll) if is_lost else []
        stopwatch.lap("roll")
        for roll in rolls:
            attempt = self._attempt(self.query(describe, roll, stopwatch), limit, stopwatch)
            # A wrong roll also weakens the rivals, which can make a poor match stand out.
            has_more = len(attempt.verdict.points) > len(best.verdict.points)
            if has_more and attempt.verdict.confidence > max(
                best.verdict.confidence, BETTER_THAN_LUCK
            ):
                best = attempt
        # By itself, since the roll of a poor clique is noise however sure the way there is.
        if best.verdict.guesses and best.verdict.guesses[0].alone >= CONVINCING:
            self.roll = settled_roll(best.roll)
        return best

    def _attempt(self, query: Query, limit: int, stopwatch: Stopwatch) -> Attempt:
        candidates = self.searcher.search(query, limit, self._sequence.expected(limit), stopwatch)
        attempt = weigh(query, candidates, self.atlas, self._sequence.history)
        stopwatch.lap("confidence")
        return attempt
