"""From verified views to the few distinct places that a frame may show, with the clues for each."""

from __future__ import annotations

import math
from collections.abc import Mapping
from operator import mul
from typing import NamedTuple

import numpy as np

from ppv_ros.arrays import Array, Flags
from ppv_ros.mapping.graph import Graph
from ppv_ros.recognition.search import Candidates
from ppv_ros.recognition.sequence import NO_TRAIL, Trail

CONTENDERS = 3
NEAR = 3  # links within which a view may stand in as the best frame
FAR = 5  # links from which a true match should have faded
BESIDE = {0: 1.0, 1: 0.8, 2: 0.4}  # by links, how well a frame stands for another
PLACE_SHARE = 0.15  # an exponent: how much the place's other views add to a view's score
# What an unrelated view gets, where the map is too small to show it: score, size and likeness.
CHANCE = np.array([0.7, 9.0, 3.0])
GAIN_SHARES = np.array([0.6, 0.4, 0.3])
CHANCE_VIEWS = 10
SMALL_MAP, SMALLEST_MAP = 60, 5  # keyframes
_FAINT = 1e-3


class Clues(NamedTuple):
    """What the confidence is made from. All but the last three are logarithms."""

    gain: float  # its strength over that of the typical view that is elsewhere
    early_gain: float  # the first unit of that, which matters most
    falloff: float  # its score over the best that is not close by; a look-alike corridor has none
    early_falloff: float
    likeness_lead: float  # over the best view that is elsewhere, before any geometry
    agreement: float  # the share of the matches' weight that is in the clique
    concentration: float  # the clique's weight a match: high when a few matches make it
    smallness: float  # of the map, which then cannot tell what is common
    followed: float  # earlier views led here and to nowhere else, and this one does not deny it
    followed_level: float  # that, times how strong those views were
    followed_blindly: float  # that, for as far as this view is too weak to speak for itself


class Contender(NamedTuple):
    view: int  # which of the candidates is its best frame
    clues: Clues


def scores_of(candidates: Candidates) -> Array:
    """One strength for each view, from its clique, its wider agreement and its place's clique."""
    found = candidates.verified
    from_other_views = (found.place_weight + _FAINT) / (found.weight + _FAINT)
    return np.asarray(
        np.sqrt(found.breadth * found.cohesion) * from_other_views**PLACE_SHARE + _FAINT
    )


class Field:
    """One frame's verified views, weighed against each other and against the earlier frames."""

    def __init__(self, candidates: Candidates, graph: Graph, trails: Mapping[int, Trail]) -> None:
        self._candidates, self._graph, found = candidates, graph, candidates.verified
        self.keyframes: list[int] = candidates.keyframes.tolist()
        self._trails = [trails.get(keyframe, NO_TRAIL) for keyframe in self.keyframes]
        self._scores, self._likeness = scores_of(candidates), found.likeness + _FAINT
        strengths = np.array([self._scores, found.size + 1, self._likeness])
        elsewhere = np.isinf(self._links_from(int(self._scores.argmax())))
        self._chance = _typical(strengths[:, elsewhere & (found.size > 0)])
        self.gains: Array = GAIN_SHARES @ np.log(np.maximum(strengths / self._chance[:, None], 0.4))
        self._support = np.array([trail.support for trail in self._trails])
        self.merits: Array = self.gains + self._support

    def contenders(self) -> list[Contender]:
        """The best view, then the best that is elsewhere, and so on."""
        found, contenders = self._candidates.verified, list[Contender]()
        open_merits = np.where(found.size > 0, self.merits, -np.inf)
        while len(contenders) < CONTENDERS and np.isfinite(open_merits.max()):
            peak = int(open_merits.argmax())
            links = self._links_from(peak)
            near = (links <= NEAR) & np.isfinite(open_merits)
            contenders.append(Contender(self._best_frame(near), self._clues(peak, links)))
            open_merits[np.isfinite(links)] = -np.inf
        return contenders

    def _links_from(self, view: int) -> Array:
        around, places = self._graph.around(self.keyframes[view]), self._candidates.places
        links = np.array([around.get(keyframe, math.inf) for keyframe in self.keyframes])
        return np.minimum(links, NEAR, out=links, where=places == places[view])

    def _clues(self, view: int, links: Array) -> Clues:
        found, trail, elsewhere = self._candidates.verified, self._trails[view], np.isinf(links)
        gain, weight, likeness = (
            float(self.gains[view]),
            float(found.weight[view]),
            float(self._likeness[view]),
        )
        further = self._scores.max(initial=self._chance[0], where=links >= FAR)
        falloff = math.log((self._scores[view] + 0.1) / further)
        lead = trail.support - self._support.max(initial=0, where=elsewhere)
        followed = _unit(lead / 2) * _unit(2 * gain) * trail.continuity(gain)
        return Clues(
            gain=gain,
            early_gain=_unit(gain),
            falloff=falloff,
            early_falloff=_unit(falloff),
            likeness_lead=math.log(
                likeness / self._likeness.max(initial=self._chance[2], where=elsewhere)
            ),
            agreement=math.log(weight / likeness + 0.02),
            concentration=math.log(weight / found.size[view]),
            smallness=max(math.log(SMALL_MAP / max(self._candidates.searched, SMALLEST_MAP)), 0.0),
            followed=followed,
            followed_level=followed * min(trail.level, 1.5),
            followed_blindly=followed * (1 - _unit(gain)),
        )

    def _best_frame(self, near: Flags) -> int:
        """The view with the most likelihood on it and beside it."""
        # Near things break a clique by their parallax, yet they tell best which frame is closest.
        views, zoom = np.flatnonzero(near), self._candidates.verified.zoom
        closeness = (
            2 * self.merits[views] + 3 * np.log(self._likeness[views]) - 1.5 * np.abs(zoom[views])
        )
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


def _unit(value: float) -> float:
    return min(max(float(value), 0.0), 1.0)
