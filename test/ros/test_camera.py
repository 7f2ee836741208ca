"""Frames arrive from any camera, and a node says why when they do not."""

from array import array
from dataclasses import replace

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.serialization import serialize_message
from ros.robot import BEST_EFFORT, header_of, image_of
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import String

from ppv_ros.msg import PlaceMatch
from ppv_ros.nodes.arrivals import Strays
from ppv_ros.nodes.messages import time_message
from ppv_ros.sources.stamps import header_stamp

KNOWN = [12, 13, 14, 15]


def jpeg_of(frame):
    data = array("B", cv2.imencode(".jpg", frame.image)[1].tobytes())
    return CompressedImage(header=header_of(frame), format="jpeg", data=data)


def test_reliable_and_best_effort_raw_and_compressed_need_no_setting(robot, map_file, walk):
    robot.start("localiser", map=map_file)
    cameras = [
        (Image, "image", BEST_EFFORT, image_of),
        (CompressedImage, "image/compressed", BEST_EFFORT, jpeg_of),
        (Image, "image", 10, image_of),
    ]
    for number, (kind, topic, quality, message_of) in enumerate(cameras):
        robot.plug_in(kind, topic, quality)
        robot.idle(0.5)  # until it has followed
        answers = [robot.ask(message_of(frame)) for frame in walk(KNOWN, 1000 + number)]
        assert answers[-1].state == PlaceMatch.RECOGNISED
    (subscription,) = robot.node.get_subscriptions_info_by_topic("image")
    assert subscription.qos_profile.reliability.name == "RELIABLE"


def test_image_may_be_remapped_to_a_compressed_topic(robot, map_file, walk):
    robot.start("localiser", "-r", "image:=front/compressed", map=map_file)
    robot.plug_in(CompressedImage, "front/compressed")
    assert [robot.ask(jpeg_of(frame)) for frame in walk(KNOWN)][-1].state == PlaceMatch.RECOGNISED


def test_every_kind_of_encoding_gives_the_same_place(robot, map_file, walk):
    robot.start("localiser", map=map_file, single_frame=True)
    (frame,) = walk([14.4], offset=0)
    grey, chroma = frame.image, np.full_like(frame.image, 128)
    expected = robot.ask(image_of(frame))
    assert expected.state == PlaceMatch.RECOGNISED
    for message in (
        image_of(frame, np.dstack([grey] * 3), "rgb8"),
        image_of(frame, np.dstack([grey] * 4), "bgra8"),
        image_of(frame, grey, "bayer_rggb8"),
        image_of(frame, np.dstack([chroma, grey]), "yuv422"),
        image_of(frame, np.dstack([grey, chroma]), "yuv422_yuy2"),
        image_of(frame, grey.astype("<u2") * 4, "mono16"),
        image_of(frame, (grey.astype("u2") * 4).astype(">u2"), "16UC1", is_bigendian=1),
        image_of(frame, np.pad(grey, ((0, 0), (0, 13))), "8UC1", width=grey.shape[1]),
    ):
        assert robot.ask(message).place_id == expected.place_id, message.encoding


def test_bad_frames_are_answered_counted_and_outlived(robot, map_file, walk):
    robot.start("localiser", map=map_file)
    frame, *good = walk([11, *KNOWN])
    assert robot.ask(image_of(frame, np.zeros_like(frame.image))).reason == "too_few_features"
    for message in (
        image_of(frame, height=100_000),
        image_of(frame, step=1),
        image_of(frame, frame.image[:2, :2]),
        image_of(frame, encoding="h264"),
    ):
        answer = robot.ask(message)
        assert (answer.state, answer.reason) == (PlaceMatch.UNKNOWN, "bad_image")
    status = robot.status(lambda status: status["answered"] == 5)
    assert (status["bad_image"], status["too_few_features"]) == (4, 1)
    assert status["level"] == DiagnosticStatus.ERROR
    assert "h264" in status["message"]

    whole = serialize_message(image_of(frame))
    robot.camera.publish(whole.replace(b"camera", b"\xff" * 6))  # not UTF-8
    robot.idle(0.2)
    assert robot.show(good)[-1].state == PlaceMatch.RECOGNISED
    status = robot.status(lambda status: status["recognised"])
    assert status["level"] == DiagnosticStatus.OK
    assert status["rate_hz"] > 0
    assert 0 < status["locate_ms"] <= status["delay_ms"]


def test_only_the_newest_frame_is_answered_and_max_rate_caps_them(robot, map_file, walk):
    robot.start("localiser", map=map_file, max_rate=1)
    frames = walk(range(21))
    robot.show(frames[:1])
    for frame in frames[1:]:
        robot.camera.publish(image_of(frame))
        robot.idle(0.01)
    robot.wait(lambda: robot.answers[-1].header == header_of(frames[-1]))

    assert len(robot.answers) < 10
    status = robot.status(lambda status: status["answered"] == len(robot.answers))
    assert status["dropped"] == status["received"] - status["answered"] > 0


def test_a_late_frame_is_dropped_and_a_looping_bag_starts_again(robot, map_file, walk):
    robot.start("localiser", map=map_file)
    frames = walk(np.arange(10, 22))
    first = robot.show(frames[:-1])
    robot.camera.publish(image_of(frames[-3]))
    robot.status(lambda status: status["late"] == 1)
    first += robot.show(frames[-1:])
    assert len(robot.answers) == len(frames)

    again = robot.show(frames)
    assert [answer.place_id for answer in again] == [answer.place_id for answer in first]
    assert again[-1].state == PlaceMatch.RECOGNISED


@pytest.mark.parametrize(
    ("tenths", "strays"),
    [
        ([10, 12, 11, 13], [11]),
        ([10, 15, 11, 12, 13], [11]),  # two in a row: the clock went back
        ([100, 101, 1, 2], []),
        ([5, 5, 0, 0], []),
    ],
)
def test_which_stamps_are_strays(tenths, strays):
    judge = Strays()
    assert [tenth for tenth in tenths if judge.is_stray(tenth * 10**8)] == strays


def test_simulated_time_gives_the_age_and_stands_in_for_a_zero_stamp(robot, map_file, walk):
    robot.start("localiser", map=map_file, use_sim_time=True)
    (frame,) = walk([12], start=1000)
    robot.publisher(Clock, "/clock").publish(Clock(clock=time_message(1002 * 10**9)))
    robot.plug_in()
    robot.show([frame])
    assert robot.status(lambda status: "age_ms" in status)["age_ms"] == 2000
    answer = robot.show([replace(frame, stamp_ns=0)])[0]
    assert (header_stamp(answer), answer.stamp) == (0, 1002)


def test_silence_is_reported_with_its_cause(robot, map_file):
    def cause(words):
        status = robot.status(lambda status: words in status["message"])
        assert status["level"] == DiagnosticStatus.WARN
        assert f"no image on {robot.namespace}/image" in status["message"]

    robot.start("localiser", map=map_file, reliability="reliable")
    robot.node.create_publisher(Image, "front/image_raw", 1)
    cause(f"remap image to one of {robot.namespace}/front/image_raw")
    robot.wait(lambda: "nothing publishes it" in robot.log)
    for kind, quality, words in (
        (String, 1, "it carries std_msgs/msg/String"),
        (Image, BEST_EFFORT, "set it to auto"),
        (Image, 1, "idle or paused"),
    ):
        publisher = robot.node.create_publisher(kind, "image", quality)
        cause(words)
        robot.node.destroy_publisher(publisher)


def test_lost_images_name_the_profile_and_give_way_to_compressed_ones(robot, map_file, walk):
    robot.start("localiser", map=map_file)
    robot.plug_in(quality=BEST_EFFORT)
    (frame,) = walk([12])
    huge = image_of(frame, np.zeros((3000, 4000, 3), np.uint8), "rgb8")
    timer = robot.node.create_timer(0.1, lambda: robot.camera.publish(huge))
    robot.status(lambda status: "fastdds_large_images.xml" in status["message"])
    compressed = robot.publisher(CompressedImage, "image/compressed", BEST_EFFORT)
    timer.cancel()
    robot.idle(0.2)
    robot.camera = compressed
    assert [robot.ask(jpeg_of(each)) for each in walk(KNOWN)][-1].state == PlaceMatch.RECOGNISED
