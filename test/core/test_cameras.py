"""Cameras that are rolled, that differ from the map's, or that see part of the robot."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from core.scenes import (
    ELSEWHERE,
    SIZE,
    answers,
    assert_found,
    first_walk,
    map_of,
    recognised,
    return_walk,
    street_map,
)

from ppv_ros import InputError, Localiser, LoopCloser, MapBuilder
from ppv_ros.words.practice import practice_image

ALONG = np.arange(20, 50, 1.5)


def altered(frames, change):
    return [replace(frame, image=change(frame.image.copy())) for frame in frames]


@pytest.mark.parametrize("degrees", [-45, -30, -12, 12, 30, 45])
def test_a_rolled_camera_is_recognised_from_the_start(degrees):
    assert_found(street_map(), return_walk(ALONG, roll=math.radians(degrees)), 0.85)


def test_a_camera_may_swing_from_one_roll_to_the_other():
    rolls = np.radians([40] * 5 + [-40] * 5 + [0] * 5 + [25] * 5)
    frames = [return_walk([at], roll=roll)[0] for at, roll in zip(ALONG, rolls, strict=True)]
    assert_found(street_map(), frames, 0.8)


def test_trying_other_rolls_finds_nothing_in_another_town():
    assert not recognised(answers(street_map(), return_walk(ALONG, ELSEWHERE, roll=0.6)))


@pytest.mark.parametrize("size", [(160, 120), (1280, 960), (640, 360), (480, 480)], ids=str)
def test_another_resolution_or_aspect_ratio(size):
    assert_found(street_map(), return_walk(ALONG, size=size), 0.85)


def test_a_narrower_or_a_wider_field_of_view():
    def narrow(frames):
        return altered(frames, lambda image: image[30:-30, 40:-40])

    assert_found(street_map(), narrow(return_walk(ALONG)), 0.85)
    assert_found(map_of(narrow(first_walk()[:50])), return_walk(ALONG), 0.85)


def with_body(image):
    image[200:] = cv2.resize(practice_image(), SIZE)[200:]
    return image


def with_overlay(image):
    for row, text in enumerate(["CAM 2 FRONT", "REC 1080p", "ROBOT 0417"], 1):
        cv2.putText(image, text, (10, 30 * row), cv2.FONT_HERSHEY_SIMPLEX, 0.9, 0, 6)
        cv2.putText(image, text, (10, 30 * row), cv2.FONT_HERSHEY_SIMPLEX, 0.9, 255, 2)
    return image


def with_border(image):
    return image * cv2.circle(np.zeros_like(image), (200, 150), 185, 1, cv2.FILLED)


def usable_pixels(places):
    return cv2.resize(places.atlas.usable, SIZE, interpolation=cv2.INTER_NEAREST)


@pytest.mark.parametrize(
    ("fixture", "covered"),
    [
        (with_body, np.s_[205:]),
        (with_overlay, np.s_[15:85, 15:150]),
        (with_border, np.s_[130:170, 13:18]),
    ],
    ids=["body", "overlay", "fisheye border"],
)
def test_what_is_fixed_to_the_camera_is_masked_with_no_help(fixture, covered):
    places = map_of(altered(first_walk()[:50], fixture))
    assert usable_pixels(places)[covered].mean() < 0.1
    assert usable_pixels(places)[110:180, 60:340].mean() > 0.9
    assert_found(places, altered(return_walk(ALONG), fixture), 0.85)
    assert not recognised(answers(places, altered(return_walk(ALONG, ELSEWHERE), fixture)))


@pytest.mark.parametrize("mapped", [4, 8])
def test_a_body_is_no_place_even_in_a_map_too_short_to_mask_it(mapped):
    places = map_of(altered(first_walk()[:mapped], with_body))
    assert not recognised(answers(places, altered(return_walk(ALONG, ELSEWHERE), with_body)))


def test_a_body_closes_no_loop_and_is_masked_in_a_live_map():
    closer = LoopCloser()
    matches = [closer.add_frame(frame) for frame in altered(first_walk()[:45], with_body)]
    assert not recognised(matches)
    assert usable_pixels(closer.snapshot())[205:].mean() < 0.1


def test_a_users_mask_of_any_size_hides_its_part_from_the_map_and_from_queries():
    mask, frames = np.array([[0, 255]], np.uint8), return_walk(ALONG[:4])
    places = map_of(first_walk()[10:30], mask=mask)
    assert places.info()["masked_share"] == pytest.approx(0.5, abs=0.05)
    assert answers(places, frames)[-1].match_pixels[:, 0].min() > SIZE[0] / 2 - 5
    assert answers(street_map(), frames, mask=mask)[-1].pixels[:, 0].min() > SIZE[0] / 2 - 5
    assert answers(street_map(), frames)[-1].pixels[:, 0].min() < SIZE[0] / 2 - 5


@pytest.mark.parametrize("mask", [np.zeros((9, 9), np.uint8), np.ones((9, 9, 3)), "mask.png"])
def test_a_mask_of_no_use_is_refused_at_once(mask):
    for make in (MapBuilder, LoopCloser, lambda mask: Localiser(street_map(), mask=mask)):
        with pytest.raises(InputError, match="mask"):
            make(mask=mask)


def test_oriented_sift_loses_nothing_on_its_side_or_upside_down():
    places, frames = map_of(first_walk()[:40:2], features="sift"), return_walk(range(3, 45, 7))
    assert places.info()["features"] == "sift"
    level = answers(places, frames, single_frame=True)
    assert len(recognised(level)) >= len(frames) / 2
    for turns in (1, 2):
        turned = [replace(frame, image=np.rot90(frame.image, turns)) for frame in frames]
        matches = answers(places, turned, single_frame=True)
        for frame, match, upright in zip(frames, matches, level, strict=True):
            mapped = first_walk()[match.match_frame]
            assert math.dist(frame.pose.position, mapped.pose.position) < 2.5
            assert match.confidence >= upright.confidence - 0.03
