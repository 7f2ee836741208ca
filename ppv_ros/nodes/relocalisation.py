"""When a mapped pose may be given to a navigation stack, and how sure it is."""

from __future__ import annotations

import math

import numpy as np

from ppv_ros.errors import InputError
from ppv_ros.frame import Pose
from ppv_ros.mapping.map import Map
from ppv_ros.nodes.settings import LocaliserSettings

# A view is recognised from some way off and aside. These are RViz's for a pose set by hand.
_POSITION_SIGMA = 0.5
_ANGLE_SIGMA = math.radians(15)


def variances(map_: Map, place_id: int, pose: Pose) -> tuple[float, ...]:
    """Of x, y, z, roll, pitch and yaw: the camera may be anywhere in the place."""
    others = (map_.keyframe(number).pose for number in map_.places[place_id].keyframes)
    positions = [other.position for other in others if other and other.frame_id == pose.frame_id]
    spread = np.square(np.subtract(positions or [pose.position], pose.position)).mean(axis=0)
    return (*(spread + _POSITION_SIGMA**2).tolist(), *[_ANGLE_SIGMA**2] * 3)


def objection(pose: Pose, settings: LocaliserSettings) -> str:
    """Why poses like this one are no initial pose, or nothing if they are."""
    frame, child = pose.frame_id, pose.child_frame_id
    if frame != settings.global_frame_id:
        where = f"the frame `{frame}`" if frame else "an unnamed frame"
        return f"are in {where}, not `{settings.global_frame_id}`"
    # A pose message with no child frame, such as amcl_pose, is the base's by convention.
    if child and child not in settings.base_frame_ids:
        return f"are those of `{child}`, not of the base ({', '.join(settings.base_frame_ids)})"
    return ""


def check_can_relocalise(map_: Map, settings: LocaliserSettings) -> None:
    objections = [objection(place.pose, settings) for place in map_.places.values() if place.pose]
    if all(objections):
        cause = f"the map's poses {objections[0]}" if objections else "the map has no poses"
        raise InputError(
            f"{cause}: map a bag that was recorded while localised, with --poses /tf or /amcl_pose"
        )
