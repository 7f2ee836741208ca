"""The sequence filter: what earlier views say about where the robot is now."""

from __future__ import annotations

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
CHANGE_COST = 0.45  # for each link by which a step differs from the trail's pace
MOST_COST = 1.6  # so that turning back or speeding up loses little
PACE_MEMORY, LEVEL_MEMORY = 0.8, 0.6
GENTLE_FALL, STEEP_FALL = 1.1, 1.9  # of the gain, below a trail's level
TRAILS = 8  # kept from one view to the next
EXPECTED = 8  # keyframes verified on the filter's word alone


class Trail(NamedTuple):
    """The best chain of views that ends at a keyframe. Each learns its own direction and speed."""

    support: float  # its fading sum of gains
    level: float  # its usual gain
    behind: int | None  # the keyframe that it came from
    pace: float  # links a view

    def continuity(self, gain: float) -> float:
        """1 while views match about as well as they did, and 0 after a fall such as a kidnap's."""
        return min(max((STEEP_FALL - self.level + gain) / (STEEP_FALL - GENTLE_FALL), 0.0), 1.0)


NO_TRAIL = Trail(0.0, 0.0, None, 1.0)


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
        self._gains: Mapping[int, float] = {}

    def observe(self, gains: Mapping[int, float]) -> None:
        """Take each verified keyframe's gain: the logarithm of its score over a chance one."""
        self._gains = gains

    def advance(self, query: Query) -> None:
        """Take a new frame. Frames of one view are one piece of evidence: the latest one's."""
        if self._view is not None and query.overlap(self._view).is_same_view:
            return
        ends = [self._updated(keyframe) for keyframe in {**self.trails, **self._gains}]
        self.trails, self._gains, self._view = {}, {}, query.view
        for support, end, level, trail in sorted(ends, reverse=True)[:TRAILS]:
            if support > 0:
                self._extend(end, Trail(support, level, trail.behind, trail.pace))

    def expected(self, limit: int) -> list[int]:
        allowed = (keyframe for keyframe in self.trails if keyframe < limit)
        return sorted(allowed, key=lambda keyframe: -self.trails[keyframe].support)[:EXPECTED]

    def _updated(self, keyframe: int) -> tuple[float, int, float, Trail]:
        trail, gain = self.trails.get(keyframe, NO_TRAIL), max(self._gains.get(keyframe, 0.0), 0.0)
        support = trail.support * trail.continuity(gain) + min(gain, MOST_GAIN) - CHANCE_GAIN
        level = LEVEL_MEMORY * trail.level + (1 - LEVEL_MEMORY) * gain
        # Past the cap, the gain alone still tells neighbours apart.
        return min(support, MOST_SUPPORT + gain), keyframe, level, trail

    def _extend(self, end: int, trail: Trail) -> None:
        support, level, behind, pace = trail
        from_behind = {} if behind is None else self._graph.around(behind)
        so_far = from_behind.get(end, 0)
        for keyframe, links in self._graph.around(end).items():
            if links > LONGEST_STEP:
                break
            step = links if from_behind.get(keyframe, HORIZON + 1) >= so_far + links else -links
            carried = FADING * support - min(CHANGE_COST * abs(step - pace), MOST_COST)
            if carried > self.trails.get(keyframe, NO_TRAIL).support:
                new_pace = PACE_MEMORY * pace + (1 - PACE_MEMORY) * links
                self.trails[keyframe] = Trail(carried, level, end if links else behind, new_pace)
