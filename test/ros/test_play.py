"""`ppv play`, and the main job from bag to live answers."""

import csv
import sys
from dataclasses import replace

import pytest
from nav_msgs.msg import Odometry
from ros.robot import EXECUTABLES, ppv
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image

from ppv_ros.demo.record import write_bag
from ppv_ros.msg import PlaceMatch
from ppv_ros.sources import open_source
from ppv_ros.sources.bag_images import camera_topic
from ppv_ros.sources.bags import Bag
from ppv_ros.sources.stamps import header_stamp


def play(robot, bag, *options):
    return robot.play(bag, *options, "--answers", f"{robot.namespace}/place")


def test_the_nodes_answer_gardens_point_as_ppv_locate_does(new_robot, data, tmp_path):
    for name in ("day_right", "night_right"):
        frames = open_source(data / "gardens_point" / name)
        write_bag(tmp_path / name, (replace(f, stamp_ns=f.stamp_ns + 10**18) for f in frames))
    day, night, map_file = tmp_path / "day_right", tmp_path / "night_right", tmp_path / "day.ppv"
    assert new_robot().run("mapper", bag=day, map=map_file) == 0

    robot = new_robot()
    robot.start("localiser", "-r", "image:=/camera/image_raw", map=map_file)
    assert robot.state() == "active"
    lines = play(robot, night, "--lockstep")
    robot.wait(lambda: len(robot.answers) == 200)
    assert len(lines) == 200

    rows = csv.DictReader(ppv("locate", map_file, night, "--csv", "-").stdout.splitlines())
    for answer, row in zip(robot.answers, rows, strict=True):
        assert answer.state == getattr(PlaceMatch, row["state"].upper())
        assert (answer.reason, answer.label) == (row["reason"], row["label"])
        assert (answer.stamp, answer.confidence) == (float(row["stamp"]), float(row["confidence"]))
        for field in ("frame", "place_id", "match_recording", "match_frame"):
            assert getattr(answer, field) == int(row[field] or PlaceMatch.NONE)
    assert sum(answer.state == PlaceMatch.RECOGNISED for answer in robot.answers) > 100


def test_lockstep_gets_past_a_late_frame_and_a_rate_cap(robot, map_file, walk, tmp_path):
    frames = walk(range(10, 18))
    frames[3:5] = frames[4], frames[3]
    write_bag(tmp_path / "bag", frames, image_topic=f"{robot.namespace}/image")
    robot.start("localiser", map=map_file, max_rate=20)
    assert robot.state() == "active"
    lines = play(robot, tmp_path / "bag", "--lockstep")
    assert len(lines) == 7
    robot.wait(lambda: len(robot.answers) == 7)
    assert lines[-1].split()[:4] == ["frame", "6", "place", str(robot.answers[-1].place_id)]


def test_images_odometry_and_the_clock_are_published(robot, walk, tmp_path):
    frames = walk(range(5))
    write_bag(tmp_path / "bag", frames, storage="sqlite3")
    images, poses = robot.listen(Image, "/camera/image_raw"), robot.listen(Odometry, "/odom")
    times = robot.listen(Clock, "/clock")
    play(robot, tmp_path / "bag", "--speed", "4", "--wait", "60")
    assert [bytes(image.data) for image in images] == [frame.image.tobytes() for frame in frames]
    assert [header_stamp(pose) for pose in poses] == [frame.stamp_ns for frame in frames]
    assert times[-1].clock == images[-1].header.stamp


def test_a_bag_loops_until_it_is_interrupted(robot, walk, tmp_path):
    frames = walk(range(3))
    write_bag(tmp_path / "bag", frames)
    images = robot.listen(Image, "/camera/image_raw")
    robot.spawn(
        [sys.executable, EXECUTABLES / "ppv", "play", tmp_path / "bag", "--loop", "--wait=60"]
    )
    robot.wait(lambda: len(images) >= 6)
    assert [header_stamp(image) for image in images[:6]] == 2 * [frame.stamp_ns for frame in frames]
    assert robot.stop() == 130
    assert "Traceback" not in robot.log


def test_a_ros_1_bag_is_played_on_ros_2(robot, data):
    bag = data / "bags" / "one_camera.bag"
    source, images = open_source(bag), robot.listen(Image, camera_topic(Bag(bag)))
    play(robot, bag, "--wait", "60")
    assert [bytes(image.data) for image in images] == [frame.image.tobytes() for frame in source]


@pytest.mark.parametrize(
    ("listening", "cause"), [(False, "image:=/camera/image_raw"), (True, "--answers")]
)
def test_lockstep_says_what_it_waited_for(robot, walk, tmp_path, listening, cause):
    write_bag(tmp_path / "bag", walk([0]))
    if listening:
        robot.listen(Image, "/camera/image_raw")
    result = ppv("play", tmp_path / "bag", "--lockstep", "--wait", 8 if listening else 0)
    assert result.returncode == 1
    assert cause in result.stderr.splitlines()[-1]  # Kilted's middleware adds a notice of its own
