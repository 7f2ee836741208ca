"""What both nodes do: the lifecycle, the parameters, and an answer to each frame."""

from __future__ import annotations

import gc
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import SetParametersResult
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.parameter import Parameter
from rclpy.task import Future
from sensor_msgs.msg import CompressedImage
from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from ppv_ros.config import Config
from ppv_ros.errors import InputError
from ppv_ros.frame import NANOSECONDS, Frame, Image, Pose
from ppv_ros.msg import PlaceMatch
from ppv_ros.nodes import messages
from ppv_ros.nodes.arrivals import NewestOnly, Strays
from ppv_ros.nodes.feed import Feed
from ppv_ros.nodes.health import Health, Timing
from ppv_ros.nodes.map_files import path_of
from ppv_ros.nodes.parameters import Settings, declare
from ppv_ros.nodes.settings import LIVE
from ppv_ros.recognition.match import Match
from ppv_ros.sources.images import decode, read_mask
from ppv_ros.sources.stamps import header_stamp
from ppv_ros.threads import limit_threads

RESULT_DEPTH = 100
_TICK_SECONDS = 0.25
_REMINDER_SECONDS = 30.0


class Recogniser(Protocol):
    config: Config

    def reset(self) -> None: ...


Core = TypeVar("Core", bound=Recogniser)


class _Arrival(NamedTuple):
    message: Any
    stamp_ns: int
    time: float


class CameraNode(LifecycleNode, Generic[Settings, Core]):
    """A lifecycle node that answers a camera. A subclass gives `load` and `answer`.

    The executor only receives. One thread answers frames, and another does the chores: services,
    loading and saving. `core_lock` keeps them apart in the core.
    """

    def __init__(self, name: str, settings: type[Settings], **options: Any) -> None:
        super().__init__(name, **options)
        self.settings = declare(self, settings)
        self.exit_status: int | None = None  # set when the node has finished by itself
        self.mask: Image | None = None
        self.core: Core | None = None
        self.core_lock = threading.Lock()
        self.chores = ThreadPoolExecutor(1, "chores")
        self.health: Health | None = None  # while it listens
        self.feeds: list[Feed] = []
        self._worker: NewestOnly[_Arrival] | None = None
        self._configured = False
        self._answered = 0
        self._strays = Strays()
        self._complaint = ("", 0.0)
        self._places = self.create_publisher(PlaceMatch, "place", RESULT_DEPTH)
        self._pictures = self.create_publisher(ImageMessage, "place_image", 1)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # a paused simulation stops ROS time
        self.create_timer(_TICK_SECONDS, self.tick, clock=steady)
        self.create_timer(1.0, self._report, clock=steady)
        self.add_on_set_parameters_callback(self._on_parameters)
        self.serve(Trigger, "~/reset", self._reset)
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = partial(_refuse_invalid_transition, service.callback)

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
        """Undo `start`. It may be called in any state, and again."""
        while self.feeds:
            self.feeds.pop().close()
        if self._worker:
            self._worker.stop()
        self._worker = self.health = None
        with self.core_lock:
            if self.core is not None:
                self.forget()  # the robot may be anywhere by the next start

    def forget(self) -> None:
        """Forget where the camera was. Called under the lock."""
        self.ready_core().reset()

    def tick(self) -> None:
        for feed in self.feeds:
            feed.follow()

    def on_configure(self, _state: Any) -> TransitionCallbackReturn:
        return self._transition(self._configure)

    def on_activate(self, _state: Any) -> TransitionCallbackReturn:
        return self._transition(self.start)

    def on_deactivate(self, _state: Any) -> TransitionCallbackReturn:
        self._transition(self.stop)
        return TransitionCallbackReturn.SUCCESS  # it no longer listens, even if a save failed

    def on_cleanup(self, _state: Any) -> TransitionCallbackReturn:
        return self._transition(self._clean_up)

    def on_shutdown(self, _state: Any) -> TransitionCallbackReturn:
        return self._transition(self._clean_up)

    def serve(self, kind: type, name: str, handle: Callable[[Any], str]) -> None:
        """Offer a service. `handle` returns its message, or refuses with an `InputError`."""

        def respond(request: Any, response: Any, done: Future) -> None:
            try:
                response.message, response.success = handle(request), True
            except Exception as error:  # noqa: BLE001 (the caller is owed an answer)
                response.message = self.log_failure(error)
            done.set_result(response)
            self.executor.wake()

        async def callback(request: Any, response: Any) -> Any:
            done = Future(executor=self.executor)
            self.chores.submit(respond, request, response, done)
            return await done

        self.create_service(kind, name, callback, callback_group=ReentrantCallbackGroup())

    def ready_core(self) -> Core:
        if self.core is None:
            raise InputError("the node is not configured")
        return self.core

    def stamp_of(self, message: Any) -> int:
        """Some drivers leave the stamp at zero."""
        return header_stamp(message) or int(self.get_clock().now().nanoseconds)

    def log_failure(self, error: Exception) -> str:
        """Bad input takes one line, and a bug its traceback."""
        if isinstance(error, InputError):
            self.get_logger().error(str(error))
            return str(error)
        trace = "".join(traceback.format_exception(error))
        self.get_logger().error(trace, throttle_duration_sec=_REMINDER_SECONDS)
        return f"{type(error).__name__}: {error}"

    def accepts(self, name: str, value: Any) -> bool:
        """Whether a setting may take this value now."""
        return not self._configured or name in LIVE or value == getattr(self.settings, name)

    def _transition(self, step: Callable[[], None]) -> TransitionCallbackReturn:
        try:
            step()
        except Exception as error:  # noqa: BLE001 (rclpy would swallow it without a word)
            self.log_failure(error)
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _configure(self) -> None:
        limit_threads(self.settings.threads)
        self.mask = read_mask(path_of(self.settings.mask)) if self.settings.mask else None
        self.load()
        gc.freeze()  # or a full collection of numba's objects now and then holds up a frame
        self._configured = True

    def _clean_up(self) -> None:
        self.stop()
        self.chores.submit(setattr, self, "core", None).result()  # after any service under way
        self._configured = False

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        names = self.settings.names()
        changes = {each.name: each.value for each in parameters if each.name in names}
        try:
            settings = type(self.settings)(**{**dict(self.settings), **changes})
            for name in changes:
                if not self.accepts(name, getattr(settings, name)):
                    raise InputError(f"{name} can change only while the node is unconfigured")
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        with self.core_lock:
            self.settings = settings
            if self.core is not None:
                self.core.config = self.core.config.replace(
                    threshold=settings.threshold, single_frame=settings.single_frame
                )
        return SetParametersResult(successful=True)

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
            self._answered += 1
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
        return Frame(self._answered, arrival.stamp_ns, image, pose, camera, problem=problem)

    def _report(self) -> None:
        if self.health is None:
            return
        status = self.health.report(self.warning())
        status.name = self.get_fully_qualified_name()
        header = Header(stamp=self.get_clock().now().to_msg())
        self._diagnostics.publish(DiagnosticArray(header=header, status=[status]))
        said, when = self._complaint
        is_news = status.message != said or time.monotonic() - when > _REMINDER_SECONDS
        if status.level != DiagnosticStatus.OK and is_news:
            self.get_logger().warning(status.message)
            self._complaint = (status.message, time.monotonic())


def _refuse_invalid_transition(
    change_state: Callable[..., Any], request: Any, response: Any
) -> Any:
    """rclpy raises out of the executor instead, and never answers."""
    try:
        return change_state(request, response)
    except RuntimeError:
        response.success = False
        return response
