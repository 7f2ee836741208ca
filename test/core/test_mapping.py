"""Which frames become keyframes, and how keyframes become places."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from core.scenes import (
    SAME_PLACE,
    STEP,
    answers,
    assert_found,
    first_walk,
    map_of,
    return_walk,
    street_map,
    walk,
)

from ppv_ros import Frame, InputError, MapBuilder
from ppv_ros.demo.route import Route
from ppv_ros.recognition.audit import look_alikes


def kept_frames(places):
    return [places.keyframe(number).frame for number in range(len(places))]


def widest_place(places):
    """The most metres between two views of one place."""
    return max(
        math.dist(places.keyframe(a).pose.position, places.keyframe(b).pose.position)
        for place in places.places.values()
        for a in place.keyframes
        for b in place.keyframes
    )


def test_a_route_is_a_chain_of_small_places_of_several_views():
    places = street_map()
    last = len(places.places) - 1
    assert last < 0.7 * len(places)
    assert widest_place(places) < SAME_PLACE
    for place in places.places.values():
        assert set(place.neighbours) == {place.id - 1, place.id + 1} - {-1, last + 1}
    info = places.info()
    assert sum(place.landmarks for place in places.places.values()) < info["observations"]
    assert info["masked_share"] < 0.05


def test_thirty_spots_of_fifteen_noisy_frames_give_about_thirty_keyframes():
    random = np.random.default_rng(0)

    def noisy(image):
        return cv2.add(image, random.integers(-9, 10, image.shape, np.int16), dtype=cv2.CV_8U)

    images = (noisy(spot.image) for spot in first_walk()[:60:2] for _ in range(15))
    frames = (Frame(number, number * 10**8, image) for number, image in enumerate(images))
    assert 25 <= len(map_of(frames)) <= 35


def test_30_hz_gives_about_the_map_that_3_hz_does():
    frames = walk(np.arange(0, 10, 1 / 30), rate=30)  # at a metre a second
    quick, slow = map_of(frames), map_of(frames[::10])
    assert len(slow) >= 3
    assert abs(len(quick) - len(slow)) <= 0.35 * len(slow)
    assert abs(len(quick.places) - len(slow.places)) <= 0.35 * len(slow.places) + 1


SPOILERS = {
    "out of focus": lambda image: cv2.GaussianBlur(image, (0, 0), 4),
    "shaken": lambda image: cv2.blur(image, (21, 1)),
    "black": np.zeros_like,
    "taped over": lambda image: np.random.default_rng(0).integers(8, 20, image.shape, np.uint8),
    "malformed": lambda image: None,
}


@pytest.mark.parametrize("spoil", SPOILERS.values(), ids=SPOILERS)
def test_spoilt_frames_add_nothing_and_mapping_resumes(spoil):
    spoilt = {6, 7, 8, 12}
    frames = [
        replace(frame, image=spoil(frame.image)) if frame.index in spoilt else frame
        for frame in first_walk()[:16]
    ]
    places = map_of(frames)
    assert not spoilt & set(kept_frames(places))
    assert max(kept_frames(places)) > 12
    assert places.recordings[0].frames == 16


def test_a_parked_robot_keeps_one_frame_and_masks_nothing_while_people_pass():
    frames = walk([30] * 30)
    for frame in frames[5:]:
        left = 14 * frame.index - 70
        frame.image[130:, left : left + 45] = first_walk()[0].image[60:230, 20:65]
    places = map_of(frames)
    assert kept_frames(places) == [0]
    assert places.info()["masked_share"] == 0


def test_a_recording_of_no_use_is_refused_with_the_cause():
    with pytest.raises(InputError, match=r"no frame .* blank"):
        map_of([Frame(0, 0, np.zeros((100, 100), np.uint8))])
    with pytest.raises(InputError, match=r"no frame .* unknown encoding"):
        map_of([Frame(0, 0, None, problem="unknown encoding")])
    with pytest.raises(InputError, match="no frame"):
        MapBuilder().build()


def test_folders_make_one_named_place_of_unordered_photos():
    spots = {"bakery": 5, "bank": 25, "chemist": 45, "school": 65}
    photos = [
        replace(first_walk()[middle + step], label=name)
        for step in (1, -1, 0)
        for name, middle in spots.items()
    ]
    places = map_of(photos, places="folders")
    found = [(p.label, len(p.keyframes), p.neighbours) for p in places.places.values()]
    assert found == [(name, 3, ()) for name in spots]
    queries = return_walk([middle * STEP for middle in spots.values()])
    assert [match.label for match in answers(places, queries, single_frame=True)] == list(spots)


def test_images_make_a_place_each_even_when_they_repeat():
    photos = [replace(first_walk()[n], label=f"{n}.png") for n in (0, 0, 30, 60)]
    places = map_of(photos, places="images")
    assert [place.label for place in places.places.values()] == [photo.label for photo in photos]
    assert answers(places, [first_walk()[30]])[0].label == "30.png"


def test_a_second_recording_merges_into_the_same_places():
    day, dusk = street_map(), return_walk(np.arange(20.5, 80, STEP), dusk=True)
    both = map_of(dusk, extend=day)
    shared = [place for place in day.places if both.places[place] != day.places[place]]
    assert len(both.places) <= 1.15 * len(day.places)
    assert len(shared) > 0.4 * len(day.places)
    assert widest_place(both) < 2 * SAME_PLACE
    assert_found(both, return_walk(np.arange(22, 78, 2), offset=-0.3, dusk=True))


@pytest.mark.parametrize("posed", [True, False], ids=["with poses", "without"])
def test_a_second_lap_adds_few_places_and_closes_the_ring(posed):
    circuit = Route(seed=13, length=120)
    frames = [
        frame if posed else replace(frame, pose=None)
        for frame in walk(np.arange(0, 240, 1.9), circuit)
    ]
    places = map_of(frames)
    opened = np.array([places.keyframe(p.keyframes[0]).frame for p in places.places.values()])
    assert (opened >= 64).sum() <= 1
    assert len(places.places[0].neighbours) >= 2


def test_a_twin_corridor_in_one_recording_keeps_places_of_its_own_and_is_reported():
    street = first_walk()
    images = [frame.image for frame in street[:55] + street[15:30] + street[60:]]
    places = map_of([Frame(number, number * 10**8, image) for number, image in enumerate(images)])
    frames = kept_frames(places)
    assert all(np.ptp([frames[k] for k in place.keyframes]) < 9 for place in places.places.values())
    first, second, _ = look_alikes(places)[0]
    starts = [frames[places.places[place].keyframes[0]] for place in (first, second)]
    assert abs(starts[1] - starts[0] - 40) <= 5
