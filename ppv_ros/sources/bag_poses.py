"""Poses from a bag's pose topic, or from its transforms."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ppv_ros.errors import InputError
from ppv_ros.frame import Pose
from ppv_ros.sources.bags import TF_TYPES, Bag, Record
from ppv_ros.sources.pose_history import PoseHistory
from ppv_ros.sources.poses import POSE_TYPES, pose_of
from ppv_ros.sources.reader import Poses
from ppv_ros.sources.stamps import header_stamp
from ppv_ros.sources.transforms import TransformTree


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
        tree = TransformTree(topic)
        for record, stamp, pose in _valid_poses(bag, [topic, f"{topic}_static"]):
            tree.add(record.order, stamp, pose, is_static=record.topic != topic)
        return tree.poses([end.lstrip("/") for end in ends], camera)
    history = PoseHistory()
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
