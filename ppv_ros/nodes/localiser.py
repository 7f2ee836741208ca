"""The node that says where the camera is in a saved map."""

from __future__ import annotations

from typing import Any

from geometry_msgs.msg import PoseWithCovarianceStamped
from rclpy.parameter import Parameter
from std_msgs.msg import Header
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from ppv_ros.errors import InputError
from ppv_ros.frame import Frame
from ppv_ros.mapping.edit import labelled
from ppv_ros.mapping.map import Map
from ppv_ros.nodes import messages
from ppv_ros.nodes.camera_node import QUEUE_DEPTH, CameraNode
from ppv_ros.nodes.map_files import MapFile
from ppv_ros.nodes.markers import PlaceMarkers
from ppv_ros.nodes.relocalisation import check_can_relocalise, objection, variances
from ppv_ros.nodes.settings import LocaliserSettings
from ppv_ros.recognition.localiser import Localiser
from ppv_ros.recognition.match import Match
from ppv_ros.srv import LabelPlace, LoadMap


class LocaliserNode(CameraNode[LocaliserSettings, Localiser]):
    def __init__(self) -> None:
        super().__init__("localiser", LocaliserSettings)
        self._file = MapFile("")
        self._current_place: int | None = None
        self._relocalising = False
        self._markers: PlaceMarkers | None = None
        self._viewers = 0  # of the markers, who have been sent the graph
        self._size_checked: tuple[int, ...] = ()
        self._poses = self.create_publisher(PoseWithCovarianceStamped, "place_pose", QUEUE_DEPTH)
        self._initial_poses = self.create_publisher(PoseWithCovarianceStamped, "initialpose", 1)
        self._marker_arrays = self.create_publisher(MarkerArray, "place_markers", QUEUE_DEPTH)
        self.serve(LoadMap, "~/load_map", self._load_map)
        self.serve(LabelPlace, "~/label_place", self._label_place)
        self.serve(Trigger, "~/relocalise", self._relocalise)

    def load(self) -> None:
        if not self.settings.map:
            raise InputError("set the parameter `map` to a map file")
        self.get_logger().info(self._open(self.settings.map))

    def answer(self, core: Localiser, frame: Frame) -> Match:
        return core.locate_frame(frame)

    def forget(self) -> None:
        super().forget()
        self._current_place = None

    def stop(self) -> None:
        super().stop()
        self._relocalising = False

    def accepts(self, name: str, value: Any) -> bool:
        return super().accepts(name, value) or (name, value) == ("map", self._file.name)

    def publish_extras(self, _header: Header, frame: Frame, match: Match) -> None:
        map_ = self.ready_core().map
        self._current_place = match.place_id
        self._publish_pose(map_, frame, match)
        self._publish_markers(map_, match)
        if frame.image is not None and match.candidates and frame.image.shape != self._size_checked:
            self._size_checked = frame.image.shape
            self._compare_cameras(frame.image.shape[::-1], map_.keyframe(match.candidates[0]).size)

    def tick(self) -> None:
        super().tick()
        if self._marker_arrays.get_subscription_count() != self._viewers:
            with self.core_lock:
                if self.core is not None:
                    self._publish_markers(self.core.map)

    def _publish_pose(self, map_: Map, frame: Frame, match: Match) -> None:
        pose = match.pose
        if pose is None or match.place_id is None:
            return
        initial = self._relocalising and not objection(pose, self.settings)
        if initial or self._poses.get_subscription_count():
            spread = variances(map_, match.place_id, pose)
            message = messages.pose_with_covariance(frame.stamp_ns, pose, spread)
            self._poses.publish(message)
            if initial:
                self._relocalising = False
                self._initial_poses.publish(message)
                self.get_logger().info(f"sent the initial pose, at place {match.place_id}")

    def _publish_markers(self, map_: Map, match: Match | None = None) -> None:
        viewers, earlier = self._marker_arrays.get_subscription_count(), self._viewers
        self._viewers = viewers
        if viewers:
            self._markers = self._markers or PlaceMarkers(map_, self.settings.global_frame_id)
            if viewers > earlier:
                self._marker_arrays.publish(self._markers.graph())
            if match:
                self._marker_arrays.publish(self._markers.current(match))

    def _compare_cameras(self, size: tuple[int, ...], mapped: tuple[int, ...]) -> None:
        if size != tuple(mapped):
            self.get_logger().warning(
                "the camera gives {}x{} and the map was made at {}x{}: that works if they see "
                "about the same field of view".format(*size, *mapped)
            )

    def _open(self, name: str) -> str:
        file = MapFile(name)
        localiser = Localiser(Map.load(file.path), self.settings.core_config(), mask=self.mask)
        localiser.warm_up()
        with self.core_lock:
            localiser.config = self.settings.core_config()  # it may have changed meanwhile
            self.core, self._file = localiser, file
            self._current_place, self._relocalising, self._size_checked = None, False, ()
            self._markers, self._viewers = None, 0
        return f"loaded {name}, with {len(localiser.map)} keyframes"

    def _load_map(self, request: Any) -> str:
        self.ready_core()
        summary = self._open(request.path)
        self.set_parameters([Parameter("map", value=request.path)])
        return summary

    def _label_place(self, request: Any) -> str:
        core, place = self.ready_core(), self._current_place
        if place is None or not self.sees:
            raise InputError("no place is recognised now")
        if self._file.was_changed:
            raise InputError(f"{self._file.name} has changed since it was loaded: load it again")
        map_ = labelled(core.map, {place: request.label})
        saved = self._file.save(map_)
        with self.core_lock:
            core.map, self._markers, self._viewers = map_, None, 0
        return f"labelled place {place}, and {saved}"

    def _relocalise(self, _request: Any) -> str:
        check_can_relocalise(self.ready_core().map, self.settings)
        if self.health is None:
            raise InputError("the node is not active")
        self._relocalising = True
        return "the next recognised frame will send the initial pose"
