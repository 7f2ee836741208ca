"""A verdict, in the user's terms."""

from __future__ import annotations

from ppv_ros.features.picture import Picture, original_pixels
from ppv_ros.mapping.atlas import Atlas
from ppv_ros.recognition.match import Match, Reason, Rival, State
from ppv_ros.recognition.query import FEWEST_FEATURES
from ppv_ros.recognition.verdict import Verdict
from ppv_ros.stopwatch import Stopwatch

PLAUSIBLE = 0.2  # under this, the best guess is no match at all
FITS = 0.5  # a place that would be this likely with no rival


def answer(
    verdict: Verdict,
    picture: Picture,
    atlas: Atlas,
    threshold: float,
    stopwatch: Stopwatch,
    *,
    objection: Reason = Reason.NONE,
) -> Match:
    """A verdict that meets an `objection` keeps its best guess, with no confidence in it."""
    if not verdict.guesses:
        reason = Reason.TOO_FEW_FEATURES if verdict.features < FEWEST_FEATURES else Reason.NO_MATCH
        return Match(
            State.UNKNOWN, reason, seconds=stopwatch.seconds, postings_read=verdict.postings_read
        )
    state, reason = _state(verdict, threshold)
    if objection is not Reason.NONE and reason is not Reason.NO_MATCH:
        state, reason = State.UNKNOWN, objection
    keyframe, pixels = atlas.keyframe(verdict.guesses[0].keyframe), atlas.model.front_end.pixels
    recognised = state is State.RECOGNISED
    rivals = (
        Rival(atlas.place_of(g.keyframe), g.confidence) for g in verdict.guesses if g.alone >= FITS
    )
    return Match(
        state,
        reason,
        place_id=keyframe.place_id if recognised else None,
        label=atlas.labels.get(keyframe.place_id, "") if recognised else "",
        confidence=verdict.guesses[0].confidence if objection is Reason.NONE else 0.0,
        pose=keyframe.pose if recognised else None,
        rivals=tuple(rivals) if state is State.AMBIGUOUS else (),
        match_recording=keyframe.recording,
        match_frame=keyframe.frame,
        match_stamp_ns=keyframe.stamp_ns,
        match_camera=atlas.recordings[keyframe.recording].camera,
        candidates=verdict.ranking,
        pixels=original_pixels(verdict.points, picture.size, pixels),
        match_pixels=original_pixels(verdict.match_points, keyframe.size, pixels),
        seconds=stopwatch.seconds,
        postings_read=verdict.postings_read,
    )


def _state(verdict: Verdict, threshold: float) -> tuple[State, Reason]:
    best = verdict.guesses[0]
    if verdict.recognises(threshold):
        return State.RECOGNISED, Reason.NONE
    if sum(guess.alone >= FITS for guess in verdict.guesses) > 1:
        return State.AMBIGUOUS, Reason.LOOK_ALIKE
    if best.confidence >= threshold:
        return State.UNKNOWN, Reason.UNCONFIRMED
    return State.UNKNOWN, Reason.LOW_CONFIDENCE if best.confidence >= PLAUSIBLE else Reason.NO_MATCH
