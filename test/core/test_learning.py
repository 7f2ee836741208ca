"""Triplet selection's measure, training a model, and fitting the confidence."""

import numpy as np
import pytest
from core.scenes import first_walk, seeds
from hypothesis import given
from numpy.testing import assert_allclose
from scipy.special import entr

from ppv_ros.calibration.drills import Sample
from ppv_ros.calibration.fitting import fit, outcomes
from ppv_ros.evaluation.calibration import expected_calibration_error
from ppv_ros.features.front_ends import FRONT_ENDS
from ppv_ros.mapping.selection import information
from ppv_ros.recognition.confidence import log_odds, probabilities
from ppv_ros.words.model import Model
from ppv_ros.words.training.sightings import collect
from ppv_ros.words.training.train import train


def conditional_entropy(present):
    """Equation 6, from p(T=1|s) of every place."""
    joint = np.array([present, 1 - present]) / len(present)
    return entr(joint).sum() - entr(joint.sum(axis=1)).sum()


@given(seeds)
def test_a_triplets_postings_share_out_what_equation_6_gives_it(seed):
    random = np.random.default_rng(seed)
    table = random.uniform(0.05, 0.95, (15, 8)) * (random.random((15, 8)) < 0.4)
    triplets, places = np.nonzero(table)
    shares = information(triplets * 1000, table[triplets, places], 8)
    expected = [np.log(8) - conditional_entropy(row) for row in table]
    assert_allclose(np.bincount(triplets, shares, 15), expected, atol=1e-9)


def test_stable_and_unique_triplets_say_most():
    triplets, present = np.array([0, 1, 2, 2, 2, 2]), np.array([0.9, 0.2, 0.9, 0.9, 0.9, 0.9])
    stable, fleeting, everywhere = information(triplets, present, 4)[:3]
    assert stable > fleeting > everywhere
    assert everywhere == pytest.approx(0, abs=1e-9)


def test_a_short_training_gives_a_model_that_knows_a_point_again():
    photos = [frame.image for frame in first_walk()]
    model = Model.from_arrays("fast", train(photos[:60:2], "fast", steps=60).arrays())
    unseen = collect(photos[70::2], FRONT_ENDS["fast"], np.random.default_rng(1))
    seen, again = map(model.vocabulary.embed, unseen.descriptors)
    assert ((seen @ again.T).argmax(axis=1) == np.arange(len(seen))).mean() > 0.4
    earlier, later = (model.vocabulary.encode(e).words for e in (seen, again))
    assert (later == earlier[:, :1]).any(axis=1).mean() > 0.1  # 0.003 by chance
    assert 0 < model.bursts.midpoint < 1.5


def test_contenders_share_one_probability_with_being_nowhere():
    assert_allclose(probabilities(np.log([3.0, 1.0])), [0.6, 0.2])
    assert_allclose(probabilities(np.array([900.0, 900.0])), [0.5, 0.5])


def test_fitting_recovers_the_weights_that_made_the_samples():
    random, truth = np.random.default_rng(0), np.array([-3.0, 3.0, -1.5, 0.0])
    clues = random.standard_normal((6000, 3, 3))
    chances = probabilities(log_odds(clues, truth))
    drawn = (chances.cumsum(axis=1) < random.random((6000, 1))).sum(axis=1)
    right = (drawn[:, None] == np.arange(3)).astype(float)
    samples = [Sample("made", *sample) for sample in zip(clues, right, strict=True)]
    weights = fit(samples)
    # The fit discounts surprises, which steepens it, so the ratios are held more tightly.
    assert_allclose(weights / weights[1], truth / truth[1], atol=0.15)
    assert weights[1] == pytest.approx(truth[1], rel=0.4)
    assert expected_calibration_error(*outcomes(samples, weights)) < 0.05
