"""When these methods may say `recognised`.

No similarity is grounds by itself: a bare wall can outscore every true match. So the best guess
must have many RANSAC inliers, and clearly more than the best guesses elsewhere in the map.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

from ppv_ros.arrays import Floats
from ppv_ros.config import DEFAULT_THRESHOLD
from ppv_ros.mapping.atlas import Atlas
from ppv_ros.recognition.verdict import Guess, finding_bar

CONTENDERS = 6
SQUARE = 16  # working pixels. Support is the count of such squares that hold an inlier
NO_PLACE = 8  # the support that "none of these" is given
UNSEEN_RIVAL = 16  # the support assumed of each rival that a small map is short of
SAFE_LEAD = 2.7  # over a rival's support. Streets that were built alike have reached 2.6
# Each answer is a first view. A contender's share grows as this power of its support, so that the
# safe lead leaves just the doubt that a first view is allowed by default.
ALLOWED_DOUBT = 1 - finding_bar(DEFAULT_THRESHOLD)
STEEPNESS = math.log(1 / ALLOWED_DOUBT - 1, SAFE_LEAD)


def contenders(ranking: Iterable[int], atlas: Atlas) -> list[int]:
    """The best keyframe, then each next one that is not near any before it."""
    chosen: list[int] = []
    near: set[int] = set()
    for keyframe in ranking:
        if keyframe not in near:
            chosen.append(keyframe)
            near.update(atlas.graph.around(keyframe), atlas.graph.views[atlas.place_of(keyframe)])
        if len(chosen) == CONTENDERS:
            break
    return chosen


def guesses(keyframes: Sequence[int], inliers: Sequence[Floats]) -> tuple[Guess, ...]:
    """In the method's own order, whatever the positions of each one's inliers say."""
    # By area, or a sign that hangs in two streets would count as much as a whole street.
    seen = [len({*map(tuple, (points // SQUARE).tolist())}) for points in inliers]
    support = np.array(seen + [UNSEEN_RIVAL] * (CONTENDERS - len(seen)))
    odds = support**STEEPNESS
    shared = odds / (NO_PLACE**STEEPNESS + odds.sum())
    # A place fits, rivals aside, when it has twice the support that chance gives in this scene.
    fits = odds / (odds + (2 * max(NO_PLACE, np.median(support))) ** STEEPNESS)
    return tuple(map(Guess, keyframes, shared.tolist(), fits.tolist()))
