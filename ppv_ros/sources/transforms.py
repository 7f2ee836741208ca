"""A robot's poses, from a recorded tree of transforms."""

from __future__ import annotations

from collections import defaultdict
from functools import reduce

import numpy as np

from ppv_ros.errors import InputError
from ppv_ros.frame import NANOSECONDS, Pose
from ppv_ros.sources.pose_history import PoseHistory
from ppv_ros.sources.poses import TOLERANCE_NS, make_pose
from ppv_ros.sources.reader import Poses, Shot

_BASES = ("base_link", "base_footprint")
_CORRECTION_TOLERANCE_NS = 2 * NANOSECONDS  # map -> odom comes seldom, and changes slowly


class TransformTree:
    """Each link goes by its child's name. `topic` is for messages."""

    def __init__(self, topic: str) -> None:
        self._topic = topic
        self._parents: dict[str, str] = {}
        self._fixed: dict[str, Pose] = {}
        self._moving: dict[str, PoseHistory] = defaultdict(PoseHistory)

    def add(self, order: int, stamp_ns: int, pose: Pose, *, is_static: bool) -> None:
        child = pose.child_frame_id
        if self._parents.setdefault(child, pose.frame_id) != pose.frame_id:
            return  # a second publisher gives this frame another parent
        if is_static:
            self._fixed[child] = pose
        else:
            self._moving[child].add(order, stamp_ns, pose)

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
