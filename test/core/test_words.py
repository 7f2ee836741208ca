"""Visual words, and the keys of word triplets."""

import numpy as np
import pytest
from core.scenes import first_walk, query_of, seeds, unit_rows
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal

from ppv_ros.limits import MAX_KEYFRAMES
from ppv_ros.words import triplets
from ppv_ros.words.model import default_model
from ppv_ros.words.triplets import Pairs, pair_tags, view_triplets
from ppv_ros.words.vocabulary import (
    ALTERNATIVES,
    BEAM,
    DIMENSIONS,
    LEAVES,
    RESIDUAL_BITS,
    WORD_BEAM,
    WORDS,
)

both_front_ends = pytest.mark.parametrize("features", ["fast", "sift"])


def squared_distances(vectors, centres):
    return ((vectors[:, None].astype(float) - centres) ** 2).sum(axis=2)


def test_embedding_projects_centres_and_normalises():
    vocabulary = default_model("fast").vocabulary
    descriptors = unit_rows(np.random.default_rng(0).random((9, len(vocabulary.projection))))
    expected = unit_rows(descriptors @ vocabulary.projection - vocabulary.offset)
    assert_allclose(vocabulary.embed(descriptors), expected, atol=1e-5)


@both_front_ends
@given(seed=seeds)
def test_words_are_the_nearest_leaves_of_the_nearest_branches(features, seed):
    vocabulary = default_model(features).vocabulary
    embedded = unit_rows(np.random.default_rng(seed).standard_normal((8, DIMENSIONS)))
    words = vocabulary.encode(embedded)

    to_branches = squared_distances(embedded, vocabulary.branches)
    chosen = np.take_along_axis(to_branches, words.branches, axis=1)
    assert_allclose(chosen, np.sort(to_branches)[:, :BEAM], atol=2e-5)

    beam = words.branches[:, None, :WORD_BEAM]
    searched = (np.arange(WORDS)[:, None] // LEAVES == beam).any(axis=2)
    to_words = np.where(searched, squared_distances(embedded, vocabulary.centres), np.inf)
    nearest = np.sort(to_words)[:, :ALTERNATIVES]
    assert_allclose(np.take_along_axis(to_words, words.words, axis=1), nearest, atol=2e-5)
    assert_allclose(words.excess, nearest - nearest[:, :1], atol=2e-5)

    sides = (embedded[:, None] > vocabulary.centres[words.words])[..., :RESIDUAL_BITS]
    assert_array_equal(words.residuals, sides @ (1 << np.arange(RESIDUAL_BITS)))
    products = embedded @ vocabulary.planes
    clear = np.abs(products) > 1e-5
    bits = np.unpackbits(words.signatures.view(np.uint8), axis=1)
    assert_array_equal(bits[clear], products[clear] > 0)


@both_front_ends
def test_every_triplet_has_a_key_of_its_own(features):
    model = default_model(features)
    size, triplet = len(model.geometry.alternatives), triplets.triplet.py_func
    word_pairs = ((low, high) for high in range(WORDS) for low in range(high + 1))
    keys = [triplet((low, 0, size - 1), (high, 0, 0), size)[0] for low, high in word_pairs]
    assert keys == list(range(size - 1, triplets.key_count(model), size))
    assert triplets.key_count(model) < 2**32
    assert size & (size - 1) == 0, "voting takes the geometric word from a key's low bits"


def test_a_triplet_is_read_from_its_lower_word():
    low, high = (2, 0b101, 7), (3, 0b11, 9)
    expected = (6 + 2) * 256 + 7, 0b101 << RESIDUAL_BITS | 0b11
    assert triplets.triplet.py_func(low, high, 256) == expected
    assert triplets.triplet.py_func(high, low, 256) == expected


@both_front_ends
def test_a_view_stores_the_same_triplets_whichever_end_of_a_pair_comes_first(features):
    query = query_of(first_walk()[0].image, features)
    pairs = Pairs.of(query.features.points, 3, query.model)
    own_words = query.words.words[pairs.features, 0]
    pairs = Pairs(*(column[own_words[:, 0] != own_words[:, 1]] for column in pairs))
    swapped = Pairs(*(column[:, ::-1].copy() for column in pairs))
    landmarks = np.arange(len(query.features.points))
    keys, postings = view_triplets(pairs, query.words, landmarks, 77, query.model)
    again = view_triplets(swapped, query.words, landmarks, 77, query.model)
    assert len(keys) > 500
    assert_array_equal(keys, again[0])
    assert_array_equal(postings, again[1])
    assert set(triplets.keyframes_of(postings)) == {77}
    assert set(triplets.counts_of(postings)) == {1}
    assert set(triplets.tags_of(postings)) <= set(pair_tags(pairs.features))


@given(seeds)
def test_the_fields_of_a_posting_leave_each_other_alone(seed):
    random = np.random.default_rng(seed)
    postings = random.integers(2**64, size=20, dtype=np.uint64)
    keyframes = np.append(random.integers(MAX_KEYFRAMES, size=19), MAX_KEYFRAMES - 1)
    counts = random.integers(1, 9, size=20)
    changed = triplets.with_counts(triplets.with_keyframes(postings, keyframes), counts)
    assert_array_equal(triplets.keyframes_of(changed), keyframes)
    assert_array_equal(triplets.counts_of(changed), np.minimum(counts, triplets.MAX_COUNT))
    assert_array_equal(triplets.tags_of(changed), triplets.tags_of(postings))
    assert not ((changed ^ postings) % np.uint64(1 << triplets.COUNT_SHIFT)).any()


def test_tags_spread_evenly_over_a_places_pairs():
    counts = np.bincount(pair_tags(np.transpose(np.triu_indices(600, 1))))
    assert len(counts) == 1 << triplets.TAG_BITS
    assert counts.max() < 2 * counts.mean()
