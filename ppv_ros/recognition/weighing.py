"""Verified views -> a verdict, and the evidence that the sequence filter carries on."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ppv_ros.mapping.atlas import Atlas
from ppv_ros.recognition.confidence import best_first, confidences, default_weights
from ppv_ros.recognition.contenders import Field
from ppv_ros.recognition.query import Query
from ppv_ros.recognition.search import Candidates
from ppv_ros.recognition.sequence import NO_EVIDENCE, Evidence, History
from ppv_ros.recognition.verdict import Guess, Verdict
from ppv_ros.words.observations import unpack


class Attempt(NamedTuple):
    verdict: Verdict
    evidence: Evidence = NO_EVIDENCE
    roll: float = 0.0  # of the camera against the best guess
    gain: float = 0.0  # of the best guess


def weigh(query: Query, candidates: Candidates, atlas: Atlas, history: History) -> Attempt:
    nothing = Verdict(features=len(query.features.points), postings_read=candidates.postings_read)
    if not candidates.verified.size.any():
        return Attempt(nothing)
    field = Field(candidates, atlas.graph, history)
    contenders = field.contenders()
    shared, alone, beliefs = confidences(contenders, default_weights(atlas.model.features))
    order = best_first(shared).tolist()
    frames = [field.keyframes[contender.view] for contender in contenders]
    guesses = (Guess(frames[i], float(shared[i]), float(alone[i])) for i in order)
    winner, best = contenders[order[0]], frames[order[0]]
    features, rows = candidates.verified.matches(winner.view)
    by_merit = candidates.keyframes[np.argsort(-field.merits)].tolist()
    verdict = nothing._replace(
        guesses=tuple(guesses),
        grounds=tuple(zip(frames, contenders, beliefs, strict=True)),
        ranking=(best, *(keyframe for keyframe in by_merit if keyframe != best)),
        is_still_in_view=winner.is_still_in_view,
        points=query.features.points[features, :2],
        match_points=unpack(atlas.view(best).spots[rows])[:, :2],
    )
    gains = dict(zip(field.keyframes, field.gains.tolist(), strict=True))
    believed = {k: b for c, b in zip(contenders, beliefs, strict=True) for k in c.keyframes}
    evidence = Evidence(gains, believed, field.overlap, field.unbroken, verdict.confidence)
    return Attempt(
        verdict, evidence, float(candidates.verified.roll[winner.view]), winner.clues.gain
    )
