"""Geometric cliques, the early stop, and landmarks as tracks."""

import math

import cv2
import networkx as nx
import numpy as np
import pytest
from core.scenes import (
    ELSEWHERE,
    SIZE,
    first_walk,
    map_of,
    query_of,
    return_walk,
    seeds,
    street_map,
)
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from numpy.testing import assert_array_equal

from ppv_ros import Frame
from ppv_ros.features.picture import original_pixels
from ppv_ros.recognition import cliques, verification
from ppv_ros.recognition.cliques import AGREED, MAX_MATCHES, SEEN_TOGETHER
from ppv_ros.recognition.matching import Probe
from ppv_ros.recognition.search import Searcher
from ppv_ros.stopwatch import Stopwatch
from ppv_ros.words.observations import Observations, unpack
from ppv_ros.words.vocabulary import BEAM, BRANCHES, Words


@njit
def find_clique(verdicts, weights, count, support):
    return cliques.find_clique(verdicts, weights, count, support)


def clique_of(compatible, weights, seen_together=True):
    count = len(weights)
    verdicts = np.zeros((MAX_MATCHES, MAX_MATCHES), np.uint8)
    verdicts[:count, :count] = (SEEN_TOGETHER + AGREED * compatible) * seen_together
    left = np.resize(weights, MAX_MATCHES).astype(np.int32)
    total = find_clique(verdicts, left, count, np.zeros(MAX_MATCHES, np.int32))
    members = np.flatnonzero(left[:count])
    assert total == weights[members].sum()
    return members


def random_graph(random, count, density):
    upper = np.triu(random.random((count, count)) < density, 1)
    return upper | upper.T | np.eye(count, dtype=bool)


@given(seeds, st.integers(1, MAX_MATCHES), st.floats(0, 1))
def test_what_is_left_is_always_a_clique(seed, count, density):
    random = np.random.default_rng(seed)
    compatible = random_graph(random, count, density)
    members = clique_of(compatible, random.integers(1, 4098, count))
    assert len(members)
    assert compatible[np.ix_(members, members)].all()


@given(seeds, st.integers(12, 30))
def test_a_planted_clique_is_the_one_that_an_exact_solver_finds(seed, planted):
    random = np.random.default_rng(seed)
    compatible, weights = random_graph(random, 70, 0.1), random.integers(500, 2000, 70)
    chosen = random.permutation(70)[:planted]
    compatible[np.ix_(chosen, chosen)] = True
    graph = nx.from_numpy_array(compatible & ~np.eye(70, dtype=bool))
    nx.set_node_attributes(graph, dict(enumerate(weights.tolist())), "weight")
    assert clique_of(compatible, weights).tolist() == sorted(nx.max_weight_clique(graph)[0])


def test_only_landmarks_that_were_seen_together_can_conflict():
    halves, weights = np.kron(np.eye(2), np.ones((3, 3))) > 0, np.array([9, 9, 9, 5, 5, 5])
    assert clique_of(halves, weights).tolist() == [0, 1, 2]
    assert clique_of(halves, weights, seen_together=halves).tolist() == [0, 1, 2, 3, 4, 5]


def scene(count=40):
    """Points, and words by which each matches itself alone."""
    random = np.random.default_rng(0)
    points = random.uniform((200, 200, 1, 0), (500, 500, 1, 0), (count, 4)).astype(np.float32)
    branches = ((np.arange(count)[:, None] + np.arange(BEAM)) % BRANCHES).astype(np.int32)
    signatures = random.integers(2**64, size=(count, 2), dtype=np.uint64)
    return points, Words(signatures, branches, None, None, None)


@pytest.mark.parametrize(("zoom", "roll"), [(1, 0), (1.5, 0.5), (0.7, -2.5)])
def test_the_clique_holds_the_matches_that_one_motion_explains(zoom, roll):
    points, words = scene()
    spots = (points[:, 0] + 1j * points[:, 1] - (350 + 350j)) * zoom * np.exp(1j * roll)
    spots[:8] = -spots[:8] * 3
    seen = np.stack([spots.real, spots.imag, np.full(40, zoom), np.full(40, roll)], axis=1)
    probe = Probe.of(seen.astype(np.float32), words)
    found = verification.compare(probe, Observations.of(points, np.zeros(40), words))
    features, rows = found.matches(0)
    assert features.tolist() == rows.tolist() == list(range(8, 40))
    assert found.likeness[0] == pytest.approx(40, rel=0.01)
    assert found.weight[0] == pytest.approx(32, rel=0.01)
    assert found.zoom[0] == pytest.approx(math.log(zoom), abs=0.01)
    assert found.roll[0] == pytest.approx(roll, abs=0.01)


@given(seeds, st.integers(0, MAX_MATCHES))
def test_outliers_are_dropped_wherever_they_are_listed(seed, count):
    points, words = scene(MAX_MATCHES)
    view = Observations.of(points, np.zeros(MAX_MATCHES), words)
    astray = np.random.default_rng(seed).permutation(count)[: count // 4]
    seen = points[:count].copy()
    seen[astray, :2] = seen[astray, :2] * 5 + 5000
    own = words._replace(signatures=words.signatures[:count], branches=words.branches[:count])
    features, _ = verification.compare(Probe.of(seen, own), view).matches(0)
    assert features.tolist() == np.delete(np.arange(count), astray).tolist()


def test_a_places_clique_joins_views_that_share_no_landmark():
    points, words = scene()
    stored = points.copy()
    stored[20:, 0] += 500  # within one view, the two halves would contradict each other
    probe, observations = Probe.of(points, words), Observations.of(stored, np.zeros(40), words)

    def place_weights(spans, places):
        views = np.arange(40, dtype=np.uint16), np.array(spans), np.array(places, np.int32)
        return verification.verify(probe, observations, *views).place_weight.round().tolist()

    assert place_weights([[0, 40]], [0]) == [20]
    assert place_weights([[0, 20], [20, 40]], [0, 1]) == [20, 20]
    assert place_weights([[0, 20], [20, 40]], [0, 0]) == [40, 40]


def test_the_early_stop_spares_work_and_never_changes_the_winner(monkeypatch):
    atlas, share = street_map().atlas, verification.RIVAL_SHARE
    frames = [*first_walk()[::10], *return_walk(range(3, 130, 9), dusk=True)]
    queries = [query_of(frame.image) for frame in frames]

    def verified():
        return [Searcher(atlas).search(q, len(atlas), (), Stopwatch()).verified for q in queries]

    stopped, spared = verified(), 0
    monkeypatch.setattr(verification, "RIVAL_SHARE", 0.0)
    for quick, full in zip(stopped, verified(), strict=True):
        skipped = quick.size < full.size
        spared += skipped.sum()
        assert quick.weight.argmax() == full.weight.argmax()
        assert quick.place_weight.argmax() == full.place_weight.argmax()
        assert_array_equal(quick.weight[~skipped], full.weight[~skipped])
        assert (full.place_weight[skipped] < share * full.weight.max()).all()
    assert spared


def place_of_views(*images):
    frames = [Frame(n, n, image, label="hall") for n, image in enumerate(images)]
    return map_of(frames, places="folders").atlas


def test_a_landmark_is_one_point_of_the_scene_in_every_view():
    image = first_walk()[20].image
    warp = np.array([[1.05, 0.02, -25], [-0.02, 1.05, 6]])
    atlas = place_of_views(image, cv2.warpAffine(image, warp, SIZE))
    _, *rows = np.intersect1d(atlas.landmarks(0), atlas.landmarks(1), return_indices=True)
    before, after = (
        original_pixels(unpack(atlas.view(v).spots[r])[:, :2], SIZE, atlas.model.front_end.pixels)
        for v, r in enumerate(rows)
    )
    errors = np.linalg.norm(before @ warp[:, :2].T + warp[:, 2] - after, axis=1)
    assert len(errors) > 100
    assert (errors < 6).mean() > 0.9
    for view in (0, 1):
        assert len(set(atlas.landmarks(view))) == len(atlas.landmarks(view))


def test_views_that_do_not_overlap_share_no_landmark():
    texture = np.random.default_rng(0).integers(256, size=(30, 40), dtype=np.uint8)
    atlas = place_of_views(return_walk([9], ELSEWHERE)[0].image, cv2.resize(texture, SIZE))
    assert len(atlas) == 2
    assert not set(atlas.landmarks(0)) & set(atlas.landmarks(1))
