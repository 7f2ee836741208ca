"""Feature pairs, and their geometric words."""

import math

import numpy as np
import pytest
from core.scenes import random_points, seeds
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from ppv_ros.words.geometry import MIN_DISTANCE, GeometricDictionary, neighbour_pairs, pair_geometry
from ppv_ros.words.observations import pack, unpack

DIVISIONS = (8, 4, 2, 5)


def sampled_geometry(random, count):
    angles, sizes = random.random((2, count)), random.lognormal(0, 1, (2, count))
    return np.vstack([angles, sizes]).astype(np.float32)


def turns_apart(a, b):
    return np.abs((a - b + 0.5) % 1 - 0.5)


def test_equation_1_by_hand():
    points = np.array([[10, 10, 2, 0], [10, 50, 4, math.pi / 4]], np.float32)
    geometry = pair_geometry(points, np.array([[0, 1]], np.int32))
    assert_allclose(geometry[:, 0, 0], [1 / 4, 1 / 8, 2, 20], atol=1e-6)
    assert_allclose(geometry[:, 0, 1], [5 / 8, 7 / 8, 0.5, 10], atol=1e-6)


@given(seeds, st.floats(-math.pi, math.pi), st.floats(0.25, 4))
def test_pair_geometry_is_invariant_to_roll_scale_and_shift(seed, roll, zoom):
    points = random_points(np.random.default_rng(seed), 30)
    moved = (points[:, 0] + 1j * points[:, 1]) * zoom * np.exp(1j * roll) + (70 - 20j)
    again = np.stack([moved.real, moved.imag, points[:, 2] * zoom, points[:, 3] + roll], axis=1)
    pairs = neighbour_pairs(points, 3, 2.0)
    before, after = pair_geometry(points, pairs), pair_geometry(again.astype(np.float32), pairs)
    assert turns_apart(before[:2], after[:2]).max() < 1e-4
    assert_allclose(before[2:], after[2:], rtol=1e-4)


@given(seeds, st.integers(0, 120), st.integers(1, 8), st.sampled_from([1.1, 2.0]))
def test_neighbour_pairs_are_those_of_a_full_search(seed, count, neighbours, ratio):
    points = random_points(np.random.default_rng(seed), count)
    points[:, :2] = points[:, :2].round()  # so that distances are exact, and ties are real
    expected = set()
    for u, (x, y, scale, _) in enumerate(points.tolist()):
        squared = (points[:, 0] - x) ** 2 + (points[:, 1] - y) ** 2
        allowed = np.abs(np.log(points[:, 2] / scale)) <= math.log(ratio)
        allowed &= squared > (MIN_DISTANCE * scale) ** 2
        nearest = [v for v in np.argsort(squared, kind="stable").tolist() if allowed[v]]
        expected |= {(min(u, v), max(u, v)) for v in nearest[:neighbours]}
    found = np.sort(neighbour_pairs(points, neighbours, ratio), axis=1).tolist()
    assert sorted(map(tuple, found)) == sorted(expected)


def test_percentile_divisions_make_all_words_equally_likely():
    random = np.random.default_rng(0)
    seen, fresh = sampled_geometry(random, 50_000), sampled_geometry(random, 320_000)
    counts = np.bincount(GeometricDictionary.fit(DIVISIONS, seen, seen).words(fresh))
    assert len(counts) == math.prod(DIVISIONS)
    assert_allclose(counts, counts.mean(), rtol=0.15)


@given(seeds)
def test_a_word_has_a_digit_for_each_geometry(seed):
    seen = sampled_geometry(np.random.default_rng(seed), 200)
    dictionary = GeometricDictionary.fit(DIVISIONS, seen, seen)
    digits = [np.searchsorted(*axis) for axis in zip(dictionary.boundaries, seen, strict=True)]
    assert_array_equal(dictionary.words(seen), np.ravel_multi_index(digits, DIVISIONS))


@pytest.mark.parametrize(("strays", "reach"), [(0.005, 1), (0.02, 3)])
def test_the_reach_covers_99_per_cent_of_re_observations(strays, reach):
    seen = sampled_geometry(np.random.default_rng(0), 10_000)
    again = seen.copy()
    again[0] = (seen[0] + np.where(np.arange(10_000) < strays * 10_000, 3, 1) / 8) % 1
    assert GeometricDictionary.fit(DIVISIONS, seen, again).reach.tolist() == [reach, 0, 0, 0]


def test_alternatives_are_a_joint_gaussian_that_wraps_only_in_angle():
    reach = np.array([2, 0, 0, 1], np.float32)
    table = GeometricDictionary(DIVISIONS, np.empty(0), reach).alternatives
    first = table[0].reshape(DIVISIONS)
    angle, distance = first[:, 0, 0, 0], first[0, 0, 0]
    assert_array_equal(table, table.T)
    assert angle[0] == 1
    assert_array_equal(angle[1:], angle[:0:-1])
    assert angle[2] == pytest.approx(angle[1] ** 4)
    assert angle[2] >= 0.01
    assert angle[3] == distance[2] == distance[-1] == 0
    assert first[1, 0, 0, 1] == pytest.approx(angle[1] * distance[1])


@given(seeds)
def test_a_packed_point_comes_back_within_half_a_step(seed):
    points = random_points(np.random.default_rng(seed), 50)
    points[:, 3] -= math.pi  # a rolled camera's angles may be negative
    back = unpack(pack(points))
    assert np.abs(back[:, :2] - points[:, :2]).max() <= 0.2501
    assert np.abs(np.log2(back[:, 2] / points[:, 2])).max() <= 0.1251
    assert turns_apart(back[:, 3] / math.tau, points[:, 3] / math.tau).max() <= 1 / 63.9
    assert_array_equal(pack(back), pack(points))
