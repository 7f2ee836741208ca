"""What a robot is told as it drives, stops, is carried, or meets what was never mapped."""

import math
from dataclasses import replace

import numpy as np
import pytest
from core.scenes import (
    ELSEWHERE,
    MAPPED,
    SIZE,
    STEP,
    answers,
    assert_found,
    first_walk,
    map_of,
    recognised,
    return_walk,
    street_map,
    tally,
    walk,
)

from ppv_ros import Config, Frame, InputError, Localiser, LoopCloser, MapBuilder, Pose, State
from ppv_ros.demo.route import BEND_LENGTH, Route, View
from ppv_ros.mapping.edit import merged
from ppv_ros.recognition.match import Reason

both_modes = pytest.mark.parametrize("single_frame", [False, True], ids=["sequence", "single"])

DRIVES = {
    "forwards": np.arange(10, 50, 1.3),
    "backwards": np.arange(80, 40, -1.3),
    "faster": np.arange(5, 90, 4.5),
    "crawling": np.arange(30, 34, 0.15),
    "stopping": [*range(10, 20), *[20] * 12, *range(21, 30)],
    "to and fro": [*range(40, 56, 2), *range(56, 44, -2), *range(44, 70, 3)],
}


@pytest.mark.parametrize("positions", DRIVES.values(), ids=DRIVES)
def test_any_way_of_driving_is_followed(positions):
    assert_found(street_map(), return_walk(positions))


def test_at_dusk_a_sequence_does_no_worse_than_its_frames():
    frames = return_walk(np.arange(5, 90, 1.6), offset=0.8, yaw=0.1, dusk=True)
    alone, wrong = tally(frames, answers(street_map(), frames, single_frame=True))
    assert not wrong
    assert_found(street_map(), frames, max(alone, 0.7))


def test_a_recognised_answer_describes_its_keyframe():
    places = street_map()
    match = answers(places, return_walk([20, 21, 22]))[-1]
    mapped, keyframe = first_walk()[match.match_frame], places.keyframe(match.candidates[0])
    assert (match.state, match.reason, match.rivals) == (State.RECOGNISED, Reason.NONE, ())
    assert Config().threshold <= match.confidence <= 1
    assert abs(match.match_frame * STEP - 22) < 2.5
    assert (keyframe.frame, keyframe.place_id) == (mapped.index, match.place_id)
    assert (match.pose, match.match_stamp_ns) == (mapped.pose, mapped.stamp_ns)
    assert (match.match_recording, match.match_camera) == (0, "camera")
    assert len(set(match.candidates)) == len(match.candidates)


@both_modes
@pytest.mark.parametrize("dusk", [False, True], ids=["day", "dusk"])
def test_another_town_is_unknown_from_the_first_frame(single_frame, dusk):
    frames = return_walk(np.arange(0, 60, 1.5), ELSEWHERE, dusk=dusk)
    matches = answers(street_map(), frames, single_frame=single_frame)
    assert not recognised(matches)
    assert matches[0].state is State.UNKNOWN
    for match in matches:
        assert (match.place_id, match.label, match.pose) == (None, "", None)
        assert match.reason is not Reason.NONE
        assert match.match_frame is not None


@pytest.mark.parametrize("dusk", [False, True], ids=["day", "dusk"])
def test_driving_off_the_end_of_the_map_becomes_unknown(dusk):
    frames = return_walk(np.arange(MAPPED - 20, MAPPED + 35, 1.5), dusk=dusk)
    assert_found(street_map(), frames, 0.25)


def test_a_trail_that_has_left_the_map_does_not_come_back_to_its_last_keyframes():
    route = Route(seed=44)
    mapped = route.frames(np.arange(0, 120, 1.3), View(size=SIZE))
    later = View(size=SIZE, offset=0.8, yaw=0.1, dusk=True)
    assert_found(map_of(mapped), list(route.frames(np.arange(0, 140, 1.7), later)), 0.8)


def test_standing_still_is_one_piece_of_evidence():
    """So a doubtful view never becomes a certain one by being repeated."""
    for position in (10, 50, 150, 200):
        frames = return_walk([position] * 12, offset=1.8, yaw=0.35, dusk=True)
        alone = answers(street_map(), frames, single_frame=True)
        assert answers(street_map(), frames) == alone


@pytest.mark.parametrize(("before", "after"), [(10, 70), (70, 5), (30, 58)])
def test_a_carried_robot_drops_the_old_place_and_finds_the_new_one(before, after):
    frames = return_walk([*np.arange(10) * 1.3 + before, *np.arange(3) * 1.3 + after])
    matches = answers(street_map(), frames)
    assert tally(frames, matches)[1] == []
    assert {9, 12} <= set(recognised(matches))


@pytest.mark.parametrize("after", [130, 170, 200])
def test_a_robot_that_is_carried_off_the_map_is_lost_at_once(after):
    frames = return_walk([*np.arange(10) * 1.3 + 30, *np.arange(6) * 1.3 + after])
    assert max(recognised(answers(street_map(), frames))) == 9


@pytest.mark.parametrize("dusk", [False, True])
def test_a_robot_that_is_carried_to_a_bend_of_the_same_shape_is_lost_at_once(dusk):
    for taken in range(16, 70, 4):
        put = taken + 2 * BEND_LENGTH
        frames = return_walk([*np.arange(-5, 0) * 1.3 + taken, *np.arange(4) + put], dusk=dusk)
        assert max(recognised(answers(street_map(), frames))) == 4, taken


@pytest.mark.parametrize(("jump", "forgets"), [(0, False), (3600, True), (-3600, True)])
def test_a_jump_in_time_resets_the_sequence(jump, forgets):
    *earlier, last = return_walk(np.arange(30, 45, 1.5))
    last = replace(last, stamp_ns=last.stamp_ns + jump * 10**9)
    afresh = answers(street_map(), [last])[0]
    assert (answers(street_map(), [*earlier, last])[-1] == afresh) == forgets


def test_reset_forgets_everything():
    frames, localiser = return_walk(np.arange(30, 40, 1.5), roll=0.5), Localiser(street_map())
    first = [localiser.locate_frame(frame) for frame in frames]
    localiser.reset()
    assert [localiser.locate(frame.image, frame.stamp) for frame in frames] == first


def test_single_frame_answers_do_not_depend_on_earlier_frames():
    frames = return_walk(np.arange(70, 110, 2))
    forwards = answers(street_map(), frames, single_frame=True)
    assert forwards == answers(street_map(), frames[::-1], single_frame=True)[::-1]
    assert forwards[8] == answers(street_map(), [frames[8]])[0]


@pytest.fixture(scope="module")
def twins():
    """The street, then another that holds a copy of its frames 25 to 44, as frames 100 to 119."""
    other = walk(np.arange(0, 48, STEP), ELSEWHERE)
    twin = walk(np.arange(25, 45) * STEP, start=5000)
    images = [frame.image for frame in first_walk() + other[:20] + twin + other[20:]]
    return map_of([Frame(number, number * 10**8, image) for number, image in enumerate(images)])


@both_modes
def test_two_identical_corridors_are_ambiguous(twins, single_frame):
    frames = return_walk(np.arange(29, 41) * STEP)
    for number, match in enumerate(answers(twins, frames, single_frame=single_frame), 29):
        assert (match.state, match.reason) == (State.AMBIGUOUS, Reason.LOOK_ALIKE)
        assert match.place_id is None
        views = [twins.places[rival.place_id].keyframes[0] for rival in match.rivals]
        here, twin = sorted(twins.keyframe(view).frame for view in views)
        assert abs(here - number) <= 6
        assert abs(twin - 75 - number) <= 6
        assert match.confidence == match.rivals[0].confidence
        assert sum(rival.confidence for rival in match.rivals) <= 1 + 1e-9


@pytest.mark.parametrize("steps", [range(15, 55), range(55, 15, -1)], ids=["forwards", "backwards"])
def test_driving_through_a_corridor_never_names_its_twin(twins, steps):
    matches = answers(twins, return_walk(np.array(steps) * STEP))
    assert {3, 39} <= set(recognised(matches))
    assert all(abs(matches[n].match_frame - steps[n]) <= 5 for n in recognised(matches))


def test_a_map_merged_with_its_own_revisit_is_not_its_own_rival():
    both = merged(street_map(), map_of(return_walk(np.arange(20, 60, STEP), offset=-0.3)))
    assert_found(both, return_walk(np.arange(22, 58, 2)))


def test_a_covered_lens_is_unknown_and_recognition_resumes():
    frames = return_walk(np.arange(30, 42, 1.2))
    for frame in frames[4:7]:
        frame.image[:] = np.random.default_rng(frame.index).integers(5, 12, frame.image.shape)
    matches = answers(street_map(), frames)
    assert {(m.state, m.reason) for m in matches[4:7]} == {(State.UNKNOWN, Reason.TOO_FEW_FEATURES)}
    assert {3, 8, 9} <= set(recognised(matches))


BAD_ARRAYS = {
    "NumPy array": None,
    "uint8": np.zeros((99, 99), np.float32),
    "grey or BGR": np.zeros((3, 99, 99), np.uint8),
    "not of shape": np.zeros(99, np.uint8),
    "too small": np.zeros((0, 99), np.uint8),
    "over the limit": np.broadcast_to(np.uint8(0), (50_000, 50_000)),
}


@pytest.mark.parametrize("cause", BAD_ARRAYS)
def test_a_bad_array_is_refused_with_its_cause_and_disturbs_nothing(cause):
    bad, localiser, frames = BAD_ARRAYS[cause], Localiser(street_map()), return_walk([20, 22])
    localiser.locate_frame(frames[0])
    for take in (localiser.locate, LoopCloser().add, MapBuilder().add):
        with pytest.raises(InputError, match=cause):
            take(bad)
    for take in (localiser.locate_frame, LoopCloser().add_frame):
        match = take(Frame(0, 0, bad))
        assert (match.state, match.reason) == (State.UNKNOWN, Reason.BAD_IMAGE)
    assert localiser.locate_frame(frames[1]) == answers(street_map(), frames)[1]


@pytest.mark.parametrize("stamp", [math.nan, math.inf, 1.7e18])
def test_a_stamp_that_is_no_time_in_seconds_is_refused(stamp):
    with pytest.raises(InputError, match="in seconds"):
        Localiser(street_map()).locate(first_walk()[0].image, stamp)


@pytest.mark.parametrize("pose", [Pose((1, 2), (0, 0, 0, 1)), Pose((1, 2, 3), (0, 0, 1))])
def test_a_pose_of_the_wrong_form_is_refused(pose):
    for take in (LoopCloser().add, MapBuilder().add):
        with pytest.raises(InputError, match="a pose must have"):
            take(first_walk()[0].image, pose=pose)


def test_the_layout_of_an_array_does_not_matter_and_it_is_left_unchanged():
    grey = return_walk([20])[0].image
    frozen = np.frombuffer(grey.tobytes(), np.uint8).reshape(grey.shape)
    colour, strided = np.dstack([grey] * 4), grey.repeat(2, axis=1)[:, ::2]
    expected = Localiser(street_map()).locate(grey)
    for image in (frozen, colour, colour[..., :3], grey[..., None], strided, grey.copy("F")):
        assert Localiser(street_map()).locate(image) == expected
    assert (grey == frozen).all()


@pytest.mark.parametrize("shape", [(32, 32), (32, 5000), (5000, 32), (33, 47)])
def test_an_image_of_any_allowed_shape_is_answered(shape):
    blocks = np.random.default_rng(0).integers(256, size=np.add(shape, 7) // 8, dtype=np.uint8)
    image = blocks.repeat(8, axis=0).repeat(8, axis=1)[: shape[0], : shape[1]]
    assert Localiser(street_map()).locate(image).state is State.UNKNOWN
    assert LoopCloser().add(image).state is State.UNKNOWN
