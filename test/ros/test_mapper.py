"""The mapper, on a bag and on live topics."""

import shutil
import signal

import numpy as np
import pytest
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile
from ros.robot import BEST_EFFORT, header_of, image_of
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from ppv_ros import Map
from ppv_ros.demo.record import write_bag
from ppv_ros.msg import LoopClosure
from ppv_ros.nodes.messages import pose_with_covariance
from ppv_ros.srv import LabelPlace, SaveMap

OUTWARD = np.arange(0, 24, 1.2)


def odometry_of(frame):
    pose = pose_with_covariance(frame.stamp_ns, frame.pose, (0.0,) * 6)
    return Odometry(header=pose.header, pose=pose.pose, child_frame_id="base_link")


def test_a_cut_off_bag_is_mapped_as_far_as_it_goes(robot, mapped, tmp_path):
    write_bag(tmp_path / "bag", mapped)
    (tmp_path / "bag" / "metadata.yaml").unlink()
    (file,) = (tmp_path / "bag").iterdir()
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])

    assert robot.run("mapper", bag=file.parent, poses="/odom", map=tmp_path / "out.ppv") == 0
    assert "cut off" in robot.log
    (recording,) = Map.load(tmp_path / "out.ppv").recordings
    assert 10 < recording.frames < len(mapped)
    assert recording.pose_frame == "odom"


def test_every_path_may_start_with_a_tilde(robot, mapped, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write_bag(tmp_path / "bag", mapped[:3])
    (tmp_path / "poses.txt").write_text("".join(f"{f.stamp} 7 0 0 0 0 0 1\n" for f in mapped[:3]))
    assert robot.run("mapper", bag="~/bag", poses="~/poses.txt", map="~/out.ppv") == 0
    assert Map.load(tmp_path / "out.ppv").keyframe(0).pose.position == (7, 0, 0)


def test_a_failure_leaves_the_output_as_it_was(robot, map_file, make_map, mapped, tmp_path):
    old, notes = shutil.copy(map_file, tmp_path / "old.ppv"), tmp_path / "notes.txt"
    notes.write_text("my notes")
    for parameters, cause in (
        ({"bag": "~nobody_at_all/bag", "map": old}, "~nobody_at_all/bag"),
        ({"bag": "bag", "map": old, "extend": old}, "is an input"),
        ({"map": old, "extend": make_map(frames=mapped[:3])}, "was not made from"),
        ({"map": notes}, "notes.txt"),
    ):
        assert robot.run("mapper", **parameters) == 1
        assert cause in robot.log.splitlines()[-1]
        assert "Traceback" not in robot.log
    assert (old.read_bytes(), notes.read_text()) == (map_file.read_bytes(), "my notes")


def test_an_interrupted_bag_leaves_the_old_map(robot, data, map_file, tmp_path):
    old = shutil.copy(map_file, tmp_path / "old.ppv")
    robot.start("mapper", bag=data / "photos", map=old)
    robot.wait(lambda: "mapping" in robot.log)
    assert robot.stop() == 1
    assert "nothing was written" in robot.log
    assert old.read_bytes() == map_file.read_bytes()


def test_a_live_map_spares_what_another_program_wrote(robot, map_file, walk, tmp_path):
    robot.start("mapper", map=tmp_path / "live.ppv")
    robot.show(walk(OUTWARD[:5]))
    theirs = shutil.copy(map_file, tmp_path / "live.ppv")
    assert robot.stop() == 0
    assert theirs.read_bytes() == map_file.read_bytes()
    (ours,) = tmp_path.glob("live-*.ppv")
    assert str(ours) in robot.log
    assert Map.load(ours).recordings[0].frames == 5


def test_a_second_lap_closes_loops_and_a_parked_robot_none(robot, walk, tmp_path):
    events = robot.listen(LoopClosure, "loop_closure")
    robot.start("mapper", "-r", "image:=front/image_raw", map=tmp_path / "live.ppv")
    odometry = robot.publisher(Odometry, "odom", BEST_EFFORT)
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    info = CameraInfo(header=Header(frame_id="camera"), width=320, height=240)
    robot.publisher(CameraInfo, "front/camera_info", latched).publish(info)
    robot.plug_in(topic="front/image_raw")

    frames = walk([*np.arange(0, 138, 1.5), *[138] * 15])
    for frame in frames:
        odometry.publish(odometry_of(frame))
        robot.show([frame])
    robot.idle(0.2)

    assert events
    for event in events:
        now, then = frames[event.frame], frames[event.match_frame]
        assert (event.header, event.match_header) == (header_of(now), header_of(then))
        assert 70 < event.frame - event.match_frame < 90  # a lap is 80 frames
        assert event.frame < len(frames) - 13
        assert event.confidence >= 0.9
        assert event.camera_info == event.match_camera_info == info
        pixels, earlier = np.reshape([event.pixels, event.match_pixels], (2, -1, 2))
        assert len(pixels) >= 8
        assert (pixels < (320, 240)).all()
        assert np.corrcoef(pixels[:, 0], earlier[:, 0])[0, 1] > 0.8

    assert robot.stop() == 0
    saved = Map.load(tmp_path / "live.ppv")
    keyframes = [saved.keyframe(number) for number in range(len(saved))]
    assert max(keyframe.frame for keyframe in keyframes) < len(frames) - 13
    for keyframe in keyframes:
        assert keyframe.pose.position == pytest.approx(frames[keyframe.frame].pose.position)


def test_older_frames_get_no_intrinsics_once_the_camera_has_changed(robot, walk):
    events = robot.listen(LoopClosure, "loop_closure")
    robot.start("mapper", exclude_recent=5)
    calibration = robot.publisher(CameraInfo, "camera_info")
    for start, (width, height) in ((1000, (320, 240)), (1003, (480, 360))):
        events.clear()
        calibration.publish(CameraInfo(width=width, height=height))
        robot.idle(0.1)
        robot.show(walk(OUTWARD[:10], start, size=(width, height)))
    event = robot.wait(lambda: events)[0]
    assert (event.camera_info.width, event.match_camera_info.width) == (480, 0)


def test_poses_by_another_clock_are_reported(robot, walk):
    robot.start("mapper")
    odometry = robot.publisher(Odometry, "odom")
    (frame,), (by_another_clock,) = walk([0]), walk([0], start=5)
    robot.plug_in()
    for pose, message in ((by_another_clock, "different clocks"), (frame, "running")):
        odometry.publish(odometry_of(pose))
        robot.idle(0.1)
        robot.show([frame])
        assert message in robot.status()["message"]


def test_the_live_map_is_labelled_and_saved_on_request(robot, walk, tmp_path):
    robot.start("mapper")
    robot.plug_in()
    assert not robot.call(LabelPlace, "label_place", label="dock").success
    (covered,) = walk([0], start=999)
    assert robot.ask(image_of(covered, covered.image * 0)).reason == "too_few_features"
    robot.show(walk(OUTWARD))
    assert robot.call(LabelPlace, "label_place", label="dock").success

    assert "give a path" in robot.call(SaveMap, "save_map").message
    assert not robot.call(SaveMap, "save_map", path="/no/such/folder/a.ppv").success
    assert robot.call(SaveMap, "save_map", path=str(tmp_path / "a.ppv")).success
    saved = Map.load(tmp_path / "a.ppv")
    assert saved.keyframe(0).frame > 0
    assert saved.places[saved.keyframe(len(saved) - 1).place_id].label == "dock"


def test_a_killed_mapper_leaves_its_checkpoint_and_a_respawn_continues_it(
    new_robot, make_map, walk, tmp_path
):
    robot, base = new_robot(), make_map(frames=walk([90, 92, 94]))
    path = tmp_path / "maps" / "live.ppv"
    path.parent.mkdir()
    robot.start("mapper", map=path, extend=base, checkpoint_period=0.1)
    frames = iter(walk(np.arange(0, 60, 1.2)))
    robot.show([next(frames) for _ in range(10)])
    robot.wait(path.exists)
    robot.show([next(frames) for _ in range(10)])
    saving = robot.request(SaveMap, "save_map")
    while not (list(path.parent.glob(".*.part")) or saving.done()):
        robot.executor.spin_once(timeout_sec=0)
    robot.stop(signal.SIGKILL)
    checkpoint = Map.load(path)

    robot = new_robot()
    robot.start("mapper", map=path, extend=base)
    robot.show(list(frames))
    robot.process.send_signal(signal.SIGINT)  # as launch does: Ctrl-C, and SIGTERM during the save
    assert robot.stop(signal.SIGTERM) == 0
    continued = Map.load(path)
    assert len(continued.recordings) == 3
    assert set(continued.places) > set(checkpoint.places)


def test_it_closes_loops_with_the_map_that_it_extends(robot, map_file, mapped, walk, tmp_path):
    events, before = robot.listen(LoopClosure, "loop_closure"), map_file.read_bytes()
    robot.start("mapper", map=tmp_path / "new.ppv", extend=map_file)
    robot.publisher(CameraInfo, "camera_info").publish(CameraInfo(width=320, height=240))
    robot.show(walk(np.arange(45, 75, 1.2)))
    event = robot.wait(lambda: events)[0]
    assert event.match_header == header_of(mapped[event.match_frame])
    assert (event.camera_info.width, event.match_camera_info.width) == (320, 0)
    assert "is an input" in robot.call(SaveMap, "save_map", path=str(map_file)).message
    assert robot.stop() == 0
    assert set(Map.load(tmp_path / "new.ppv").places) > set(Map.load(map_file).places)
    assert map_file.read_bytes() == before


def test_a_full_map_stops_growing_and_a_failed_save_is_reported(robot, walk, tmp_path):
    folder = tmp_path / "card"
    folder.mkdir()
    robot.start("mapper", map=folder / "live.ppv", max_keyframes=5, checkpoint_period=0.1)
    robot.plug_in()
    folder.rmdir()
    assert len(robot.show(walk(OUTWARD))) == len(OUTWARD)
    robot.status(lambda status: "not being saved" in status["message"])
    folder.mkdir()
    robot.wait((folder / "live.ppv").exists)
    robot.show(walk([30], start=1010))
    robot.status(lambda status: "the map is full" in status["message"])
    assert len(Map.load(folder / "live.ppv")) == 5
