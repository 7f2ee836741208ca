"""The sequence filter: what earlier views say about where the robot is now."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ppv_ros.mapping.graph import Graph
from ppv_ros.recognition.query import Query
from ppv_ros.words.observations import Observations

FADING = 0.75  # a view; so errors that repeat along a look-alike street cannot pile up
# What it costs to have moved so many links, in either direction, between two distinct views.
MOVE_COSTS = (0.0, 0.0, 0.1, 0.35, 0.7, 1.1, 1.6)
TRAILS = 12  # kept from one view to the next
EXPECTED = 8  # keyframes verified on the filter's word alone


class Trail(NamedTuple):
    """The best chain of views that ends at a keyframe."""

    support: float  # its fading sum of evidence
    recent: float  # its latest evidence


NO_TRAIL = Trail(0.0, 0.0)


class SequenceFilter:
    """A fading max-sum filter over the place graph. It steps when the view moves on, not by time.

    It only ever adds to what the votes find, so the whole map is always searched.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.reset()

    def reset(self) -> None:
        self.trails: dict[int, Trail] = {}
        self._view: Observations | None = None
        self._evidence: Mapping[int, float] = {}

    def advance(self, query: Query) -> None:
        """Take a new frame. Frames of one view are one piece of evidence: the latest one's."""
        if self._view is not None and query.overlap(self._view).is_same_view:
            return
        ends = {
            keyframe: Trail(self.trails.get(keyframe, NO_TRAIL).support + evidence, evidence)
            for keyframe, evidence in {**dict.fromkeys(self.trails, 0.0), **self._evidence}.items()
        }
        self.trails, self._evidence, self._view = {}, {}, query.view
        for end in sorted(ends, key=ends.__getitem__, reverse=True)[:TRAILS]:
            support, recent = ends[end]
            for keyframe, links in self._graph.around(end).items():
                if links >= len(MOVE_COSTS):
                    break
                carried = FADING * support - MOVE_COSTS[links]
                if carried > self.trails.get(keyframe, NO_TRAIL).support:
                    self.trails[keyframe] = Trail(carried, recent)

    def observe(self, evidence: Mapping[int, float]) -> None:
        self._evidence = evidence

    def expected(self, limit: int) -> list[int]:
        allowed = (keyframe for keyframe in self.trails if keyframe < limit)
        return sorted(allowed, key=self.trails.__getitem__, reverse=True)[:EXPECTED]
