"""From verified views to the few distinct places that a frame may show, with the clues for each."""

from __future__ import annotations

import math
from operator import mul
from typing import NamedTuple

import numpy as np

from ppv_ros.arrays import Array, Flags
from ppv_ros.mapping.graph import Graph
from ppv_ros.recognition.belief import Belief, Step
from ppv_ros.recognition.search import Candidates
from ppv_ros.recognition.sequence import CHANCE_GAIN, NO_TRAIL, History, support_kept, unit
from ppv_ros.recognition.verification import Verified

CONTENDERS = 3
NEAR = 3  # links within which a view may stand in as the best frame
FAR = 5  # links from which a true match should have faded
BESIDE = {0: 1.0, 1: 0.8, 2: 0.4}  # by links, how well a frame stands for another
GAIN_WEIGHT, LIKENESS_WEIGHT, SUPPORT_WEIGHT = 3.0, 4.0, 3.0
ZOOM_COST = 10.0  # a frame that shows the scene at another size was taken further away
ZOOM_KNOWN = 0.7  # a gain; the size of a weaker clique is noise
MOST_END_ZOOM = 0.15
PLACE_SHARE = 0.15  # an exponent: how much the place's other views add to a view's score
# What an unrelated view gets, where the map is too small to show it: score, size and likeness.
CHANCE = np.array([0.7, 9.0, 3.0])
GAIN_SHARES = np.array([0.6, 0.4, 0.3])
CHANCE_VIEWS = 10
SMALL_MAP, SMALLEST_MAP = 60, 5  # keyframes
UNDENIABLE = 2.2  # a gain past this is a true match even where the place has a twin
OVERWHELMING = 3.0  # and past this, even in a map too small to compare it with
MOST_CLOSENESS = -1.3  # closer descriptors than a look-alike's are the very same view
COARSE_SCALE = 4.0
MOST_ALIKE, FULL_CLIQUE = 80, 110  # inliers: about the most that a look-alike has, and far more
SLIGHT_SHIFT, MOST_SHIFT = 10.0, 60.0  # working pixels
STILL_IN_VIEW = 0.5  # of a view's score, which the keyframes well after it then have too
# Landmarks in common with the view before, in chance cliques. Corridors all have some in common.
BROKEN, UNBROKEN = 2.0, 24.0
NO_NEWS, USUAL = 0.25, 0.7  # overlaps
MOST_LEVEL, KEEPING_UP = 2.5, 1.2  # gains
MOST_LEAD = 4.0
FAINTEST_LIKENESS = 0.0024
_FAINT = 1e-3


class Clues(NamedTuple):
    """What one view's confidence is made from. Most are logarithms."""

    gain: float  # its strength over that of the typical view that is elsewhere
    lead: float  # its likeness, before any geometry, over the best that is elsewhere
    falloff: float  # its score over the best that is not close by, up to 1; a corridor has none
    agreement: float  # the share of the matches' weight that is in the clique
    closeness: float  # of the clique's descriptors: a few close ones are a repeated object
    coarseness: float  # the area of the clique's patches: look-alikes share a layout, not details
    shift: float  # of the clique: perspective alone lines up the same parts of two images
    smallness: float  # of the map, which then cannot tell what is common


class Contender(NamedTuple):
    view: int  # which of the candidates is its best frame
    keyframes: list[int]  # that frame's, and those near it
    clues: Clues
    unrivalled: Clues  # what they would be if nothing elsewhere matched
    step: Step
    prior: Belief
    is_still_in_view: bool  # its scenery has been in sight ever since it was mapped


def scores_of(found: Verified) -> Array:
    """One strength for each view, from its clique, its wider agreement and its place's clique."""
    from_other_views = (found.place_weight + _FAINT) / (found.weight + _FAINT)
    return np.asarray(
        np.sqrt(found.breadth * found.cohesion) * from_other_views**PLACE_SHARE + _FAINT
    )


class Field:
    """One frame's verified views, weighed against each other and against the earlier frames."""

    def __init__(self, candidates: Candidates, graph: Graph, history: History) -> None:
        self._candidates, self._graph, found = candidates, graph, candidates.verified
        self.keyframes: list[int] = candidates.keyframes.tolist()
        self._before = history
        self._trails = [history.trails.get(keyframe, NO_TRAIL) for keyframe in self.keyframes]
        self._scores, self._likeness = scores_of(found), found.likeness + _FAINT
        strengths = np.array([self._scores, found.size + 1, self._likeness])
        elsewhere = np.isinf(self._links_from(int(self._scores.argmax())))
        self._chance = _typical(strengths[:, elsewhere & (found.size > 0)])
        self.gains: Array = GAIN_SHARES @ np.log(np.maximum(strengths / self._chance[:, None], 0.4))
        shared = (history.shared.inliers + 1) / self._chance[1]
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
            own, history = self._clues(peak, links), self._history(peak, best, near, links)
            in_view = self._sequel_score(peak) > STILL_IN_VIEW * self._scores[peak]
            contenders.append(Contender(best, around, *own, *history, bool(in_view)))
            open_merits[np.isfinite(links)] = -np.inf
        return contenders

    def _links_from(self, view: int) -> Array:
        around, places = self._graph.around(self.keyframes[view]), self._candidates.places
        links = np.array([around.get(keyframe, math.inf) for keyframe in self.keyframes])
        np.minimum(links, NEAR, out=links, where=places == places[view])
        return links

    def _clues(self, view: int, links: Array) -> tuple[Clues, Clues]:
        candidates, found = self._candidates, self._candidates.verified
        gain, likeness = float(self.gains[view]), float(self._likeness[view])
        chance_score, _, chance_likeness = self._chance.tolist()
        rival_likeness = self._likeness.max(initial=chance_likeness, where=np.isinf(links))
        features = found.matches(view)[0]
        patches = candidates.scales[features] / COARSE_SCALE
        fullness = unit((len(features) - MOST_ALIKE) / (FULL_CLIQUE - MOST_ALIKE))
        closeness = math.log(found.weight[view] / candidates.trust[features].sum())
        keyframes = max(candidates.searched, SMALLEST_MAP)
        clues = Clues(
            gain=gain,
            lead=self._lead(view, likeness / rival_likeness),
            falloff=self._falloff(view, self._scores.max(initial=chance_score, where=links >= FAR)),
            agreement=math.log(found.weight[view] / likeness + 0.02),
            closeness=min(closeness, MOST_CLOSENESS),
            coarseness=math.log1p(patches @ patches) * (1 - fullness),
            shift=math.log1p(min(found.shift[view], MOST_SHIFT) / SLIGHT_SHIFT),
            smallness=max(math.log(SMALL_MAP / keyframes), 0.0) * (1 - unit(gain - OVERWHELMING)),
        )
        unrivalled = self._falloff(view, chance_score * math.exp(CHANCE_GAIN))
        return clues, clues._replace(falloff=max(unrivalled, clues.falloff))

    def _lead(self, view: int, ratio: float) -> float:
        return max(math.log(ratio), 1.5 * (float(self.gains[view]) - UNDENIABLE))

    def _falloff(self, view: int, further: float) -> float:
        """Under 0 only where the scene showed better still in what came next."""
        score = float(self._scores[view]) + 0.1
        onward = max(math.log(score / self._sequel_score(view)), -1.0)
        return min(unit(self._lead(view, score / further)), onward)

    def _sequel_score(self, view: int) -> float:
        """The best among the keyframes that came well after this one, and were not searched."""
        sequel, keyframe = self._candidates.sequel, self.keyframes[view]
        if sequel is None or keyframe < sequel.since:
            return _FAINT
        nearest = max(keyframe + FAR - self._candidates.searched, 0)
        return float(scores_of(sequel.verified)[nearest:].max(initial=_FAINT))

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
        closeness += LIKENESS_WEIGHT * np.log(self._likeness[views])
        closeness -= ZOOM_COST * unit(self.gains[views].max() - ZOOM_KNOWN) * np.abs(zoom[views])
        likelihoods = np.exp(closeness - closeness.max()).tolist()
        keyframes = [self.keyframes[view] for view in views]

        def backing(keyframe: int) -> float:
            around = self._graph.around(keyframe)
            shares = (BESIDE.get(around.get(other, FAR), 0.0) for other in keyframes)
            return float(sum(map(mul, shares, likelihoods)))

        return self.keyframes.index(max(keyframes, key=backing))


def _typical(strengths: Array) -> Array:
    """The geometric mean of each row's greatest, but for the very greatest, which may be a twin."""
    ranked = np.sort(strengths)[:, -CHANCE_VIEWS - 1 : -1]
    seen, prior = ranked.shape[1], 1 + 0.3 * (CHANCE_VIEWS - ranked.shape[1])
    logs = np.log(np.maximum(ranked, CHANCE[:, None] / 4)).sum(axis=1)
    return np.asarray(np.exp((logs + prior * np.log(CHANCE)) / (seen + prior)))
