"""The camera of a bag."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from ppv_ros.errors import InputError
from ppv_ros.sources.bags import Bag
from ppv_ros.sources.images import decode, is_depth
from ppv_ros.sources.reader import Shot
from ppv_ros.sources.stamps import header_stamp

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")


class BagImages:
    has_stamps = True

    def __init__(self, bag: Bag, topic: str | None) -> None:
        self.bag = bag
        self.topic = camera_topic(bag, topic)
        self.total: int | None = bag.topics[self.topic].messages
        self.notes = bag.notes
        self.files = [*bag.files, *bag.path.glob("metadata.yaml")]

    def shots(self) -> Iterator[Shot]:
        for record in self.bag.messages([self.topic]):
            time, order = record.time_ns, record.order
            try:
                message = record.read()
            except InputError:
                yield Shot(time, time, record.read, order=order)  # loading it tells the cause
            else:
                stamp = header_stamp(message) or time
                yield Shot(
                    stamp, time, partial(decode, message), message.header.frame_id, "", order
                )


def camera_topic(bag: Bag, wanted: str | None = None) -> str:
    """The image topic that is wanted, or else the only camera. `InputError` lists the choices."""
    if wanted:
        return bag.find_topic(wanted, IMAGE_TYPES, "image")
    images = [name for name, topic in bag.topics.items() if topic.msgtype in IMAGE_TYPES]
    if not images:
        raise InputError(f"{bag.path} has no image topic: it has {bag.listing()}")
    cameras: dict[str, str] = {}
    # A camera that was recorded both raw and compressed is still one camera.
    for name in sorted(images, key=lambda name: (-bag.topics[name].messages, name)):
        if not _holds_depth(bag, name):
            cameras.setdefault(name.removesuffix("/compressed"), name)
    if not cameras:
        raise InputError(
            f"{bag.path} has only depth images: if {' or '.join(images)} is a camera, "
            "choose it with --topic"
        )
    if len(cameras) > 1:
        choices = ", ".join(sorted(cameras.values()))
        raise InputError(f"{bag.path} has several cameras: choose one with --topic from {choices}")
    return next(iter(cameras.values()))


def _holds_depth(bag: Bag, topic: str) -> bool:
    for record in islice(bag.messages([topic]), 10):
        with suppress(InputError):
            return is_depth(topic, record.read())
    return False
