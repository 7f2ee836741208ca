"""Peaks, gradients, descriptors and bursts."""

import math

import cv2
import numpy as np
import pytest
from core.scenes import first_walk, map_of, random_points, seeds, unit_rows
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import connected_components
from scipy.stats import norm

from ppv_ros.features import bursts
from ppv_ros.features.bursts import BurstKernel, affinities, aggregate, find_bursts
from ppv_ros.features.features import Features
from ppv_ros.features.fixtures import EVERYWHERE
from ppv_ros.features.front_ends import FRONT_ENDS
from ppv_ros.features.gradients import ORIENTATIONS, pool_gradients
from ppv_ros.features.peaks import TILES, find_peaks
from ppv_ros.features.picture import Picture, original_pixels, working_size
from ppv_ros.words.geometry import MAX_FEATURES
from ppv_ros.words.practice import practice_image

CLASSIFIER = BurstKernel(midpoint=0.78, slope=35)


def blobs(centres, heights):
    y, x = np.mgrid[:160, :200]
    bumps = (np.exp(-((x - cx) ** 2 + (y - cy) ** 2) / 18) for cx, cy in centres)
    return sum(h * bump for h, bump in zip(heights, bumps, strict=True)).astype(np.float32)


def test_bright_and_dark_blobs_are_found_to_a_fraction_of_a_pixel():
    centres = [(20.3, 21.0), (120.5, 60.8), (170.0, 140.25)]
    peaks = find_peaks(blobs(centres, [100, -100, 60]), EVERYWHERE, 50)
    assert_allclose(peaks, centres, atol=0.1)


def test_an_edge_is_no_peak():
    edge = np.tile(100 * np.tanh(np.linspace(-30, 30, 200, dtype=np.float32)), (160, 1))
    assert not len(find_peaks(edge, EVERYWHERE, 50))


def test_strong_texture_in_one_corner_leaves_every_tile_its_share():
    texture = cv2.resize(practice_image(), (200, 160)).astype(np.float32)
    texture[:40, :50] *= 20
    tiles = find_peaks(texture, EVERYWHERE, 2 * TILES**2) // (200 / TILES, 160 / TILES)
    counts = np.bincount((tiles @ (1, TILES)).astype(int), minlength=TILES**2)
    assert counts.min() >= 1
    assert counts.max() <= 3


def test_a_mask_is_applied_before_the_quota():
    peaks = find_peaks(practice_image().astype(np.float32), np.array([[0, 1]], np.uint8), 64)
    assert len(peaks) == 64
    assert peaks[:, 0].min() >= 159.5


@pytest.mark.parametrize("direction", range(ORIENTATIONS))
def test_a_ramp_fills_one_orientation_by_the_root_of_its_slope(direction):
    y, x = np.mgrid[:30, :40]
    angle = direction * math.tau / ORIENTATIONS
    ramp = (x * math.cos(angle) + y * math.sin(angle)).astype(np.float32)
    gentle, steep = (pool_gradients(slope * ramp)[6, :, 9] for slope in (1, 9))
    assert_allclose(gentle / gentle.sum(), np.eye(ORIENTATIONS)[direction], atol=1e-4)
    assert steep[direction] == pytest.approx(3 * gentle[direction], rel=1e-3)


def test_pooling_is_a_blur_of_the_cells():
    soft = np.random.default_rng(0).uniform(0, 255, (31, 42)).astype(np.float32)
    across, down = (soft[1:-1, 2:] - soft[1:-1, :-2])[:28], (soft[2:, 1:-1] - soft[:-2, 1:-1])[:28]
    # A gradient is the sum of its parts along the nearest axis and the nearest diagonal.
    diagonal = math.sqrt(2) * np.minimum(abs(across), abs(down))
    root = np.sqrt(abs(abs(across) - abs(down)) + diagonal)
    rightwards = (np.maximum(across - abs(down), 0) / root).reshape(14, 2, 20, 2).sum(axis=(1, 3))
    blur = cv2.getGaussianKernel(5, 1.3)
    expected = cv2.sepFilter2D(rightwards, -1, blur, blur, borderType=cv2.BORDER_CONSTANT)
    pooled = pool_gradients(soft)[:, 0]
    assert_allclose(pooled / pooled.mean(), expected / expected.mean(), atol=0.01)


@pytest.mark.parametrize("front_end", FRONT_ENDS.values(), ids=FRONT_ENDS)
def test_a_front_end_keeps_what_the_back_end_relies_on(front_end):
    grey = Picture(first_walk()[5].image, front_end.pixels).grey
    describe = front_end.detect(grey, EVERYWHERE)
    points, descriptors, ranks = describe(0.0, 1.0)
    assert 300 < len(points) <= MAX_FEATURES
    assert (np.diff(points[:, 2]) >= 0).all()
    assert ((points[:, :2] > 0) & (points[:, :2] < grey.shape[::-1])).all()
    assert descriptors.shape == (len(points), front_end.descriptor_length)
    assert_allclose(np.linalg.norm(descriptors, axis=1), 1, atol=1e-3)
    assert set(map(tuple, describe(0.0, 0.5).points)) <= set(map(tuple, points[ranks < 0.5]))


def test_describing_at_a_roll_undoes_that_roll():
    image, detect = practice_image()[:, :240].copy(), FRONT_ENDS["fast"].detect
    level = detect(image, EVERYWHERE)(0.0, 1.0).descriptors
    turned = detect(cv2.rotate(image, cv2.ROTATE_90_CLOCKWISE), EVERYWHERE)
    right, wrong = (
        np.median(2 - 2 * (level @ turned(roll, 1.0).descriptors.T).max(axis=1))
        for roll in (math.pi / 2, -math.pi / 2)
    )
    assert right < wrong / 4


@pytest.mark.parametrize("size", [(640, 480), (160, 120), (1241, 376), (4000, 40)])
def test_working_positions_go_back_to_pixel_centres(size):
    corners = np.array([(0, 0), working_size(size, 100_000)], np.float32)
    assert_allclose(original_pixels(corners, size, 100_000), [(-0.5, -0.5), np.add(size, -0.5)])


def bursty_features(seed, count=60):
    random = np.random.default_rng(seed)
    kinds = random.standard_normal((6, 16))[random.integers(6, size=count)]
    descriptors = unit_rows(kinds + 0.4 * random.standard_normal((count, 16)))
    points = random_points(random, count) * np.float32([1, 1, 1, 0.2])
    return Features(points, descriptors, np.zeros(count, np.float32))


def posters_kernel(features):
    _, _, scales, angles = features.points.T.astype(float)
    similarity, kappa = features.descriptors @ features.descriptors.T, bursts.ANGLE_SHARPNESS
    k_u = 1 / (1 + np.exp(-CLASSIFIER.slope * (similarity - CLASSIFIER.midpoint)))
    k_s = np.exp(-bursts.SCALE_SHARPNESS * np.log(scales[:, None] / scales) ** 2)
    k_theta = np.exp(kappa * np.cos(angles[:, None] - angles)) - np.exp(-kappa)
    return np.triu(k_u * k_s * k_theta / (2 * np.sinh(kappa)), 1)


def test_the_descriptor_kernel_is_the_posterior_of_two_gaussians():
    fitted = BurstKernel.fit(np.array([0.7, 0.9]), np.array([0.1, 0.3]), prior=0.01)
    similarity = np.linspace(0.3, 0.9, 7)
    same, other = 0.01 * norm.pdf(similarity, 0.8, 0.1), 0.99 * norm.pdf(similarity, 0.2, 0.1)
    k_u = 1 / (1 + np.exp(fitted.slope * (fitted.midpoint - similarity)))
    assert_allclose(k_u, same / (same + other))


@given(seeds)
def test_bursts_are_the_connected_components_of_the_posters_kernel(seed):
    features = bursty_features(seed)
    kernel = posters_kernel(features)
    pairs, strengths = affinities(features, CLASSIFIER, 0.01)
    assert_allclose(strengths, kernel[tuple(pairs.T)], atol=1e-4)
    assert (strengths >= 0.01).sum() == (kernel >= 0.01).sum()
    count, expected = connected_components(kernel >= bursts.SAME_BURST, directed=False)
    assert count < 60
    assert_array_equal(find_bursts(features, CLASSIFIER, None), expected)


@pytest.mark.parametrize("share", [1, 0.75, 0.5])
def test_a_share_is_reached_by_the_strongest_affinities(share):
    features = bursty_features(0)
    kernel, found = posters_kernel(features), find_bursts(features, CLASSIFIER, share)
    floors = np.sort(kernel, axis=None)[:-200:-1]
    cuts = (connected_components(kernel > floor, directed=False) for floor in floors)
    assert_array_equal(found, next(labels for count, labels in cuts if count == share * 60))


def test_a_meta_descriptor_is_the_normalised_average():
    descriptors = np.array([[0, 1], [1, 0], [0.6, 0.8], [0, 1]], np.float32)
    merged = aggregate(descriptors, np.array([0, 1, 2, 1], np.int32))
    assert_allclose(merged, [[0, 1], [0.5**0.5, 0.5**0.5], [0.6, 0.8]], atol=1e-6)


@pytest.mark.parametrize("share", [1, 0.85, 0.5, 0.2])
def test_the_share_that_is_set_is_kept_and_reported(share):
    places = map_of(first_walk()[:12:4], places="images", burst_share=share)
    signatures = places.atlas.view(0).signatures
    assert places.info()["burst_share"] == pytest.approx(share, abs=0.01)
    assert len(np.unique(signatures, axis=0)) / len(signatures) == pytest.approx(share, abs=0.01)
