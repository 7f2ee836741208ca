"""Triplet selection's measure, and training a model."""

import numpy as np
import pytest
from core.scenes import first_walk, seeds
from hypothesis import given
from numpy.testing import assert_allclose
from scipy.special import entr

from ppv_ros.features.front_ends import FRONT_ENDS
from ppv_ros.mapping.selection import information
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
