"""The sequence filter: what earlier views say about where the robot is now."""

from __future__ import annotations

import heapq
import math
from collections.abc import Mapping
from typing import NamedTuple

from ppv_ros.mapping.graph import HORIZON, Graph
from ppv_ros.recognition.query import Query
from ppv_ros.words.observations import Observations

CHANCE_GAIN = 0.35  # what the best of a few unrelated views gains; less than this counts against
MOST_GAIN = 2.0
FADING = 0.9  # a view; so errors that repeat along a look-alike street cannot pile up
MOST_SUPPORT = 6.0
LONGEST_STEP = 6  # links between two distinct views
CHANGE_COST = 0.65  # for each link by which a step differs from the trail's pace
MOST_COST = 2.0  # so that turning back or speeding up loses little
PACE_MEMORY, LEVEL_MEMORY, SURENESS_MEMORY = 0.8, 0.6, 0.85
CERTAIN_ODDS = 8.0
GENTLE_FALL, STEEP_FALL = 1.1, 1.9  # of the gain, below a trail's level
TRAILS = 8  # kept from one view to the next


class Trail(NamedTuple):
    """The best chain of views that ends at a keyframe. Each learns its own direction and speed."""

    support: float  # its fading sum of gains
    level: float  # its usual gain
    sureness: float  # the fading mean of the confidence that its views had by themselves
    anchor: float  # the fading greatest of their log odds, from 0 to 1
    behind: int | None  # the keyframe that it came from
    pace: float  # links a view

    def continuity(self, gain: float) -> float:
        """1 while views match about as well as they did, and 0 after a fall such as a kidnap's."""
        return min(max((STEEP_FALL - self.level + gain) / (STEEP_FALL - GENTLE_FALL), 0.0), 1.0)


NO_TRAIL = Trail(0.0, 0.0, 0.0, 0.0, None, 1.0)


class Evidence(NamedTuple):
    """What one view says by itself, by keyframe."""

    gains: Mapping[int, float]  # the logarithm of its strength over a chance one
    odds: Mapping[int, float]  # log odds, near the contenders only


NO_EVIDENCE = Evidence({}, {})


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
        self._evidence = NO_EVIDENCE

    def observe(self, evidence: Evidence) -> None:
        self._evidence = evidence

    def advance(self, query: Query) -> None:
        """Take a new frame. Frames of one view are one piece of evidence: the latest one's."""
        if self._view is not None and query.overlap(self._view).is_same_view:
            return
        keyframes = {**self.trails, **self._evidence.gains}
        ends = [(k, self._updated(k)) for k in heapq.nlargest(TRAILS, keyframes, key=self._support)]
        self.trails, self._evidence, self._view = {}, NO_EVIDENCE, query.view
        for end, trail in ends:
            if trail.support > 0:
                self._extend(end, trail)

    def expected(self, limit: int) -> list[int]:
        allowed = (keyframe for keyframe in self.trails if keyframe < limit)
        return sorted(allowed, key=lambda keyframe: -self.trails[keyframe].support)

    def _support(self, keyframe: int) -> float:
        trail, gain = self.trails.get(keyframe), max(self._evidence.gains.get(keyframe, 0.0), 0.0)
        earlier = trail.support * trail.continuity(gain) if trail else 0.0
        # Past the cap, the gain alone still tells neighbours apart.
        return min(earlier + min(gain, MOST_GAIN) - CHANCE_GAIN, MOST_SUPPORT + gain)

    def _updated(self, keyframe: int) -> Trail:
        trail, gain = (
            self.trails.get(keyframe, NO_TRAIL),
            max(self._evidence.gains.get(keyframe, 0.0), 0.0),
        )
        odds, kept = (
            self._evidence.odds.get(keyframe, -CERTAIN_ODDS),
            SURENESS_MEMORY * trail.continuity(gain),
        )
        return trail._replace(
            support=self._support(keyframe),
            level=LEVEL_MEMORY * trail.level + (1 - LEVEL_MEMORY) * gain,
            sureness=kept * trail.sureness + (1 - SURENESS_MEMORY) * (1 + math.tanh(odds / 2)) / 2,
            anchor=max(kept * trail.anchor, min(odds / CERTAIN_ODDS, 1.0)),
        )

    def _extend(self, end: int, trail: Trail) -> None:
        support, level, sureness, anchor, behind, pace = trail
        from_behind = {} if behind is None else self._graph.around(behind)
        so_far = from_behind.get(end, 0)
        for keyframe, links in self._graph.around(end).items():
            if links > LONGEST_STEP:
                break
            step = links if from_behind.get(keyframe, HORIZON + 1) >= so_far + links else -links
            carried = FADING * support - min(CHANGE_COST * abs(step - pace), MOST_COST)
            if carried > self.trails.get(keyframe, NO_TRAIL).support:
                came_from, new_pace = (
                    end if links else behind,
                    PACE_MEMORY * pace + (1 - PACE_MEMORY) * links,
                )
                self.trails[keyframe] = Trail(carried, level, sureness, anchor, came_from, new_pace)
