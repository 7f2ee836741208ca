"""What both nodes do: answer each frame of a camera."""

from __future__ import annotations

import gc
import threading
import time
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.clock import Clock, ClockType
from sensor_msgs.msg import CompressedImage
from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from ppv_ros.errors import InputError
from ppv_ros.frame import NANOSECONDS, Frame, Image, Pose
from ppv_ros.msg import PlaceMatch
from ppv_ros.nodes import messages
from ppv_ros.nodes.arrivals import NewestOnly, Strays
from ppv_ros.nodes.feed import Feed
from ppv_ros.nodes.health import Health, Timing
from ppv_ros.nodes.managed_node import ManagedNode
from ppv_ros.nodes.map_files import path_of
from ppv_ros.nodes.parameters import Settings
from ppv_ros.recognition.match import Match
from ppv_ros.sources.images import decode, read_mask
from ppv_ros.sources.stamps import header_stamp
from ppv_ros.threads import limit_threads

if TYPE_CHECKING:
    from ppv_ros import Localiser, LoopCloser

QUEUE_DEPTH = 100  # of topics where no message should be missed
_TICK_SECONDS = 0.25

Core = TypeVar("Core", bound="Localiser | LoopCloser")


class _Arrival(NamedTuple):
    message: Any
    stamp_ns: int
    time: float


class CameraNode(ManagedNode[Settings], Generic[Settings, Core]):
    """A subclass gives `load` and `answer`.

    The executor only receives, and a thread of its own answers the frames. `core_lock` keeps that
    thread and the chores apart in the core.
    """

    def __init__(self, name: str, settings: type[Settings]) -> None:
        super().__init__(name, settings)
        self.mask: Image | None = None
        self.core: Core | None = None
        self.core_lock = threading.Lock()
        self.health: Health | None = None  # while it listens
        self.feeds: list[Feed] = []
        self.answered = 0
        self._worker: NewestOnly[_Arrival] | None = None
        self._strays = Strays()
        self._places = self.create_publisher(PlaceMatch, "place", QUEUE_DEPTH)
        self._pictures = self.create_publisher(ImageMessage, "place_image", 1)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # a paused simulation stops ROS time
        self.create_timer(_TICK_SECONDS, self.tick, clock=steady)
        self.create_timer(1.0, self._report, clock=steady)
        self.serve(Trigger, "~/reset", self._reset)

    @property
    def sees(self) -> bool:
        """Whether frames are arriving, so that the latest answer still holds."""
        health = self.health
        return health is not None and not health.silent

    def load(self) -> None:
        """Make the core from the settings, ready for a frame."""
        raise NotImplementedError

    def answer(self, core: Core, frame: Frame) -> Match:
        raise NotImplementedError

    def publish_extras(self, header: Header, frame: Frame, match: Match) -> None:
        """Called under the lock after `answer`, once `place` is on its way."""

    def pose_at(self, _stamp_ns: int) -> Pose | None:
        return None

    def warning(self) -> str:
        """Whatever else the user should know."""
        return ""

    def configure(self) -> None:
        limit_threads(self.settings.threads)
        self.mask = read_mask(path_of(self.settings.mask)) if self.settings.mask else None
        self.load()
        gc.freeze()  # or a full collection of numba's objects now and then holds up a frame

    def start(self) -> None:
        topics = ["image", f"{self.resolve_topic_name('image')}/compressed"]
        kinds = [ImageMessage, CompressedImage]
        camera = Feed(self, topics, kinds, self._on_image, reliability=self.settings.reliability)
        self.feeds.append(camera)
        self.health, self._strays = Health(camera), Strays()
        self._worker = NewestOnly(
            partial(self._process, self.health), lambda: self.settings.max_rate
        )

    def stop(self) -> None:
        while self.feeds:
            self.feeds.pop().close()
        if self._worker:
            self._worker.stop()
        self._worker = self.health = None
        with self.core_lock:
            if self.core is not None:
                self.forget()  # the robot may be anywhere by the next start

    def clean_up(self) -> None:
        self.core = None

    def adopt(self, settings: Settings) -> None:
        with self.core_lock:
            super().adopt(settings)
            if self.core is not None:
                self.core.config = self.core.config.replace(
                    threshold=settings.threshold, single_frame=settings.single_frame
                )

    def forget(self) -> None:
        """Forget where the camera was. Called under the lock."""
        self.ready_core().reset()

    def tick(self) -> None:
        for feed in self.feeds:
            feed.follow()

    def ready_core(self) -> Core:
        if self.core is None:
            raise InputError("the node is not configured")
        return self.core

    def stamp_of(self, message: Any) -> int:
        """Some drivers leave the stamp at zero."""
        return header_stamp(message) or int(self.get_clock().now().nanoseconds)

    def _reset(self, _request: Any) -> str:
        with self.core_lock:
            self.forget()
        return "forgot where the camera was; the map is kept"

    def _on_image(self, message: Any) -> None:
        if self.health is None or self._worker is None:
            return
        self.health.hear()
        if self._strays.is_stray(header_stamp(message)):
            self.health.counts["late"] += 1
        else:
            arrival = _Arrival(message, self.stamp_of(message), time.perf_counter())
            self.health.counts["dropped"] += self._worker.offer(arrival)

    def _process(self, health: Health, arrival: _Arrival) -> None:
        try:
            self._answer_arrival(health, arrival)
        except Exception as error:  # noqa: BLE001 (a node outlives any frame)
            health.counts["failed"] += 1
            health.problem = self.log_failure(error)

    def _answer_arrival(self, health: Health, arrival: _Arrival) -> None:
        header, frame = arrival.message.header, self._frame(arrival)
        with self.core_lock:
            started = time.perf_counter()
            match = self.answer(self.ready_core(), frame)
            in_core = time.perf_counter() - started
            self._places.publish(messages.place_match(header, frame, match))
            delay = time.perf_counter() - arrival.time
            age = (self.get_clock().now().nanoseconds - frame.stamp_ns) / NANOSECONDS
            self.answered += 1
            self.publish_extras(header, frame, match)
        health.problem = frame.problem
        health.record(match, Timing(in_core, delay, age))
        if frame.image is not None and self._pictures.get_subscription_count():
            self._pictures.publish(messages.picture(header, frame.image, match))

    def _frame(self, arrival: _Arrival) -> Frame:
        try:
            image, problem = decode(arrival.message), ""
        except InputError as error:
            image, problem = None, str(error)
        pose, camera = self.pose_at(arrival.stamp_ns), arrival.message.header.frame_id
        return Frame(self.answered, arrival.stamp_ns, image, pose, camera, problem=problem)

    def _report(self) -> None:
        if self.health is None:
            return
        status = self.health.report(self.warning())
        status.name = self.get_fully_qualified_name()
        header = Header(stamp=self.get_clock().now().to_msg())
        self._diagnostics.publish(DiagnosticArray(header=header, status=[status]))
        if self.health.is_worth_logging(status):
            self.get_logger().warning(status.message)
