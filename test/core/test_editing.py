"""Budgets, extending and editing. Through all of them a place keeps its ID and its label."""

import re
from dataclasses import replace

import numpy as np
import pytest
from core.scenes import (
    ELSEWHERE,
    STEP,
    answers,
    assert_found,
    first_walk,
    map_of,
    recognised,
    return_walk,
    short_map,
    street_map,
    walk,
)

from ppv_ros import InputError, Map
from ppv_ros.limits import MAX_LABEL_LENGTH
from ppv_ros.mapping.edit import labelled, merged, shrunk, without_places


@pytest.fixture
def saved(tmp_path):
    """Pass a map through its file, and so through the loader's checks."""

    def through_file(places):
        places.save(tmp_path / "map.ppv")
        return Map.load(tmp_path / "map.ppv")

    return through_file


@pytest.fixture(scope="module")
def other_walk():
    return walk(np.arange(0, 24, 1.2), ELSEWHERE)


def smallest_budget(places):
    with pytest.raises(InputError, match="cannot be met") as caught:
        shrunk(places, 1000)
    return int(re.findall(r"\d+", str(caught.value))[-1])


def test_a_budget_is_a_hard_limit_that_is_nearly_all_used(saved):
    full = street_map()
    for budget in np.linspace(smallest_budget(full), saved(full).info()["bytes"] - 1, 5, dtype=int):
        smaller = saved(shrunk(full, int(budget)))
        assert 0.9 * budget < smaller.info()["bytes"] <= budget
        assert smaller.places.keys() == full.places.keys()


def test_a_refusal_names_the_smallest_budget_that_works(saved):
    smallest, frames = smallest_budget(short_map()), first_walk()[:18]
    with pytest.raises(InputError, match=f"smallest that can is {smallest}"):
        map_of(frames, budget=smallest - 1)
    least = saved(map_of(frames, budget=smallest))
    assert least.info()["bytes"] <= smallest
    assert abs(answers(least, [frames[9]])[0].match_frame - 9) <= 2


def test_a_map_shrunk_twice_to_60_per_cent_still_finds_the_street(saved):
    size = street_map().info()["bytes"]
    smaller = saved(shrunk(saved(shrunk(street_map(), size * 8 // 10)), size * 6 // 10))
    assert smaller.info()["bytes"] <= 0.6 * size
    assert_found(smaller, return_walk(np.arange(5, 85, 2.5)), 0.85)


def test_extending_keeps_every_id_and_label_and_leaves_the_old_map_alone(saved, other_walk):
    old = saved(labelled(short_map(), {1: "bakery"}))
    before = old.info()
    new = saved(map_of(other_walk, extend=old))
    assert old.info() == before
    assert {place: new.places[place] for place in old.places} == old.places
    assert len(new.places) > len(old.places)
    for number, frames in enumerate([first_walk()[2:16], other_walk[2:16]]):
        matches = answers(new, frames)
        assert len(recognised(matches)) >= 12
        assert {match.match_recording for match in matches} == {number}


@pytest.mark.parametrize("places", ["images", "folders"])
def test_extending_with_a_folder_that_has_grown_adds_only_its_new_images(places):
    shots = [replace(frame, label=f"{frame.index}.jpg") for frame in first_walk()[:60:10]]
    grown = map_of(shots, extend=map_of(shots[:4], places=places), places=places)
    assert len(grown) == 6
    assert [place.label for place in grown.places.values()] == [shot.label for shot in shots]


def test_the_id_of_a_removed_place_is_never_used_again(saved, other_walk):
    last = max(short_map().places)
    cut = saved(without_places(labelled(short_map(), {last: "gone"}), [last]))
    for grown in (map_of(other_walk[:4], extend=cut), merged(cut, map_of(other_walk[:4]))):
        assert min(grown.places.keys() - cut.places.keys()) == last + 1
        assert not any(place.label for place in grown.places.values())


@pytest.mark.parametrize(("frame_id", "names"), [("odom", 3), ("map", 1)])
def test_poses_of_two_recordings_share_a_frame_only_if_it_is_the_maps(frame_id, names):
    frames = [replace(f, pose=f.pose._replace(frame_id=frame_id)) for f in first_walk()]
    two = map_of(frames[30:32], extend=map_of(frames[:2]))
    three = merged(two, map_of(frames[60:62]))
    assert len({recording.pose_frame for recording in three.recordings}) == names


def test_merging_two_extended_maps_keeps_all_their_odometry_frames_apart():
    ours, theirs, third = (
        map_of(*([first_walk()[n]] for n in starts)) for starts in [(0, 20), (40, 60), (10, 30)]
    )
    for whole in (merged(ours, theirs), merged(map_of([first_walk()[0]]), theirs)):
        frames = [recording.pose_frame for recording in whole.recordings]
        assert len(set(frames)) == len(frames)
        again = [recording.pose_frame for recording in merged(third, whole).recordings]
        assert len(set(again)) == len(again)


def test_a_pose_in_another_frame_or_of_no_value_is_dropped():
    first, second, third = first_walk()[:9:3]
    second = replace(second, pose=second.pose._replace(frame_id="map"))
    third = replace(third, pose=third.pose._replace(position=(0.0, np.nan, 0.0)))
    places = map_of([first, second, third], places="images")
    assert [places.keyframe(number).pose for number in range(3)] == [first.pose, None, None]


def test_a_label_is_in_the_answer_of_the_new_map_alone():
    frames = first_walk()[6:9]
    place = answers(short_map(), frames)[-1].place_id
    assert answers(labelled(short_map(), {place: "bakery"}), frames)[-1].label == "bakery"
    assert answers(short_map(), frames)[-1].label == ""


def test_removed_places_are_forgotten_and_the_rest_are_still_found(saved):
    full = street_map()
    gone = {full.keyframe(k).place_id for k in range(len(full)) if full.keyframe(k).frame < 35}
    cut = saved(without_places(full, gone))
    assert cut.places.keys() == full.places.keys() - gone
    for place in cut.places.values():
        before = full.places[place.id]
        assert set(place.neighbours) == set(before.neighbours) - gone
        assert (place.pose, place.landmarks) == (before.pose, before.landmarks)
        assert (cut.thumbnail(place.keyframes[0]) == full.thumbnail(before.keyframes[0])).all()
    assert not recognised(answers(cut, first_walk()[:18]))
    assert_found(cut, return_walk(np.arange(50, 90, 2)))


def test_merged_maps_keep_their_places_and_link_only_what_both_have_seen(saved, other_walk):
    ours, offset = short_map(), short_map().atlas.next_place

    def links_across(both):
        return [n for place in ours.places for n in both.places[place].neighbours if n >= offset]

    both = saved(merged(ours, labelled(map_of(other_walk), {2: "bakery"})))
    assert both.places[offset + 2].label == "bakery"
    assert not links_across(both)
    assert_found(both, first_walk()[2:16], 0.8)
    assert_found(both, other_walk[2:16], 0.8)
    assert links_across(saved(merged(ours, map_of(return_walk(np.arange(8, 40, 1.2))))))


@pytest.mark.parametrize(
    "copy",
    [
        lambda old: old,
        lambda old: without_places(old, [0, 1]),
        lambda old: shrunk(old, smallest_budget(old)),
        lambda old: map_of(first_walk()[60:62], extend=old),
        lambda old: map_of(first_walk()[:6], places="images"),
    ],
    ids=["same", "cut", "shrunk", "extended", "mapped again"],
)
def test_maps_that_hold_the_same_frames_are_not_merged(copy):
    maps = short_map(), copy(short_map())
    for order in (maps, maps[::-1]):
        with pytest.raises(InputError, match="the same frames"):
            merged(*order)


def test_the_parts_of_a_map_and_a_second_pass_with_the_same_stamps_are_merged():
    whole = short_map()
    parts = without_places(whole, [0]), without_places(whole, whole.places.keys() - {0})
    assert len(merged(*parts)) == len(whole)
    again = [
        replace(frame, stamp_ns=first.stamp_ns)
        for frame, first in zip(walk([0, STEP], start=5.0), first_walk(), strict=False)
    ]
    assert len(merged(whole, map_of(again))) > len(whole)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda old: labelled(old, {999: "x"}), "no place 999"),
        (lambda old: labelled(old, {0: "x" * (MAX_LABEL_LENGTH + 1)}), "over the limit"),
        (lambda old: without_places(old, [0, -1]), "no place -1"),
        (lambda old: without_places(old, old.places), "every place"),
        (lambda old: merged(old, map_of(first_walk()[:1], features="sift")), "front ends differ"),
        (lambda old: map_of(first_walk()[:1], extend=old, features="sift"), "features=fast"),
    ],
)
def test_a_refused_edit_names_its_cause_and_changes_nothing(edit, cause):
    with pytest.raises(InputError, match=cause):
        edit(short_map())
    assert Map(short_map().atlas).places == short_map().places


def test_a_map_keeps_its_own_vocabulary_and_merges_with_no_other(saved):
    atlas = short_map().atlas.copy()
    vocabulary = replace(atlas.model.vocabulary, offset=atlas.model.vocabulary.offset + 0.25)
    atlas.model = replace(atlas.model, vocabulary=vocabulary)
    older = saved(Map(atlas))
    assert map_of(first_walk()[40:42], extend=older).atlas.model.same_as(atlas.model)
    with pytest.raises(InputError, match="vocabularies differ"):
        merged(short_map(), older)


def test_extending_without_thumbnails_leaves_out_the_old_ones_too(saved, other_walk):
    old = short_map()
    extended = saved(map_of(other_walk, extend=old, thumbnails=False))
    assert old.thumbnail(0) is not None
    assert all(extended.thumbnail(number) is None for number in range(len(extended)))
