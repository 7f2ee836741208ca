"""Closing loops in a map that grows as the robot goes."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from core.scenes import (
    ELSEWHERE,
    assert_found,
    first_walk,
    recognised,
    return_walk,
    short_map,
    street_map,
    tally,
    walk,
)

from ppv_ros import Config, InputError, LoopCloser, Map, State
from ppv_ros.demo.route import Route
from ppv_ros.recognition.match import Reason

LAP = 60  # frames


def drive(frames, closer=None, **settings):
    """Play frames as one recording, whatever their own numbers and stamps."""
    closer = LoopCloser(Config(**settings)) if closer is None else closer
    return closer, [closer.add(frame.image, pose=frame.pose) for frame in frames]


def events(matches):
    return [number for number, match in enumerate(matches) if match.closes_loop]


def without_poses(frames):
    return [replace(frame, pose=None) for frame in frames]


@pytest.fixture(scope="module")
def laps():
    circuit, positions = Route(seed=13, length=120), np.arange(LAP) * 2.0
    return walk(positions, circuit) + return_walk(positions[:30] + 0.7, circuit)


@pytest.fixture(scope="module")
def driven(laps):
    return drive(laps)


def test_the_second_lap_closes_loops_and_the_first_does_not(laps, driven):
    _, matches = driven
    assert matches[0].state is State.UNKNOWN
    assert tally(laps, matches)[1] == []
    assert min(recognised(matches)) >= LAP - 3
    assert len(events(matches)) >= 24
    assert set(events(matches)) <= set(recognised(matches))


def test_the_end_of_a_lap_is_no_longer_recent_a_lap_later(laps):
    _, matches = drive(laps[:LAP] * 2)
    assert sum(match.state is State.RECOGNISED for match in matches[-10:]) >= 8


def test_a_snapshot_is_a_map_that_later_frames_leave_alone(laps, tmp_path):
    closer, _ = drive(laps[:20])
    closer.label(closer.current_place, "dock")
    snapshot, count, dock = closer.snapshot(), len(closer), closer.current_place
    snapshot.save(tmp_path / "before.ppv")
    drive(laps[20:30], closer)
    closer.label(0, "later")
    snapshot.save(tmp_path / "after.ppv")
    assert (tmp_path / "before.ppv").read_bytes() == (tmp_path / "after.ppv").read_bytes()
    loaded = Map.load(tmp_path / "after.ppv")
    assert len(loaded) == count < len(closer)
    assert loaded.places[dock].label == "dock"
    assert_found(loaded, laps[LAP + 2 : LAP + 16], 0.8)


def test_revisits_go_into_the_places_that_are_there(driven):
    places = driven[0].snapshot()
    opened = [places.keyframe(place.keyframes[0]).frame for place in places.places.values()]
    assert sum(frame >= LAP for frame in opened) <= 3


def test_parking_at_a_known_place_gives_one_event_and_nothing_more():
    closer, _ = drive(return_walk([16, 18, 20]), LoopCloser(extend=street_map()))
    count = len(closer)
    _, matches = drive(return_walk([20] * 20), closer)
    assert len(closer) == count
    assert len(recognised(matches)) == 20
    assert not events(matches)
    assert events(drive(return_walk([24, 26]), closer)[1])


def test_noise_makes_no_keyframe_of_a_robot_parked_just_short_of_one():
    before = first_walk()[14:15]
    for position in np.arange(17.4, 18.6, 0.1):
        closer, _ = drive(before + walk([position] * 16))
        assert closer.snapshot().keyframe(len(closer) - 1).frame <= 1, position


@pytest.mark.parametrize("exclude_recent", [None, 5])
def test_parking_at_a_new_place_closes_no_loop_with_itself(exclude_recent):
    closer, matches = drive(first_walk()[:15] + walk([20] * 25), exclude_recent=exclude_recent)
    assert closer.snapshot().keyframe(len(closer) - 1).frame == 15
    assert not [number for number in events(matches) if number > 15]


@pytest.mark.parametrize("step", [0.25, 1.2, 3])
def test_with_no_poses_and_no_count_the_road_just_driven_is_no_loop(step):
    _, matches = drive(without_poses(walk(np.arange(60) * step)))
    assert not recognised(matches)


def test_a_count_of_recent_frames_is_exact():
    street = without_poses(first_walk()[:60:5])
    frames = [*street, street[2]]  # frame 12 repeats frame 2
    assert drive(frames, exclude_recent=9)[1][-1].match_frame == 2
    assert drive(frames, exclude_recent=10)[1][-1].match_frame in (0, 1)
    assert drive(frames, exclude_recent=12)[1][-1].match_frame is None


def test_odometry_refutes_a_twin_that_the_images_cannot():
    street = first_walk()
    frames = street[:45] + [replace(street[45 + n], image=street[5 + n].image) for n in range(8)]
    assert events(drive(without_poses(frames))[1])
    _, matches = drive(frames)
    assert not recognised(matches)
    assert (matches[47].reason, matches[47].confidence) == (Reason.ODOMETRY_DISAGREES, 0)


def test_matches_are_in_the_pixels_of_both_original_images():
    (mapped,) = walk([30], size=(960, 720))
    warp = np.array([[0.62, 0.03, 15], [-0.03, 0.62, 25]])
    again = replace(mapped, image=cv2.warpAffine(mapped.image, warp, (640, 480)))
    frames = without_poses([mapped, *walk(range(0, 100, 8), ELSEWHERE), again])
    match = drive(frames, exclude_recent=3)[1][-1]
    assert (match.closes_loop, match.match_frame) == (True, 0)
    errors = match.match_pixels @ warp[:, :2].T + warp[:, 2] - match.pixels
    assert len(errors) > 50
    assert np.median(np.linalg.norm(errors, axis=1)) < 1.5
    assert np.abs(np.median(errors, axis=0)).max() < 0.4


def test_a_full_map_stops_growing_and_still_closes_loops(laps):
    closer, matches = drive(laps[:20] + without_poses(laps[LAP:][:8]), max_keyframes=16)
    assert closer.full
    assert len(closer) == 16
    assert events(matches)
    assert min(events(matches)) >= 20


def test_a_covered_lens_stores_nothing():
    closer = LoopCloser()
    assert closer.add(np.zeros((240, 320), np.uint8)).reason is Reason.TOO_FEW_FEATURES
    with pytest.raises(InputError, match="no keyframes"):
        closer.snapshot()


def test_time_going_back_keeps_the_map_and_starts_a_new_recording():
    closer = LoopCloser()
    for frame in first_walk()[:25]:
        closer.add_frame(frame)
    matches = [closer.add_frame(frame) for frame in walk(np.arange(16, 44, 2), start=5)]
    assert events(matches)[0] <= 2
    assert len({recording.pose_frame for recording in closer.snapshot().recordings}) == 2


def test_extending_closes_loops_with_the_old_map_and_leaves_it_alone():
    old, count = short_map(), len(short_map())
    closer, matches = drive(return_walk(np.arange(10, 40, 2)), LoopCloser(extend=old))
    assert matches[events(matches)[0]].match_recording == 0
    assert len(closer) > len(old) == count
