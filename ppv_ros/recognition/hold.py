"""A place that was found for sure is kept with less, for as long as its trail is believed."""

from __future__ import annotations

from ppv_ros.mapping.graph import Graph
from ppv_ros.recognition.verdict import Verdict

LOSES_HOLD = 0.01  # a confidence
BREAK = 0.1  # an overlap with the view before; under it, the robot may have been carried
BRIDGES = 0.98  # a confidence that keeps the hold even so
# Carried to a look-alike, a robot sees a view that half overlaps the last and half matches the map.
HALF_OVERLAP, PLUNGE = 0.6, 1.2  # the latter is a fall of the gain
SECONDS, SECONDED = 0.9, 5  # a view this likely leaves the next with a fifth of its doubt
FEWEST_HELD = 8  # inliers; with fewer, only the way there speaks for a guess


class Hold:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._keyframe = graph, -1
        self._earlier = self._now = 0.0  # the surest of the earlier views, and of this one's frames
        self._latest, self._is_seconded = 0.0, False
        self._gain_before = self._gain = 0.0

    def move_on(self) -> None:
        self._earlier, self._now = max(self._earlier, self._now), 0.0
        self._is_seconded, self._gain_before = self._latest >= SECONDS, self._gain

    def applied(self, verdict: Verdict, overlap: float, gain: float) -> Verdict:
        """The verdict, with what it may lean on."""
        last, self._keyframe = self._keyframe, -1
        self._latest, self._gain = verdict.confidence, gain
        if verdict.confidence < LOSES_HOLD:
            return verdict
        best = self._keyframe = verdict.ranking[0]
        if last not in self._graph.around(best):
            self._earlier, self._now, self._is_seconded = 0.0, 0.0, False
        if overlap < HALF_OVERLAP and self._gain_before - gain > PLUNGE:
            self._earlier, self._is_seconded = 0.0, False
        if self._graph.is_near_end(best):  # past it, its last views go on matching best for a while
            self._earlier = 0.0
        doubt = (1 - verdict.surest) / (SECONDED if self._is_seconded else 1)
        self._now = max(self._now, 1 - doubt)
        is_broken = overlap < BREAK and verdict.confidence < BRIDGES
        held = self._now if is_broken else max(self._now, self._earlier)
        return verdict._replace(held=held) if len(verdict.points) >= FEWEST_HELD else verdict
