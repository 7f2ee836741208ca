import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ppv_ros import Match, State
from ppv_ros.evaluation import metrics
from ppv_ros.evaluation.calibration import expected_calibration_error
from ppv_ros.evaluation.replay import Answer, Shot
from ppv_ros.evaluation.stretches import ADVICE, weak_stretches
from ppv_ros.evaluation.truth import IndexTruth
from ppv_ros.recognition.match import Reason

KEYFRAMES = [Shot(frame) for frame in range(100)]
TRUTH = IndexTruth(range(100), tolerance=1, wrong_beyond=10)


def answer(frame, confidence, *candidates):
    state = (State.RECOGNISED,) if confidence >= 0.9 else (State.UNKNOWN, Reason.NO_MATCH)
    match = Match(*state, confidence=confidence, candidates=candidates)
    return Answer(Shot(frame), frame, match, 0.01)


def judged(*answers):
    return metrics.judged(answers, KEYFRAMES, TRUTH)


def test_a_case_worked_out_by_hand():
    figures = metrics.accuracy(
        judged(
            answer(0, 0.99, 1),
            answer(1, 0.98, 6),  # too close to call
            answer(2, 0.95, 50, 2),
            answer(3, 0.5, 3),
            answer(4, 0.0),
            answer(100, 0.97, 99),  # past the map's end
        )
    )
    assert figures["findable"] == 5
    assert (figures["recall_at_1"], figures["recall_at_5"]) == (2 / 5, 3 / 5)
    assert figures["recall_at_100_precision"] == 1 / 5
    assert figures["average_precision"] == pytest.approx((1 + 2 / 3) / 5)
    assert (figures["precision"], figures["recall"]) == (1 / 2, 1 / 5)
    assert figures["recognised"] == {"right": 1, "wrong": 1, "undecided": 2}
    assert figures["expected_calibration_error"] == pytest.approx((2 * 0.47 + 0.5) / 3)


@given(st.lists(st.tuples(st.sampled_from([0.1, 0.5, 0.95, 1.0]), st.booleans()), min_size=1))
def test_full_precision_means_more_confident_than_every_wrong_guess(guesses):
    outcomes = judged(*(answer(0, c, 0 if right else 50) for c, right in guesses))
    bar = max((c for c, right in guesses if not right), default=-1)
    above = sum(c > bar for c, right in guesses if right)
    assert metrics.accuracy(outcomes)["recall_at_100_precision"] == above / len(guesses)


def test_ratios_with_nothing_to_count_are_none():
    figures = metrics.accuracy(judged(answer(200, 0.0)))
    for name in ("recall_at_1", "average_precision", "precision", "expected_calibration_error"):
        assert figures[name] is None


def test_calibration_error():
    assert expected_calibration_error([0.9] * 10, [True] * 9 + [False]) == pytest.approx(0)
    assert expected_calibration_error([1.0, 1.0], [True, False]) == 0.5
    assert math.isnan(expected_calibration_error([], []))


def test_stretches_bridge_short_gaps_ignore_blinks_and_name_their_cause():
    lost = {5, 6, 20, 21, 22, 25, 26, *range(100, 110)}
    outcomes = judged(*(answer(n, 0) if n in lost else answer(n, 1, n) for n in range(110)))

    def spans(closes_loops):
        found = (s.summary() for s in weak_stretches(outcomes, closes_loops=closes_loops))
        return [(s["first_frame"], s["last_frame"], s["cause"]) for s in found]

    assert spans(closes_loops=False) == [(20, 26, "no_match"), (100, 109, "unmapped")]
    assert spans(closes_loops=True) == [(20, 26, "no_match")]


def test_every_reason_has_its_advice():
    assert set(Reason) - set(ADVICE) == {Reason.NONE}
