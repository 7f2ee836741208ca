"""How strongly each verified view matches, against chance and against the other views."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ppv_ros.arrays import Array
from ppv_ros.recognition.search import Candidates
from ppv_ros.recognition.sequence import CHANCE_GAIN, unit
from ppv_ros.recognition.verification import Verified

FAR = 5  # links from which a true match should have faded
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


def scores_of(found: Verified) -> Array:
    """One strength for each view, from its clique, its wider agreement and its place's clique."""
    from_other_views = (found.place_weight + _FAINT) / (found.weight + _FAINT)
    return np.asarray(
        np.sqrt(found.breadth * found.cohesion) * from_other_views**PLACE_SHARE + _FAINT
    )


class Strengths:
    """`links_from` gives the distances from a view to all of them, and infinity for elsewhere."""

    def __init__(self, candidates: Candidates, links_from: Callable[[int], Array]) -> None:
        self._candidates, found = candidates, candidates.verified
        self._scores = scores_of(found)
        self.likeness: Array = found.likeness + _FAINT
        strengths = np.array([self._scores, found.size + 1, self.likeness])
        elsewhere = np.isinf(links_from(int(self._scores.argmax())))
        self._chance = _typical(strengths[:, elsewhere & (found.size > 0)])
        self.chance_size = float(self._chance[1])
        self.gains: Array = GAIN_SHARES @ np.log(np.maximum(strengths / self._chance[:, None], 0.4))

    def clues(self, view: int, links: Array) -> tuple[Clues, Clues]:
        """A view's, and what they would be if nothing elsewhere matched."""
        candidates, found = self._candidates, self._candidates.verified
        gain, likeness = float(self.gains[view]), float(self.likeness[view])
        chance_score, _, chance_likeness = self._chance.tolist()
        rival_likeness = self.likeness.max(initial=chance_likeness, where=np.isinf(links))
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

    def is_still_in_view(self, view: int) -> bool:
        return bool(self._sequel_score(view) > STILL_IN_VIEW * self._scores[view])

    def _lead(self, view: int, ratio: float) -> float:
        return max(math.log(ratio), 1.5 * (float(self.gains[view]) - UNDENIABLE))

    def _falloff(self, view: int, further: float) -> float:
        """Under 0 only where the scene showed better still in what came next."""
        score = float(self._scores[view]) + 0.1
        onward = max(math.log(score / self._sequel_score(view)), -1.0)
        return min(unit(self._lead(view, score / further)), onward)

    def _sequel_score(self, view: int) -> float:
        """The best among the keyframes that came well after this one, and were not searched."""
        sequel, keyframe = self._candidates.sequel, int(self._candidates.keyframes[view])
        if sequel is None or keyframe < sequel.since:
            return _FAINT
        nearest = max(keyframe + FAR - self._candidates.searched, 0)
        return float(scores_of(sequel.verified)[nearest:].max(initial=_FAINT))


def _typical(strengths: Array) -> Array:
    """The geometric mean of each row's greatest, but for the very greatest, which may be a twin."""
    ranked = np.sort(strengths)[:, -CHANCE_VIEWS - 1 : -1]
    seen, prior = ranked.shape[1], 1 + 0.3 * (CHANCE_VIEWS - ranked.shape[1])
    logs = np.log(np.maximum(ranked, CHANCE[:, None] / 4)).sum(axis=1)
    return np.asarray(np.exp((logs + prior * np.log(CHANCE)) / (seen + prior)))
