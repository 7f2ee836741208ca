"""The parts of a route that need mapping again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ppv_ros.evaluation.metrics import Outcome
from ppv_ros.recognition.match import Reason

SHORTEST = 5  # failed frames; fewer are a blink, which the next frame makes good
LONGEST_GAP = 2  # good frames that do not end a stretch

UNMAPPED, MISTAKEN = "unmapped", "mistaken"
ADVICE = {
    UNMAPPED: "Never mapped. Record it, and add it with ppv map --extend.",
    MISTAKEN: "Taken for another place. Map both places again, from more viewpoints.",
    Reason.BAD_IMAGE: "The images could not be read. Check the recording.",
    Reason.TOO_FEW_FEATURES: "Too little to see. Check the lens, the light and the exposure.",
    Reason.NO_MATCH: "Nothing in the map looks like this. Map it, in these conditions.",
    Reason.LOW_CONFIDENCE: "Only faintly like the map. Map it again, in these conditions.",
    Reason.UNCONFIRMED: "Likely, but never sure. Map it again, in these conditions.",
    Reason.LOOK_ALIKE: "Several places fit. Map more of what tells them apart.",
    Reason.TOO_RECENT: "Matched only where the robot has just been. Drive a longer loop.",
    Reason.ODOMETRY_DISAGREES: "The odometry contradicts the match. Check it for jumps.",
}


class Stretch(NamedTuple):
    failures: list[Outcome]
    cause: str  # a key of ADVICE

    def summary(self) -> dict[str, object]:
        first, last = self.failures[0].answer, self.failures[-1].answer
        return {
            "first_frame": first.shot.frame,
            "last_frame": last.shot.frame,
            "first_stamp": first.stamp,
            "last_stamp": last.stamp,
            "cause": self.cause,
            "advice": ADVICE[self.cause],
        }


def weak_stretches(outcomes: Sequence[Outcome], *, closes_loops: bool) -> list[Stretch]:
    """Runs of frames that were not recognised, or wrongly, in the order of the route."""
    runs: list[list[int]] = []
    for position, outcome in enumerate(outcomes):
        # A loop closer is mapping as it goes, so new ground is no failure.
        unrecognised = outcome.missed if closes_loops else not outcome.recognised
        if unrecognised or outcome.mistaken:
            if not runs or position - runs[-1][-1] > LONGEST_GAP + 1:
                runs.append([])
            runs[-1].append(position)
    failures = ([outcomes[position] for position in run] for run in runs if len(run) >= SHORTEST)
    return [Stretch(run, Counter(map(_cause, run)).most_common(1)[0][0]) for run in failures]


def _cause(outcome: Outcome) -> str:
    if outcome.mistaken:
        return MISTAKEN
    return UNMAPPED if outcome.findable is False else outcome.answer.match.reason.value
