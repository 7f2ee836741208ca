"""From verified views to the few distinct places that a frame may show, with the clues for each."""

from __future__ import annotations

import math
from operator import mul
from typing import NamedTuple

import numpy as np

from ppv_ros.arrays import Array, Flags
from ppv_ros.mapping.graph import Graph
from ppv_ros.recognition.belief import Belief, Step
from ppv_ros.recognition.clues import FAR, UNDENIABLE, Clues, Strengths
from ppv_ros.recognition.search import Candidates
from ppv_ros.recognition.sequence import NO_TRAIL, History, support_kept, unit

CONTENDERS = 3
NEAR = 3  # links within which a view may stand in as the best frame
BESIDE = {0: 1.0, 1: 0.8, 2: 0.4}  # by links, how well a frame stands for another
GAIN_WEIGHT, LIKENESS_WEIGHT, SUPPORT_WEIGHT = 3.0, 4.0, 3.0
ZOOM_COST = 10.0  # a frame that shows the scene at another size was taken further away
ZOOM_KNOWN = 0.7  # a gain; the size of a weaker clique is noise
MOST_END_ZOOM = 0.15
# Landmarks in common with the view before, in chance cliques. Corridors all have some in common.
BROKEN, UNBROKEN = 2.0, 24.0
NO_NEWS, USUAL = 0.25, 0.7  # overlaps
MOST_LEVEL, KEEPING_UP = 2.5, 1.2  # gains
MOST_LEAD = 4.0
FAINTEST_LIKENESS = 0.0024


class Contender(NamedTuple):
    view: int  # which of the candidates is its best frame
    keyframes: list[int]  # that frame's, and those near it
    clues: Clues
    unrivalled: Clues  # what they would be if nothing elsewhere matched
    step: Step
    prior: Belief
    is_still_in_view: bool  # its scenery has been in sight ever since it was mapped


class Field:
    """One frame's verified views, weighed against each other and against the earlier frames."""

    def __init__(self, candidates: Candidates, graph: Graph, history: History) -> None:
        self._candidates, self._graph, self._before = candidates, graph, history
        self.keyframes: list[int] = candidates.keyframes.tolist()
        self._trails = [history.trails.get(keyframe, NO_TRAIL) for keyframe in self.keyframes]
        self._strengths = Strengths(candidates, self._links_from)
        self.gains = self._strengths.gains
        shared = (history.shared.inliers + 1) / self._strengths.chance_size
        self.overlap = unit(math.log(shared / BROKEN) / math.log(UNBROKEN / BROKEN))
        # Where a camera's views seldom overlap, one more that does not is no news.
        self.unbroken = max(self.overlap, NO_NEWS * unit(1 - history.usual_overlap / USUAL))
        self._support = support_kept(self.unbroken) * np.array([t.support for t in self._trails])
        self.merits: Array = self.gains + self._support

    def contenders(self) -> list[Contender]:
        """The best view, then the best that is elsewhere, and so on."""
        found, contenders = self._candidates.verified, list[Contender]()
        open_merits = np.where(found.size > 0, self.merits, -np.inf)
        while len(contenders) < CONTENDERS and np.isfinite(open_merits.max()):
            peak = int(open_merits.argmax())
            links = self._links_from(peak)
            near = (links <= NEAR) & np.isfinite(open_merits)
            around = [self.keyframes[view] for view in np.flatnonzero(near)]
            best = self._best_frame(near)
            own = self._strengths.clues(peak, links)
            history = self._history(peak, best, near, links)
            in_view = self._strengths.is_still_in_view(peak)
            contenders.append(Contender(best, around, *own, *history, in_view))
            open_merits[np.isfinite(links)] = -np.inf
        return contenders

    def _links_from(self, view: int) -> Array:
        around, places = self._graph.around(self.keyframes[view]), self._candidates.places
        links = np.array([around.get(keyframe, math.inf) for keyframe in self.keyframes])
        np.minimum(links, NEAR, out=links, where=places == places[view])
        return links

    def _history(self, peak: int, best: int, near: Flags, links: Array) -> tuple[Step, Belief]:
        """Of the peak's trail. An undeniable match with none may take a believed one close by."""
        trail = self._trails[peak]
        if trail.belief == NO_TRAIL.belief and self.gains[peak] > UNDENIABLE:
            nearby = (self._trails[view] for view in np.flatnonzero(near))
            trail = max(trail, *nearby, key=lambda other: (other.belief.odds > 0) * other.support)
        lead = self._support[peak] - self._support.max(initial=0, where=np.isinf(links))
        step = Step(
            unbroken=self.unbroken,
            likeness=math.log1p(self._before.shared.likeness / FAINTEST_LIKENESS),
            lag=trail.lag,
            fall=min(trail.level, MOST_LEVEL) - min(self.gains[peak], KEEPING_UP),
            lead=min(max(lead, -MOST_LEAD), MOST_LEAD),
            lost=math.log1p(self._before.lost),
            past_end=self._is_past_end(best),
        )
        return step, trail.belief

    def _is_past_end(self, view: int) -> bool:
        """Distant scenery goes on matching a route's last keyframe, but at another size."""
        is_resized = abs(self._candidates.verified.zoom[view]) > MOST_END_ZOOM
        return bool(is_resized) and self._graph.ends_route(self.keyframes[view])

    def _best_frame(self, near: Flags) -> int:
        """The view with the most likelihood on it and beside it."""
        # Near things break a clique by their parallax, yet they tell best which frame is closest.
        views, zoom = np.flatnonzero(near), self._candidates.verified.zoom
        closeness = GAIN_WEIGHT * self.gains[views] + SUPPORT_WEIGHT * self._support[views]
        closeness += LIKENESS_WEIGHT * np.log(self._strengths.likeness[views])
        closeness -= ZOOM_COST * unit(self.gains[views].max() - ZOOM_KNOWN) * np.abs(zoom[views])
        likelihoods = np.exp(closeness - closeness.max()).tolist()
        keyframes = [self.keyframes[view] for view in views]

        def backing(keyframe: int) -> float:
            around = self._graph.around(keyframe)
            shares = (BESIDE.get(around.get(other, FAR), 0.0) for other in keyframes)
            return float(sum(map(mul, shares, likelihoods)))

        return self.keyframes.index(max(keyframes, key=backing))
