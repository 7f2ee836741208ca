"""From verified views to the few distinct places that a frame may show, with the clues for each."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ppv_ros.arrays import Array, Flags
from ppv_ros.mapping.graph import Graph
from ppv_ros.recognition.search import Candidates
from ppv_ros.recognition.sequence import NO_TRAIL, Trail
from ppv_ros.recognition.verification import RIVAL_SHARE

CONTENDERS = 3
TYPICAL_SPREAD = 60  # working pixels
CHANCE_SCORE = 0.15  # what an unrelated view scores, where the map is too small to tell
MOST_EVIDENCE = 2.5  # one view's; a cap lets a new place overtake the old after a kidnap
NEAR = 3  # links within which a view may stand in as the best frame


class Clues(NamedTuple):
    """What the confidence is made from. Most are logarithms."""

    score: float
    lead: float  # over the best view that is elsewhere
    prominence: float  # over the typical view that is elsewhere
    likeness: float  # likewise, before geometry
    agreement: float  # the share of the matches' weight in the clique
    size: float
    spread: float
    zoom: float
    map_size: float
    support: float  # from earlier views
    support_lead: float  # over the best-supported view that is elsewhere
    drop: float  # how much weaker this view is than the last: large just after a kidnap


class Contender(NamedTuple):
    view: int  # which of the candidates
    clues: Clues


class Field(NamedTuple):
    contenders: list[Contender]
    evidence: dict[int, float]  # by keyframe
    order: Array  # the candidates, best first


def scores_of(candidates: Candidates) -> Array:
    """A clique counts for more when it spans the image: a small patch may be a repeated object."""
    found = candidates.verified
    return np.asarray(found.weight * np.sqrt(found.spread / TYPICAL_SPREAD)) + 1e-3


def contenders(candidates: Candidates, graph: Graph, trails: Mapping[int, Trail]) -> Field:
    found, keyframes = candidates.verified, candidates.keyframes.tolist()
    scores = scores_of(candidates)
    support, recent = np.array([trails.get(keyframe, NO_TRAIL) for keyframe in keyframes]).T

    def links_from(view: int) -> Array:
        around = graph.around(keyframes[view])
        links = np.array([around.get(keyframe, math.inf) for keyframe in keyframes])
        return np.where(
            candidates.places == candidates.places[view], np.minimum(links, NEAR), links
        )

    others = np.isinf(links_from(int(scores.argmax())))
    chance = _typical(scores, others, CHANCE_SCORE)
    chance_likeness = _typical(found.likeness, others, 0.0) or float(found.likeness.min()) + 1
    gain = np.log(np.maximum(scores, 0.7 * chance) / chance)
    evidence = gain.clip(0, MOST_EVIDENCE)
    merit = gain + support + 1e-3 * scores
    open_merit, field = np.where(found.size > 0, merit, -np.inf), []
    while len(field) < CONTENDERS and np.isfinite(open_merit.max()):
        peak = int(open_merit.argmax())
        links = links_from(peak)
        elsewhere, near = np.isinf(links), (links <= NEAR) & np.isfinite(open_merit)
        score, size = float(scores[peak]), float(found.size[peak])
        rival = max(float(scores.max(initial=chance, where=elsewhere)), RIVAL_SHARE * score / 2)
        clues = Clues(
            score=math.log(score),
            lead=math.log(score / rival),
            prominence=min(math.log(score / chance), 4.0),
            likeness=min(math.log((float(found.likeness[peak]) + 1e-3) / chance_likeness), 2.0),
            agreement=math.log(float(found.weight[peak]) / (float(found.likeness[peak]) + 1e-3)),
            size=math.log(size),
            spread=math.log(float(found.spread[peak]) / TYPICAL_SPREAD + 0.1),
            zoom=min(abs(float(found.zoom[peak])), 1.0),
            map_size=math.log(max(candidates.searched, 20) / 200),
            support=float(support[peak]),
            support_lead=float(support[peak] - support.max(initial=0, where=elsewhere)),
            drop=max(float(recent[peak] - evidence[peak]), 0.0),
        )
        # Near things break a clique by their parallax, yet they tell best which frame is closest.
        closeness = merit + 3 * np.log(found.likeness + 1e-3) - np.abs(found.zoom)
        field.append(Contender(int(np.where(near, closeness, -np.inf).argmax()), clues))
        open_merit[~elsewhere] = -np.inf
    return Field(field, dict(zip(keyframes, evidence.tolist(), strict=True)), np.argsort(-merit))


def _typical(values: Array, chosen: Flags, least: float) -> float:
    """The upper median, leaving out the two greatest, which may be real look-alikes."""
    ranked = np.sort(values[chosen])[::-1][2:14]
    return max(float(ranked[len(ranked) // 2]), least) if len(ranked) else least
