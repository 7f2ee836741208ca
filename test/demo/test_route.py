import math

import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from ppv_ros import InputError
from ppv_ros.demo.record import write_bag
from ppv_ros.demo.route import Route, View

SMALL = View(size=(160, 120))


def likeness(one, other):
    return np.corrcoef(one.ravel(), other.ravel())[0, 1]


def test_the_seed_alone_decides_the_pictures():
    wandered = Route(3)
    wandered.render(100, SMALL)
    assert np.array_equal(wandered.render(17.3, SMALL), Route(3).render(17.3, SMALL))
    assert likeness(wandered.render(17.3, SMALL), Route(4).render(17.3, SMALL)) < 0.8


@pytest.mark.parametrize("length", [240, 1000, 50_000])
def test_the_circuit_closes(length):
    route = Route(length=length)
    before, after = route.pose(-0.5), route.pose(0.5)
    assert math.dist(before.position, after.position) == pytest.approx(1, abs=0.01)
    assert likeness(route.render(5, SMALL), route.render(5 + length, SMALL)) > 0.99


def test_the_pose_faces_the_way_ahead():
    route = Route()
    here, ahead = route.pose(50), route.pose(51)
    x, y, _ = np.subtract(ahead.position, here.position)
    yaw = 2 * math.atan2(here.orientation[2], here.orientation[3])
    assert math.remainder(yaw - math.atan2(y, x), math.tau) == pytest.approx(0, abs=0.05)


def test_parked_frames_differ_by_noise_alone():
    first, second = Route().frames([20, 20], SMALL, rate=30)
    assert 0 < np.abs(first.image.astype(int) - second.image).max() <= 3
    assert second.stamp_ns - first.stamp_ns == 33_333_333


def test_the_second_pass_is_darker_and_leaves_the_mapped_streets():
    day, dusk = Route().passes(SMALL.size)
    gaps = [min(math.dist(a.pose.position, b.pose.position) for a in day) for b in dusk]
    assert max(gaps) > 20
    assert max(gaps[0], gaps[-1]) < 1
    assert dusk[0].image.mean() < 0.6 * day[0].image.mean()


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_bag_holds_the_images_and_poses(tmp_path, storage):
    frames = list(Route().frames([0, 1, 2], SMALL))
    write_bag(tmp_path / "bag", frames, storage=storage)
    with AnyReader([tmp_path / "bag"]) as bag:
        *_, odometry, image = (bag.deserialize(raw, c.msgtype) for c, _, raw in bag.messages())
    assert np.array_equal(image.data.reshape(120, 160), frames[-1].image)
    assert odometry.pose.pose.position.x == frames[-1].pose.position[0]
    with pytest.raises(InputError, match="exists"):
        write_bag(tmp_path / "bag", frames)
