"""Frames as a ROS 2 bag, written with no ROS."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from ppv_ros.errors import InputError
from ppv_ros.frame import NANOSECONDS, Frame, Image, Pose

_STORE = get_typestore(Stores.ROS2_HUMBLE)


def write_bag(
    path: Path | str,
    frames: Iterable[Frame],
    *,
    image_topic: str = "/camera/image_raw",
    storage: Literal["mcap", "sqlite3"] = "mcap",
) -> None:
    """Write grey or BGR frames, and odometry for those with a pose, to the new folder `path`."""
    if Path(path).exists():
        raise InputError(f"cannot record to {path}: it exists already")
    with Writer(Path(path), version=8, storage_plugin=StoragePlugin[storage.upper()]) as writer:
        connections = {}

        def write(topic: str, stamp_ns: int, message: Any) -> None:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=_STORE)
            writer.write(connections[topic], stamp_ns, _STORE.serialize_cdr(message, kind))

        for frame in frames:
            if frame.pose is not None:
                write("/odom", frame.stamp_ns, _odometry(frame.pose, frame.stamp_ns))
            if frame.image is not None:
                header = _header(frame.stamp_ns, frame.camera)
                write(image_topic, frame.stamp_ns, _image(frame.image, header))


def _message(kind: str, *fields: Any) -> Any:
    package, name = kind.split("/")
    return _STORE.types[f"{package}/msg/{name}"](*fields)


def _header(stamp_ns: int, frame_id: str) -> Any:
    stamp = _message("builtin_interfaces/Time", *divmod(stamp_ns, NANOSECONDS))
    return _message("std_msgs/Header", stamp, frame_id)


def _image(image: Image, header: Any) -> Any:
    height, width = image.shape[:2]
    encoding = "mono8" if image.ndim == 2 else "bgr8"
    step = image.size // height
    return _message("sensor_msgs/Image", header, height, width, encoding, 0, step, image.ravel())


def _odometry(pose: Pose, stamp_ns: int) -> Any:
    position = _message("geometry_msgs/Point", *pose.position)
    orientation = _message("geometry_msgs/Quaternion", *pose.orientation)
    where = _message("geometry_msgs/Pose", position, orientation)
    still = _message("geometry_msgs/Vector3", 0.0, 0.0, 0.0)
    twist = _message("geometry_msgs/Twist", still, still)
    return _message(
        "nav_msgs/Odometry",
        _header(stamp_ns, pose.frame_id),
        pose.child_frame_id,
        _message("geometry_msgs/PoseWithCovariance", where, np.zeros(36)),
        _message("geometry_msgs/TwistWithCovariance", twist, np.zeros(36)),
    )
