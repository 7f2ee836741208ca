"""Poses from a bag's pose topic, or from its transforms."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import reduce

import numpy as np

from ppv_ros.errors import InputError
from ppv_ros.frame import NANOSECONDS, Pose
from ppv_ros.sources.bags import TF_TYPES, Bag, Record
from ppv_ros.sources.poses import POSE_TYPES, TOLERANCE_NS, PoseTrack, make_pose, pose_of
from ppv_ros.sources.reader import Poses, Shot
from ppv_ros.sources.stamps import header_stamp

_BASES = ("base_link", "base_footprint")
_CORRECTION_TOLERANCE_NS = 2 * NANOSECONDS  # map -> odom comes seldom, and changes slowly


class _Run:
    """The poses of one run of the clock, and where in the bag they are."""

    def __init__(self) -> None:
        self.track = PoseTrack()
        self.places: list[tuple[int, int]] = []  # stamp and order

    def distance(self, shot: Shot) -> int:
        """How many messages lie between a frame and this run's pose for its stamp."""
        after = bisect_right(self.places, (shot.stamp_ns, 0))
        return abs(self.places[min(after, len(self.places) - 1)][1] - shot.order)


class _History:
    """Poses through resets of the clock, after which the same stamps come again."""

    def __init__(self) -> None:
        self._runs: list[_Run] = []
        self._starts: list[int] = []

    @property
    def span_ns(self) -> tuple[int, int]:
        return self._runs[0].places[0][0], self._runs[-1].places[-1][0]

    def add(self, order: int, stamp_ns: int, pose: Pose) -> None:
        if not self._runs or self._runs[-1].track.jumps_back(stamp_ns):
            self._runs.append(_Run())
            self._starts.append(order)
        self._runs[-1].track.add(stamp_ns, pose)
        self._runs[-1].places.append((stamp_ns, order))

    def at(self, shot: Shot, tolerance_ns: int = TOLERANCE_NS) -> Pose | None:
        following = bisect_right(self._starts, shot.order)
        around = self._runs[max(following - 2, 0) : following + 1]
        around.sort(key=lambda run: run.distance(shot))
        poses = (run.track.at(shot.stamp_ns, tolerance_ns) for run in around)
        return next(filter(None, poses), None)


def read_bag_poses(bag: Bag, wanted: str, camera: str) -> Poses:
    """`wanted` is a topic, or TOPIC:PARENT:CHILD to choose two frames of a transform topic."""
    name, *ends = wanted.split(":")
    topic = bag.find_topic(name, POSE_TYPES + TF_TYPES, "pose")
    is_tf = bag.topics[topic].msgtype in TF_TYPES
    if len(ends) not in ((0, 2) if is_tf else (0,)):
        raise InputError(
            f"--poses {wanted}: give a topic, or a transform such as /tf:map:base_link"
        )
    if is_tf:
        return _Transforms(bag, topic).poses([end.lstrip("/") for end in ends], camera)
    history = _History()
    for record, stamp, pose in _valid_poses(bag, [topic]):
        history.add(record.order, stamp, pose)
    return Poses(lambda _, shot: history.at(shot), history.span_ns)


def _valid_poses(bag: Bag, topics: Collection[str]) -> Iterator[tuple[Record, int, Pose]]:
    found, problem = False, "it is empty"
    for record in bag.messages(topics):
        try:
            messages = record.read().transforms if record.msgtype in TF_TYPES else [record.read()]
        except InputError as error:
            messages, problem = [], str(error)
        for message in messages:
            stamp = header_stamp(message) or record.time_ns
            try:
                yield record, stamp, pose_of(message)
                found = True
            except InputError as error:
                problem = str(error)
    if not found:
        raise InputError(f"{bag.path} has no valid pose on {min(topics)}: {problem}")


class _Transforms:
    """The tree of a transform topic and of its static twin. Each link goes by its child's name."""

    def __init__(self, bag: Bag, topic: str) -> None:
        self._topic = topic
        self._parents: dict[str, str] = {}
        self._fixed: dict[str, Pose] = {}
        self._moving: dict[str, _History] = defaultdict(_History)
        for record, stamp, pose in _valid_poses(bag, [topic, f"{topic}_static"]):
            child = pose.child_frame_id
            if self._parents.setdefault(child, pose.frame_id) != pose.frame_id:
                continue  # a second publisher gives this frame another parent
            if record.topic == topic:
                self._moving[child].add(record.order, stamp, pose)
            else:
                self._fixed[child] = pose

    def poses(self, ends: list[str], camera: str) -> Poses:
        parent, child = ends or ("map", self._robot(camera.lstrip("/")))
        links = self._links_above(child, parent)
        moving = [link for link in links if link in self._moving]
        if not moving or (ends and self._parents[links[-1]] != parent):
            known = ", ".join(f"{self._parents[link]}:{link}" for link in sorted(self._moving))
            raise InputError(
                f"{self._topic} does not tell how {child or 'the robot'} moves in {parent}: "
                f"give --poses {self._topic}:PARENT:CHILD; the moving links are {known or 'none'}"
            )
        # REP 105: the link under `odom` is the motion, and those above it are corrections.
        under_odom = (link for link in moving if self._parents[link].endswith("odom"))
        corrections = links[links.index(next(under_odom, links[-1])) + 1 :]

        def find(_: int, shot: Shot) -> Pose | None:
            chain = [self._link_at(link, shot, link in corrections) for link in reversed(links)]
            found = [pose for pose in chain if pose is not None]
            return reduce(_composed, found) if len(found) == len(chain) else None

        return Poses(find, self._moving[moving[0]].span_ns)

    def _robot(self, camera: str) -> str:
        for base in _BASES:
            named = [frame for frame in self._parents if frame.rpartition("/")[2] == base]
            if len(named) == 1:
                return named[0]
        if camera in self._parents:
            return camera
        leaves = set(self._moving) - set(self._parents.values())
        return leaves.pop() if len(leaves) == 1 else ""

    def _links_above(self, frame: str, top: str) -> list[str]:
        links: list[str] = []
        while frame != top and frame in self._parents and frame not in links:
            links.append(frame)
            frame = self._parents[frame]
        return links

    def _link_at(self, link: str, shot: Shot, is_correction: bool) -> Pose | None:
        if link not in self._moving:
            return self._fixed[link]
        tolerance = _CORRECTION_TOLERANCE_NS if is_correction else TOLERANCE_NS
        return self._moving[link].at(shot, tolerance)


def _composed(outer: Pose, inner: Pose) -> Pose:
    from scipy.spatial.transform import Rotation

    turn = Rotation.from_quat(outer.orientation)
    position = np.add(outer.position, turn.apply(inner.position))
    orientation = (turn * Rotation.from_quat(inner.orientation)).as_quat()
    return make_pose(position.tolist(), orientation.tolist(), outer.frame_id, inner.child_frame_id)
