"""Publishes a bag's images, poses and clock."""

from __future__ import annotations

import heapq
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import rclpy
from ament_index_python import PackageNotFoundError, get_package_share_path
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from rclpy.duration import Duration
from rclpy.exceptions import InvalidTopicNameException
from rclpy.executors import SingleThreadedExecutor
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from ppv_ros.errors import InputError
from ppv_ros.frame import NANOSECONDS
from ppv_ros.msg import PlaceMatch
from ppv_ros.nodes.arrivals import Strays
from ppv_ros.nodes.feed import type_name
from ppv_ros.nodes.main import ros_started
from ppv_ros.nodes.messages import time_message
from ppv_ros.sources.bag_images import IMAGE_TYPES
from ppv_ros.sources.bags import Bag, Record
from ppv_ros.sources.stamps import header_stamp

_KINDS = {
    type_name(kind): kind
    for kind in (
        Image,
        CompressedImage,
        CameraInfo,
        Odometry,
        PoseStamped,
        PoseWithCovarianceStamped,
    )
}
_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_SETTLE_SECONDS = 0.5  # for the other side to finish discovering us, and the other topics


@contextmanager
def open_player(
    bag: Bag, camera: str | None, answers: str, on_answer: Callable[[PlaceMatch], None]
) -> Iterator[Player]:
    """`camera` is the one image topic to publish, or None for all of them."""
    if not any(name in os.environ for name in _PROFILE_VARIABLES):
        with suppress(PackageNotFoundError):
            profile = get_package_share_path("ppv_ros") / "config" / "fastdds_large_images.xml"
            os.environ.update(dict.fromkeys(_PROFILE_VARIABLES, str(profile)))
    with ros_started([]):
        node = rclpy.create_node("player")
        try:
            yield Player(node, bag, camera, answers, on_answer)
        except InvalidTopicNameException as error:
            raise InputError(" ".join(str(error).rstrip("^ ").split())) from None
        finally:
            node.destroy_node()


class Player:
    def __init__(
        self,
        node: Any,
        bag: Bag,
        camera: str | None,
        answers: str,
        on_answer: Callable[[PlaceMatch], None],
    ) -> None:
        self.played = self.skipped = 0  # images; malformed messages
        self._bag, self._node, self._on_answer = bag, node, on_answer
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self._answered_ns: int | None = None
        self._strays = Strays()
        answers = answers.replace("//", "/")  # as a launch file joins the namespace / to /place
        self._answers = node.create_subscription(PlaceMatch, answers, self._hear, 100).topic_name
        self._clock = node.create_publisher(Clock, "/clock", 10)
        images = [name for name, topic in bag.topics.items() if topic.msgtype in IMAGE_TYPES]
        if not images:
            raise InputError(f"{bag.path} has no image topic: it has {bag.listing()}")
        self._cameras = [camera] if camera else images
        self._publishers = {
            name: node.create_publisher(_KINDS[topic.msgtype], name, 10)
            for name, topic in bag.topics.items()
            if topic.msgtype in _KINDS and (name in self._cameras or name not in images)
        }

    def wait_for_listener(self, seconds: float, *, must_answer: bool) -> None:
        def heard() -> bool:
            return any(self._publishers[name].get_subscription_count() for name in self._cameras)

        def answered() -> bool:
            return not must_answer or bool(self._node.count_publishers(self._answers))

        if self._spin(seconds, lambda: heard() and answered()):
            self._spin(_SETTLE_SECONDS)
        elif must_answer and heard():
            raise InputError(f"no node answers on {self._answers}: name its topic with --answers")
        elif must_answer:
            camera = self._cameras[0]
            raise InputError(f"no node listens to {camera}: start one with image:={camera}")

    def play_in_time(self, speed: float) -> None:
        due, previous_ns = time.monotonic(), None
        for record in self._records():
            step_ns = 0 if previous_ns is None else max(record.time_ns - previous_ns, 0)
            due, previous_ns = due + step_ns / NANOSECONDS / speed, record.time_ns
            self._spin(due - time.monotonic())
            self._publish(record)

    def play_in_lockstep(self, patience: float) -> None:
        for record in self._records():
            self._answered_ns = None
            stamp_ns = self._publish(record)
            if stamp_ns is not None and not self._strays.is_stray(stamp_ns):
                self._await_answer(stamp_ns, patience)

    def finish(self) -> None:
        """Let the last messages out, and the last answer in."""
        for publisher in self._publishers.values():
            publisher.wait_for_all_acked(Duration(seconds=_SETTLE_SECONDS))
        self._spin(_SETTLE_SECONDS / 2)

    def _records(self) -> Iterator[Record]:
        """In time order, a pose before its image. A converted bag may hold topic after topic."""
        topics = sorted(self._publishers, key=lambda topic: topic in self._cameras)
        streams = (self._bag.messages([topic]) for topic in topics)
        return heapq.merge(*streams, key=lambda record: record.time_ns)

    def _publish(self, record: Record) -> int | None:
        """Returns the stamp of an image that was sent."""
        try:
            stamp_ns, data = header_stamp(record.read()), record.cdr()
        except InputError:
            self.skipped += 1
            return None
        self._clock.publish(Clock(clock=time_message(record.time_ns)))
        self._publishers[record.topic].publish(data)
        if record.topic not in self._cameras:
            return None
        self.played += 1
        return stamp_ns

    def _await_answer(self, stamp_ns: int, patience: float) -> None:
        if not self._spin(patience, lambda: self._answered_ns == stamp_ns):
            raise InputError(f"no answer to image {self.played - 1} in {patience:g} s")

    def _hear(self, answer: PlaceMatch) -> None:
        self._answered_ns = header_stamp(answer)
        self._on_answer(answer)

    def _spin(self, seconds: float, done: Callable[[], bool] = lambda: False) -> bool:
        deadline = time.monotonic() + seconds
        while True:
            left = deadline - time.monotonic()
            self._executor.spin_once(timeout_sec=min(max(left, 0), 0.1))
            if done() or left <= 0:
                return done()
