"""The figures of a replay. A ratio with nothing to count is None."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ppv_ros.evaluation.calibration import expected_calibration_error, reliability
from ppv_ros.evaluation.replay import RANKS, Answer, Shot
from ppv_ros.evaluation.truth import Truth, Verdict
from ppv_ros.recognition.match import State


class Outcome(NamedTuple):
    """An answer, and what the truth makes of it."""

    answer: Answer
    findable: bool | None = None  # None with no truth
    verdicts: tuple[Verdict, ...] = ()  # on its candidates, best first

    @property
    def verdict(self) -> Verdict | None:
        return self.verdicts[0] if self.verdicts else None

    @property
    def recognised(self) -> bool:
        return self.answer.match.state is State.RECOGNISED

    @property
    def mistaken(self) -> bool:
        return self.recognised and self.verdict is Verdict.WRONG

    @property
    def missed(self) -> bool:
        return bool(self.findable) and not self.recognised


class Curve(NamedTuple):
    """A point for each distinct confidence, as the threshold falls."""

    precision: NDArray[np.float64]
    recall: NDArray[np.float64]


def judged(
    answers: Sequence[Answer], keyframes: Sequence[Shot], truth: Truth | None
) -> list[Outcome]:
    if truth is None:
        return [Outcome(answer) for answer in answers]
    outcomes = []
    for answer in answers:
        findable = truth.findable(answer.shot)
        guesses = [keyframes[number] for number in answer.match.candidates]
        verdicts = [truth.judge(answer.shot, guess) for guess in guesses]
        if not findable:  # just past the map's end; to count it would lift recall over 1
            verdicts = [v if v is Verdict.WRONG else Verdict.UNDECIDED for v in verdicts]
        outcomes.append(Outcome(answer, findable, tuple(verdicts)))
    return outcomes


def decided(outcomes: Sequence[Outcome]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """The confidence of each best guess that is right or wrong, and whether it is right."""
    kept = [o for o in outcomes if o.verdict in (Verdict.RIGHT, Verdict.WRONG)]
    confidences = np.array([o.answer.match.confidence for o in kept], float)
    return confidences, np.array([o.verdict is Verdict.RIGHT for o in kept], bool)


def precision_recall(outcomes: Sequence[Outcome]) -> Curve:
    confidences, right = decided(outcomes)
    # No threshold separates equal confidences, so they enter the curve together.
    _, step = np.unique(-confidences, return_inverse=True)
    found = np.cumsum(np.bincount(step[right], minlength=len(set(step))))
    given = np.cumsum(np.bincount(step))
    return Curve(found / given, found / max(_findable(outcomes), 1))


def accuracy(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    findable = _findable(outcomes)
    guesses = Counter(o.verdict for o in outcomes)
    recognised = Counter(o.verdict for o in outcomes if o.recognised)
    right, wrong = recognised[Verdict.RIGHT], recognised[Verdict.WRONG]
    curve, (confidences, are_right) = precision_recall(outcomes), decided(outcomes)
    area = float(curve.precision @ np.diff(curve.recall, prepend=0))
    flawless = float(curve.recall[curve.precision == 1].max(initial=0))
    found_within = {k: sum(Verdict.RIGHT in o.verdicts[:k] for o in outcomes) for k in RANKS}
    return {
        **{f"recall_at_{k}": _ratio(found, findable) for k, found in found_within.items()},
        "average_precision": area if findable else None,
        "recall_at_100_precision": flawless if findable else None,
        "precision": _ratio(right, right + wrong),
        "recall": _ratio(right, findable),
        "expected_calibration_error": (
            expected_calibration_error(confidences, are_right) if len(confidences) else None
        ),
        "reliability": [one._asdict() for one in reliability(confidences, are_right)],
        "findable": findable,
        "best_guesses": {verdict.value: guesses[verdict] for verdict in Verdict},
        "recognised": {verdict.value: recognised[verdict] for verdict in Verdict},
    }


def coverage(answers: Sequence[Answer]) -> dict[str, Any]:
    states = Counter(answer.match.state for answer in answers)
    reasons = Counter(answer.match.reason.value for answer in answers if answer.match.reason.value)
    return {
        "frames": len(answers),
        "coverage": _ratio(states[State.RECOGNISED], len(answers)),
        "states": {state.value: states[state] for state in State},
        "reasons": dict(reasons.most_common()),
    }


def timing(answers: Sequence[Answer]) -> dict[str, dict[str, float]]:
    """Milliseconds a frame, by stage and in total."""
    stages = dict.fromkeys(stage for answer in answers for stage in answer.match.seconds)
    seconds = {stage: [a.match.seconds.get(stage, 0.0) for a in answers] for stage in stages}
    seconds["total"] = [answer.seconds for answer in answers]
    return {
        stage: {"mean": 1e3 * float(np.mean(each)), "p99": 1e3 * float(np.percentile(each, 99))}
        for stage, each in seconds.items()
    }


def _findable(outcomes: Sequence[Outcome]) -> int:
    return sum(bool(outcome.findable) for outcome in outcomes)


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
