"""The two-layer index, and the paper's equations 2, 3 and 5."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from core.scenes import first_walk, query_of, seeds, street_map
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from ppv_ros.recognition.index import Index, Segment, segment_bytes
from ppv_ros.recognition.search import FEWEST_PAIRS, Searcher
from ppv_ros.recognition.voting import (
    LEAST_LIKELIHOOD,
    LONGEST_LIST,
    RESIDUAL_LIKELIHOOD,
    UNMAPPED_LIKELIHOOD,
    keyframe_votes,
    place_votes,
    vote,
)
from ppv_ros.words import triplets
from ppv_ros.words.geometry import FAINTEST
from ppv_ros.words.model import default_model
from ppv_ros.words.triplets import COUNT_SHIFT, TAG_BITS, TAG_SHIFT, Pairs, key_count
from ppv_ros.words.vocabulary import ALTERNATIVES, RESIDUAL_BITS, WORDS, Words


def key_of(low, high, layout, model):
    return (high * (high + 1) // 2 + low) * len(model.geometry.alternatives) + layout


def posting(keyframe, tag=0, count=1, residuals=0):
    return (keyframe << TAG_BITS | tag) << TAG_SHIFT | (count - 1) << COUNT_SHIFT | residuals


def columns(entries):
    entries = sorted(entries)
    keys, postings = [key for key, _ in entries], [value for _, value in entries]
    return np.array(keys, np.uint32), np.array(postings, np.uint64)


def segment_of(entries, model):
    return Segment.of(*columns(entries), key_count(model))


def one_pair_votes(low, high, layout, segment, model, limit=1000, trust=(1, 1)):
    """The votes, by keyframe, of a pair whose visual words are beyond doubt."""
    words = np.repeat(np.array([[low], [high]], np.int32), ALTERNATIVES, axis=1)
    excess = np.full(words.shape, 10 * model.word_reach, np.float32)
    excess[:, 0] = 0
    pairs = Pairs(np.array([[0, 1]], np.int32), np.array([[layout, 0]], np.int32))
    query = Words(None, None, words, np.zeros_like(words), excess)
    votes = vote(pairs, query, np.array(trust, np.float32), [segment], limit, model)
    return dict(zip((votes.origins >> TAG_BITS).tolist(), votes.weights.tolist(), strict=True))


def smoothing_of(model):
    """[stored word, seen word], without the angles that are too faint to look up."""
    geometry = model.geometry
    size, angles = len(geometry.alternatives), geometry.divisions[0]
    angle = np.arange(size) // (size // angles)
    apart = np.abs(angle[:, None] - angle)
    return geometry.alternatives * (np.minimum(apart, angles - apart) <= geometry.angle_reach)


@pytest.fixture(scope="module", params=["fast", "sift"])
def model(request):
    """The shipped model, with a smoothing that is sure to cross buckets and whole turns."""
    shipped = default_model(request.param)
    reach = np.array([3, 1, 1, 1], np.float32)
    return replace(shipped, geometry=replace(shipped.geometry, reach=reach))


@given(seeds, st.sampled_from([0, 1, 50, 40_000]), st.sampled_from([1000, 1 << 20, 134_348_800]))
def test_a_segment_gives_back_its_keys(seed, count, keys_in_all):
    edges = [0, keys_in_all - 1, (keys_in_all - 1) & ~0xFFFF][:count]
    drawn = np.random.default_rng(seed).integers(keys_in_all, size=count)
    keys = np.sort(np.append(drawn, edges)).astype(np.uint32)
    segment = Segment.of(keys, keys.astype(np.uint64), keys_in_all)
    assert_array_equal(segment.keys(), keys)
    assert segment_bytes(len(keys), keys_in_all) == sum(part.nbytes for part in segment[1:])


def test_equation_3_by_hand(model):
    key = key_of(4, 9, 5, model)
    others = [(key_of(4, 10, 5, model), posting(3)), (key_of(3, 9, 5, model), posting(4))]
    segment = segment_of([(key, posting(0, count=3)), (key, posting(1)), *others], model)
    total = 4 + UNMAPPED_LIKELIHOOD
    assert one_pair_votes(4, 9, 5, segment, model) == pytest.approx({0: 3 / total, 1: 1 / total})
    distrusted = one_pair_votes(4, 9, 5, segment, model, trust=(1, 0.25))
    assert distrusted == pytest.approx({0: 1.5 / total, 1: 0.5 / total})
    # Keyframes that may not be searched take no share either.
    before_one = one_pair_votes(4, 9, 5, segment, model, limit=1)
    assert before_one == pytest.approx({0: 3 / (3 + UNMAPPED_LIKELIHOOD)})


def test_a_triplet_that_is_everywhere_is_not_read(model):
    def voters(count):
        segment = segment_of([(key_of(1, 2, 0, model), posting(k)) for k in range(count)], model)
        return len(one_pair_votes(1, 2, 0, segment, model))

    assert (voters(LONGEST_LIST), voters(LONGEST_LIST + 1)) == (LONGEST_LIST, 0)


@pytest.mark.parametrize("filler", [0, 300_000], ids=["wide buckets", "narrow buckets"])
def test_lookups_at_the_edges_of_buckets_and_of_a_turn(model, filler):
    smoothing, size = smoothing_of(model), len(model.geometry.alternatives)
    word_pairs = [(low, high) for high in range(40) for low in range(high + 1)]
    at_16_bits = (1 << 16) // size  # this pair's first key has 0 in all its low 16 bits
    chosen = [word_pairs[0], *word_pairs[at_16_bits - 1 : at_16_bits + 1], (WORDS - 1, WORDS - 1)]
    layouts = range(0, size, 3 if size > LONGEST_LIST else 1)
    entries = [(key_of(*pair, g, model), posting(g)) for pair in chosen for g in layouts]
    spare = np.linspace(key_of(0, 100, 0, model), key_of(0, WORDS - 1, 0, model), filler)
    segment = segment_of([*entries, *((key, 0) for key in spare.astype(int).tolist())], model)
    for pair in chosen:
        for layout in (0, 1, size // 8, size // 2, size - size // 8, size - 1):
            weights = {g: smoothing[g, layout] for g in layouts}
            total = sum(weights.values()) + UNMAPPED_LIKELIHOOD
            expected = {g: w / total for g, w in weights.items() if w > LEAST_LIKELIHOOD}
            assert expected
            found = one_pair_votes(*pair, layout, segment, model, limit=size)
            assert found == pytest.approx(expected, rel=1e-4)


def random_case(random, model, vocabulary=9, features=12):
    """A query and a map that draw on so few words that most of their triplets meet."""
    size = len(model.geometry.alternatives)
    words = np.array([random.permutation(vocabulary)[:ALTERNATIVES] for _ in range(features)])
    excess = np.sort(random.uniform(0, 0.5 * model.word_reach, words.shape))
    residuals = random.integers(64, size=words.shape, dtype=np.int32)
    query = Words(
        None, None, words.astype(np.int32), residuals, (excess - excess[:, :1]).astype(np.float32)
    )
    ends = np.array([random.permutation(features)[:2] for _ in range(40)], np.int32)
    pairs = Pairs(ends, random.integers(size, size=ends.shape, dtype=np.int32))
    entries = []
    for tag in range(500):
        keyframe, count, a, b = random.integers((0, 1, 0, 0), (30, 5, 64, 64)).tolist()
        low, high = sorted(random.integers(vocabulary, size=2).tolist())
        key = key_of(low, high, int(random.integers(size)), model)
        entries.append((key, posting(keyframe, tag, count, a << RESIDUAL_BITS | b)))
    return pairs, query, entries


def stored_form(entries, model):
    """The paper's index: each posting is filed under every alternative of its geometric word."""
    smoothing, expanded = smoothing_of(model), defaultdict(list)
    for key, value in entries:
        layout = key % len(smoothing)
        for other in np.flatnonzero(smoothing[layout]).tolist():
            expanded[key - layout + other].append((value, smoothing[layout, other]))
    return expanded


def alternative_triplets(ends, layouts, words, model):
    """Keys, residuals and Gaussian weights that fall to 1% at the words' reach."""
    weights = 0.01 ** (words.excess / model.word_reach)
    for i, j in np.ndindex(ALTERNATIVES, ALTERNATIVES):
        sides = [
            (int(words.words[end, rank]), int(words.residuals[end, rank]), layout)
            for end, rank, layout in zip(ends, (i, j), layouts, strict=True)
        ]
        (low, first, layout), (high, second, _) = sorted(sides, key=lambda side: side[0])
        weight = weights[ends[0], i] * weights[ends[1], j]
        if i + j < ALTERNATIVES and weight >= FAINTEST:
            yield key_of(low, high, layout, model), first << RESIDUAL_BITS | second, weight


def sums_by_origin(votes):
    return np.bincount(votes.origins, votes.weights, 30 << TAG_BITS)


@pytest.mark.parametrize("seed", range(4))
def test_smoothing_the_query_equals_smoothing_the_stored_triplets(model, seed):
    pairs, words, entries = random_case(np.random.default_rng(seed), model)
    stored, expected = stored_form(entries, model), np.zeros(30 << TAG_BITS)
    for ends, layouts in zip(*(column.tolist() for column in pairs), strict=True):
        met = []
        for key, residuals, strength in alternative_triplets(ends, layouts, words, model):
            for value, smoothed in stored[key]:
                differing = ((value ^ residuals) % (1 << COUNT_SHIFT)).bit_count()
                views = (value >> COUNT_SHIFT & 3) + 1
                weight = strength * smoothed * views * RESIDUAL_LIKELIHOOD[differing]
                met.append((value >> TAG_SHIFT, weight))
        total = UNMAPPED_LIKELIHOOD + sum(weight for _, weight in met)
        for origin, weight in met:
            expected[origin] += weight / total * (weight > LEAST_LIKELIHOOD)
    votes = vote(pairs, words, np.ones(12, np.float32), [segment_of(entries, model)], 30, model)
    assert np.count_nonzero(expected) > 50
    assert_allclose(sums_by_origin(votes), expected, atol=1e-5)


def test_an_index_that_grows_votes_as_one_that_is_built_whole(model):
    pairs, words, entries = random_case(np.random.default_rng(0), model)
    index, whole, most_segments = Index(key_count(model)), [segment_of(entries, model)], 0
    for keyframe in range(30):
        own = [entry for entry in entries if entry[1] >> triplets.KEYFRAME_SHIFT == keyframe]
        index.add(keyframe, *columns(own))
        limit = max(keyframe - keyframe % 2 * 3, 1)
        segments = index.segments(limit)
        most_segments = max(most_segments, len(segments))
        grown, built = (
            sums_by_origin(vote(pairs, words, np.ones(12, np.float32), parts, limit, model))
            for parts in (segments, whole)
        )
        assert_allclose(grown, built, atol=1e-5)
    assert built.any()
    assert 1 < most_segments <= 3


def test_a_landmark_pair_that_shows_a_triplet_again_gets_a_count():
    index, place_of = Index(1000), np.array([0, 0, 0, 0, 0, 0, 1], np.int32)
    for keyframe in range(7):
        entries = [(10, posting(keyframe, tag=1))]
        entries += [(20, posting(keyframe, tag=2))] if keyframe < 2 else []
        entries += [(20, posting(keyframe, tag=3))] if keyframe == 2 else []
        index.add(keyframe, *columns(entries))
    twin, segment = index.copy(), index.whole(place_of)
    assert segment.keys().tolist() == [10, 10, 20, 20]
    assert segment.postings.tolist() == [
        posting(0, tag=1, count=triplets.MAX_COUNT),
        posting(6, tag=1),
        posting(0, tag=2, count=2),
        posting(2, tag=3),
    ]
    assert len(twin.triplets()[0]) == 10


def greatest_votes(origins, weights, place_of):
    """The numerator of equation 2, for every place."""
    greatest, sums = defaultdict(float), np.zeros(place_of.max() + 1)
    for origin, weight in zip(origins.tolist(), weights.tolist(), strict=True):
        pair = place_of[origin >> TAG_BITS], origin % (1 << TAG_BITS)
        greatest[pair] = max(greatest[pair], weight)
    for (place, _), weight in greatest.items():
        sums[place] += weight
    return sums


@given(seeds, st.sampled_from([0, 1, 2, 64, 500]))
def test_a_landmark_pair_votes_once_with_its_greatest_weight(seed, hits):
    random = np.random.default_rng(seed)
    place_of, wanted = np.arange(12, dtype=np.int32) // 3, random.random(4) < 0.7
    keyframes, weights = random.integers(12, size=hits), random.random(hits, np.float32)
    origins = (keyframes << TAG_BITS | random.integers(20, size=hits) * 215).astype(np.uint32)
    expected = greatest_votes(origins, weights, place_of) * wanted
    assert_allclose(place_votes(origins, weights, place_of, wanted), expected, rtol=1e-4)
    assert_allclose(keyframe_votes(origins, weights, 12), np.bincount(keyframes, weights, 12), 1e-4)


def test_equation_2_divides_by_the_pairs_that_a_places_views_saw_on_average():
    places, query = street_map(), query_of(first_walk()[30].image)
    searcher, table, count = Searcher(places.atlas), places.atlas.keyframes, len(places)
    votes = searcher.vote(query, searcher.trust(query, count), count)
    eta = np.bincount(table["place"], table["pairs"]) / np.bincount(table["place"])
    expected = greatest_votes(*votes[:2], table["place"]) / np.maximum(eta, FEWEST_PAIRS)
    scores = searcher.place_scores(votes, np.arange(count))
    assert_allclose(scores, expected[table["place"]], rtol=1e-3)
    assert abs(places.keyframe(int(scores.argmax())).frame - 30) <= 4
