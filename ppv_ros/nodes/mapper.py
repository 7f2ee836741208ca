"""The node that makes a map: of a bag, or of live topics while it closes loops."""

from __future__ import annotations

import secrets
import threading
import time
from concurrent.futures import Future
from pathlib import PurePosixPath
from typing import Any

from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from ppv_ros.errors import InputError
from ppv_ros.frame import Frame, Pose
from ppv_ros.mapping.mapfile import check_output
from ppv_ros.msg import LoopClosure
from ppv_ros.nodes import messages
from ppv_ros.nodes.bag_mapping import map_bag
from ppv_ros.nodes.camera_node import QUEUE_DEPTH, CameraNode
from ppv_ros.nodes.feed import Feed
from ppv_ros.nodes.live_poses import LivePoses
from ppv_ros.nodes.map_files import MapFile, starting_map
from ppv_ros.nodes.settings import MapperSettings
from ppv_ros.recognition.loop_closer import LoopCloser
from ppv_ros.recognition.match import Match
from ppv_ros.srv import LabelPlace, SaveMap

_POSE_KINDS = (Odometry, PoseWithCovarianceStamped, PoseStamped)


class MapperNode(CameraNode[MapperSettings, LoopCloser]):
    def __init__(self) -> None:
        super().__init__("mapper", MapperSettings)
        self._output = MapFile("")
        self._old_recordings = 0
        self._live_poses = LivePoses()
        self._camera_info = CameraInfo()
        self._calibrated_from = 0  # the first frame that is known to have those intrinsics
        self._changes = self._changes_saved = 0
        self._save_problem = ""
        self._last_checkpoint = 0.0
        self._job: Future[None] | None = None  # a checkpoint, or the mapping of a bag
        self._stopping = threading.Event()
        self._loop_closures = self.create_publisher(LoopClosure, "loop_closure", QUEUE_DEPTH)
        self.serve(SaveMap, "~/save_map", self._save_map)
        self.serve(LabelPlace, "~/label_place", self._label_place)

    def load(self) -> None:
        self._output = MapFile(self.settings.map)
        if self.settings.map:
            check_output(self._output.path)
        elif self.settings.bag:
            raise InputError("set the parameter `map` to the file to write")
        if self.settings.bag:
            self._check_is_no_input(self._output)
        else:
            self._load_live()

    def start(self) -> None:
        if self.settings.bag:
            self._stopping.clear()
            self._job = self.chores.submit(self._map_bag)
            return
        image = self.resolve_topic_name("image").removesuffix("/compressed")
        info_topics = ["camera_info", str(PurePosixPath(image).with_name("camera_info"))]
        self.feeds += [
            Feed(self, ["odom"], _POSE_KINDS, self._on_pose, depth=QUEUE_DEPTH),
            Feed(self, info_topics, [CameraInfo], self._on_camera_info, take_latched=True),
        ]
        self._last_checkpoint = time.monotonic()
        super().start()

    def stop(self) -> None:
        self._stopping.set()
        super().stop()
        self.chores.submit(self._save_changes).result()

    def answer(self, core: LoopCloser, frame: Frame) -> Match:
        keyframes = len(core)
        match = core.add_frame(frame)
        self._changes += len(core) > keyframes or (match.closes_loop and not core.full)
        return match

    def pose_at(self, stamp_ns: int) -> Pose | None:
        return self._live_poses.at(stamp_ns)

    def publish_extras(self, header: Header, frame: Frame, match: Match) -> None:
        if not match.closes_loop:
            return
        event = messages.loop_closure(header, frame, match)
        event.camera_info = self._camera_info
        is_from_this_run = event.match_recording >= self._old_recordings
        is_from_this_camera = is_from_this_run and match.match_camera == frame.camera
        if is_from_this_camera and event.match_frame >= self._calibrated_from:
            event.match_camera_info = self._camera_info
        self._loop_closures.publish(event)

    def warning(self) -> str:
        if self._save_problem:
            return f"the map is not being saved: {self._save_problem}"
        if self.core is not None and self.core.full:
            return "the map is full: it closes loops but no longer grows; raise max_keyframes"
        return self._live_poses.problem

    def tick(self) -> None:
        super().tick()
        is_due = time.monotonic() - self._last_checkpoint >= self.settings.checkpoint_period
        if self.health and is_due and (self._job is None or self._job.done()):
            self._last_checkpoint = time.monotonic()
            self._job = self.chores.submit(self._checkpoint)

    def _on_pose(self, message: Any) -> None:
        self._live_poses.add(self.stamp_of(message), message)

    def _on_camera_info(self, message: CameraInfo) -> None:
        if self._camera_info.width and _intrinsics(message) != _intrinsics(self._camera_info):
            self._calibrated_from = self.answered + 2  # a frame may be under way, and one waiting
        self._camera_info = message

    def _load_live(self) -> None:
        old = starting_map(self._output, self.settings.extend)
        closer = LoopCloser(self.settings.core_config(), mask=self.mask, extend=old)
        closer.warm_up()
        self._old_recordings = len(old.recordings) if old else 0
        self.core, self._changes_saved = closer, self._changes
        start = self.settings.map if self._output.has_content else self.settings.extend
        self.get_logger().info(f"starting from {start}" if start else "starting a new map")
        if not self.settings.map:
            self.get_logger().warning("`map` is not set: the map is kept only by calling save_map")

    def _check_is_no_input(self, file: MapFile) -> None:
        if self.settings.extend and file.is_named(self.settings.extend):
            raise InputError(f"{file.name} is an input: write to another file")

    def _checkpoint(self) -> None:
        try:
            self._save_changes()
        except Exception as error:  # noqa: BLE001 (mapping goes on, and the next save may work)
            self._save_problem = self.log_failure(error)

    def _save_changes(self) -> None:
        if self.settings.map and self._changes != self._changes_saved:
            self.get_logger().info(self._save_output())

    def _save_output(self) -> str:
        with self.core_lock:
            map_, changes = self.ready_core().snapshot(), self._changes
        if self._output.was_changed:  # neither that work nor ours may be lost
            taken = self._output.path
            self._output = MapFile(taken.with_stem(f"{taken.stem}-{secrets.token_hex(3)}"))
            self.get_logger().warning(f"another program wrote {taken}: using {self._output.name}")
        summary = self._output.save(map_)
        self._changes_saved, self._save_problem = changes, ""
        return summary

    def _save_map(self, request: Any) -> str:
        if self.settings.map and self._output.is_named(request.path or self._output.name):
            return self._save_output()
        if not request.path:
            raise InputError("give a path: the parameter `map` is not set")
        copy = MapFile(request.path)
        self._check_is_no_input(copy)
        with self.core_lock:
            map_ = self.ready_core().snapshot()
        return copy.save(map_)

    def _label_place(self, request: Any) -> str:
        with self.core_lock:
            core = self.ready_core()
            place = core.current_place
            if place is None or not self.sees:
                raise InputError("the camera is in no place now")
            core.label(place, request.label)
            self._changes += 1
        return f"labelled place {place}"

    def _map_bag(self) -> None:
        log = self.get_logger()
        log.info(f"mapping {self.settings.bag}")
        try:
            map_, notes = map_bag(self.settings, self.mask, self._stopping)
            for note in notes:
                log.warning(note)
            log.info(self._output.save(map_))
        except Exception as error:  # noqa: BLE001 (it becomes the exit status)
            self.log_failure(error)
            self.exit_status = 1
        else:
            self.exit_status = 0


def _intrinsics(info: CameraInfo) -> tuple[Any, ...]:
    return (info.width, info.height, info.binning_x, info.binning_y, info.roi, *info.k, *info.d)
