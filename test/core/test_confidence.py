"""The confidence model, the belief that a trail carries, and fitting both."""

import numpy as np
import pytest
from core.scenes import STEP, query_of, return_walk, seeds, street_map
from hypothesis import given
from numpy.testing import assert_allclose

from ppv_ros.calibration.fitting import fit, outcomes
from ppv_ros.calibration.runs import NO_PARENT, Replay, Run, play
from ppv_ros.config import DEFAULT_THRESHOLD
from ppv_ros.evaluation.calibration import expected_calibration_error
from ppv_ros.recognition.belief import SELF_EVIDENT, Belief, Step, believe
from ppv_ros.recognition.confidence import Weights, default_weights, probabilities
from ppv_ros.recognition.recogniser import Recogniser
from ppv_ros.recognition.verdict import finding_bar
from ppv_ros.stopwatch import Stopwatch

SHIPPED = default_weights("fast")
FINDS = np.log(1 / (1 - finding_bar(DEFAULT_THRESHOLD)) - 1)  # log odds
DRIVING, LOST = Step(unbroken=1, likeness=3, lead=1), Belief()


def along(own_odds, step=DRIVING, belief=LOST):
    """One trail's log odds after views that have these by themselves."""
    for own in own_odds:
        belief = believe(np.array(own, float), np.array(step), np.array(belief), SHIPPED.trail)
    return float(belief[0])


def test_contenders_share_one_probability_with_being_nowhere():
    assert_allclose(probabilities(np.log([3.0, 1.0])), [0.6, 0.2])
    assert_allclose(probabilities(np.array([900.0, 900.0])), [0.5, 0.5])


@given(seeds)
def test_no_history_takes_anything_from_a_self_evident_view(seed):
    random = np.random.default_rng(seed)
    step = Step(random.random(), 4 * random.random(), random.integers(3), *random.uniform(0, 4, 3))
    own = SELF_EVIDENT + random.exponential()
    assert along([*random.normal(0, 6, 5), own], step) >= own


def test_a_few_middling_views_do_not_find_a_place_but_a_long_stretch_does():
    assert along([3] * 5) < FINDS < along([3] * 25)


def test_middling_views_never_find_a_place_while_their_trail_stands_still():
    assert along([3] * 200, DRIVING._replace(lag=1)) < FINDS


def test_a_sure_trail_outlasts_a_poor_view_unless_the_robot_may_have_been_carried():
    sure = Belief(odds=10, tally=60)
    assert along([-7], belief=sure) > 3
    assert along([-7], Step(fall=1.5), sure) < 0
    assert along([-8] * 12, DRIVING._replace(fall=0.7), sure) < 0


def test_a_fork_that_another_trail_leads_keeps_none_of_their_belief():
    sure, poor = Belief(odds=10, tally=200), DRIVING._replace(fall=1)
    assert along([-5], poor._replace(lead=-4), sure) < 0 < along([-5], poor, sure)


def test_a_robot_that_has_long_been_off_the_map_doubts_a_first_match():
    assert along([3], Step()) == pytest.approx(3)
    assert along([3], Step(lost=np.log1p(40))) < 1


def test_a_replay_gives_the_recognisers_own_confidences():
    frames = return_walk(np.r_[20:32, 32, 32, 60:66] * STEP, offset=1.2, yaw=0.2, dusk=True)
    queries, atlas = [query_of(frame.image) for frame in frames], street_map().atlas
    recogniser, all_right = Recogniser(atlas), np.ones((len(frames), len(atlas)))
    expected = [recogniser.recognise_query(q, len(atlas), Stopwatch()).confidence for q in queries]
    run = play("street", recogniser, queries, all_right, single_frame=False)
    assert (run.parents != NO_PARENT).sum() >= 10
    assert_allclose(outcomes([run, run], SHIPPED)[0], expected * 2, atol=1e-3)


def test_fitting_recovers_the_weights_that_made_the_runs():
    random, truth = (
        np.random.default_rng(0),
        Weights(np.array([-3.0, 3.0, -1.5, 0.0]), SHIPPED.trail),
    )

    def made(frames, *, single_frame):
        steps = random.uniform(0, (1, 3, 0, 2, 3, 3, 0), (frames, 3, 7)) * (not single_frame)
        parents = np.maximum(np.arange(-3, 3 * frames - 3).reshape(-1, 3), NO_PARENT)
        parents = np.full_like(parents, NO_PARENT) if single_frame else parents
        run = Run(
            "made", single_frame, random.standard_normal((frames, 3, 3)), steps, parents, parents
        )
        chances = probabilities(Replay([run]).odds(truth))
        drawn = (chances.cumsum(axis=1) < random.random((frames, 1))).sum(axis=1)
        return run._replace(right=(drawn[:, None] == np.arange(3)).astype(float))

    runs = [made(20, single_frame=single) for single in [True] * 300 + [False] * 200]
    view, trail = weights = fit(runs)
    # The fit discounts surprises, which steepens it, so the ratios are held more tightly.
    assert_allclose(view / view[1], truth.view / truth.view[1], atol=0.15)
    assert view[1] == pytest.approx(truth.view[1], rel=0.4)
    assert trail.fall == pytest.approx(truth.trail.fall, rel=0.5)
    assert expected_calibration_error(*outcomes(runs, weights)) < 0.05
