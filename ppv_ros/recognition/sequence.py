"""The sequence filter: what earlier views say about where the robot is now."""

from __future__ import annotations

import heapq
from collections.abc import Mapping
from typing import NamedTuple

from ppv_ros.mapping.graph import HORIZON, Graph
from ppv_ros.recognition.belief import Belief
from ppv_ros.recognition.query import Overlap, Query
from ppv_ros.words.observations import Observations

CHANCE_GAIN = 0.35  # what the best of many unrelated views gains; less than this counts against
PROVEN_CHANCE_GAIN = 0.05  # the same on a proven trail, which has only a few views to choose from
PROVEN = 4.0  # a tally
MOST_GAIN = 2.0
FADING = 0.9  # a view; so errors that repeat along a look-alike street cannot pile up
MOST_SUPPORT = 5.0
OVERLAPPING = 0.35  # `Step.unbroken` of views that more likely than not show one scene
BROKEN_SUPPORT = 0.4  # the share that outlasts a view with nothing in common with the last
# A fall of the gain below a trail's level ends it; between views that overlap, a steeper one.
GENTLE_FALL, STEEP_FALL, OVERLAP_SLACK = 1.1, 1.9, 1.2
LONGEST_STEP = 6  # links between two distinct views
CHANGE_COST = 0.65  # for each link by which a step differs from the trail's pace
MOST_COST = 2.0  # so that turning back or speeding up loses little
PACE_MEMORY, LEVEL_MEMORY, OVERLAP_MEMORY = 0.75, 0.6, 0.8
SLOWEST = 0.5  # a pace; or a trail would settle on a far view that goes on matching
SURE, LONGEST_LOST = 0.99, 60  # a confidence, and a count of views
TRAILS = 8  # kept from one view to the next


class Trail(NamedTuple):
    """The best chain of views that ends at a keyframe. Each learns its own direction and speed."""

    support: float = 0.0  # its fading sum of gains
    level: float = 0.0  # its usual gain
    belief: Belief = Belief()
    behind: int | None = None  # the keyframe that it came from
    pace: float = 1.0  # links a view
    lag: int = 0  # as in `Step`


NO_TRAIL, NO_OVERLAP = Trail(), Overlap(0.0, 0.0, 0, 0.0)


class History(NamedTuple):
    trails: Mapping[int, Trail]  # by keyframe
    shared: Overlap = NO_OVERLAP  # by this view and the one before
    usual_overlap: float = 1.0  # the fading mean of `Evidence.overlap`
    lost: float = 0.0  # the views since the last sure one, each as far as it was doubted


class Evidence(NamedTuple):
    """What one view says, by keyframe."""

    gains: Mapping[int, float]  # the logarithm of its strength over a chance one
    beliefs: Mapping[int, Belief]  # near the contenders only
    overlap: float  # with the view before, from 0 to 1
    unbroken: float  # as in `Step`
    confidence: float  # in its best guess


NO_EVIDENCE = Evidence({}, {}, 0.0, 0.0, 0.0)


def support_kept(unbroken: float) -> float:
    return BROKEN_SUPPORT + (1 - BROKEN_SUPPORT) * unit(unbroken / OVERLAPPING)


def unit(value: float) -> float:
    return min(max(float(value), 0.0), 1.0)


class SequenceFilter:
    """A fading max-sum filter over the place graph. It steps when the view moves on, not by time.

    It only ever adds to what the votes find, so the whole map is always searched.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.history = History({})
        self._view: Observations | None = None
        self._evidence = NO_EVIDENCE

    def observe(self, evidence: Evidence) -> None:
        self._evidence = evidence

    def advance(self, query: Query) -> bool:
        """Whether a frame shows a new view. Of one view's frames, only the latest is evidence."""
        overlap = None if self._view is None else query.overlap(self._view)
        if overlap and overlap.is_same_view:
            return False
        if overlap:
            self.history = self._next_history(overlap)
        self._evidence, self._view = NO_EVIDENCE, query.view
        return True

    def expected(self, limit: int) -> list[int]:
        trails = self.history.trails
        allowed = (keyframe for keyframe in trails if keyframe < limit)
        return sorted(allowed, key=lambda keyframe: -trails[keyframe].support)

    def _next_history(self, shared: Overlap) -> History:
        (before, _, usual, lost), evidence = self.history, self._evidence
        supports = {keyframe: self._support(keyframe) for keyframe in {**before, **evidence.gains}}
        trails: dict[int, Trail] = {}
        for end in heapq.nlargest(TRAILS, supports, key=supports.__getitem__):
            if supports[end] > 0:
                self._extend(end, FADING * supports[end], trails)
        usual += (1 - OVERLAP_MEMORY) * (evidence.overlap - usual)
        lost = min(lost + 1 - evidence.confidence, LONGEST_LOST) * (evidence.confidence < SURE)
        return History(trails, shared, usual, lost)

    def _gain(self, keyframe: int) -> float:
        return max(self._evidence.gains.get(keyframe, 0.0), 0.0)

    def _support(self, keyframe: int) -> float:
        trail, gain = self.history.trails.get(keyframe), self._gain(keyframe)
        if trail is None:
            return min(gain, MOST_GAIN) - CHANCE_GAIN
        unbroken = self._evidence.unbroken
        overlapping = unit(unbroken / OVERLAPPING)
        fall = trail.level - gain - OVERLAP_SLACK * overlapping
        kept = support_kept(unbroken) * unit((STEEP_FALL - fall) / (STEEP_FALL - GENTLE_FALL))
        proven = overlapping * unit(trail.belief.tally / PROVEN)
        chance = CHANCE_GAIN + (PROVEN_CHANCE_GAIN - CHANCE_GAIN) * proven
        # Past the cap, the gain alone still tells neighbours apart.
        return min(kept * trail.support + min(gain, MOST_GAIN) - chance, MOST_SUPPORT + gain)

    def _extend(self, end: int, support: float, trails: dict[int, Trail]) -> None:
        """Offer each keyframe within a step of `end` the trail that ends there."""
        _, level, _, behind, pace, _ = self.history.trails.get(end, NO_TRAIL)
        belief = self._evidence.beliefs.get(end, Belief())
        level = LEVEL_MEMORY * level + (1 - LEVEL_MEMORY) * self._gain(end)
        from_behind = {} if behind is None else self._graph.around(behind)
        so_far = from_behind.get(end, 0)
        for keyframe, links in self._graph.around(end).items():
            if links > LONGEST_STEP:
                break
            step = links if from_behind.get(keyframe, HORIZON + 1) >= so_far + links else -links
            carried = support - min(CHANGE_COST * abs(step - pace), MOST_COST)
            if carried > trails.get(keyframe, NO_TRAIL).support:
                trails[keyframe] = Trail(
                    carried,
                    level,
                    belief,
                    end if links else behind,
                    max(PACE_MEMORY * pace + (1 - PACE_MEMORY) * links, SLOWEST),
                    lag=(step <= 0) + (step < 0),
                )
