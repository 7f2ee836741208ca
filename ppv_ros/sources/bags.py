"""A ROS 1 or ROS 2 bag as one stream of messages, whatever its storage and its state."""

from __future__ import annotations

import re
import tempfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import zstandard
from natsort import natsorted
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from ppv_ros.errors import InputError
from ppv_ros.frame import NANOSECONDS
from ppv_ros.limits import MAX_IMAGE_BYTES
from ppv_ros.sources.kinds import bag_files
from ppv_ros.sources.storage import mcap, ros1, sqlite
from ppv_ros.sources.storage.base import Channel, Entry, Storage

TF_TYPES = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")

_STORAGES: dict[bytes, Storage] = {mcap.MAGIC: mcap, ros1.MAGIC: ros1, sqlite.MAGIC: sqlite}
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_MALFORMED = (SerdeError, zstandard.ZstdError, ValueError, LookupError, AssertionError)
_PART = re.compile(r"(?P<bag>.*?)(_\d{4}(-\d\d){5})?_(?P<number>\d+)\.(mcap|db3|bag).*")


class Topic(NamedTuple):
    msgtype: str  # as ROS 2 spells it: sensor_msgs/msg/Image
    messages: int


class Record(NamedTuple):
    """One message, still serialised. Its methods raise `InputError` if it is malformed."""

    topic: str
    msgtype: str
    serialisation: str
    time_ns: int  # when it was recorded
    order: int  # position among the messages of all topics
    data: bytes

    def read(self) -> Any:
        """The message as rosbags' object. Only the standard types are known."""
        store = _typestore(self.serialisation)
        read = store.deserialize_ros1 if self.serialisation == "ros1" else store.deserialize_cdr
        try:
            return read(self._plain(), self.msgtype)
        except _MALFORMED as error:
            raise InputError(f"a malformed {self.msgtype} message") from error

    def cdr(self) -> bytes:
        """The bytes that a ROS 2 publisher would send."""
        try:
            if self.serialisation == "ros1":
                return bytes(_typestore("cdr").ros1_to_cdr(self.data, self.msgtype))
            return self._plain()
        except _MALFORMED as error:
            raise InputError(f"a malformed {self.msgtype} message") from error

    def _plain(self) -> bytes:
        if self.serialisation == "cdr" and self.data.startswith(_ZSTD_MAGIC):  # no CDR starts so
            with zstandard.ZstdDecompressor().stream_reader(self.data) as stream:
                stated = zstandard.frame_content_size(self.data)
                return stream.read(stated if 0 <= stated < MAX_IMAGE_BYTES else MAX_IMAGE_BYTES)
        return self.data


class Bag:
    """A bag's file or folder. Its metadata.yaml and its message definitions are not needed.

    Raises `InputError` if there is no intact message. `notes` says where a damaged file stopped.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.notes: list[str] = []
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        try:
            self.files = _one_recording(self.path) if self.path.is_dir() else [self.path]
            self._parts = [part for file in self.files if (part := self._open_part(file))]
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        steps = pairwise(_numbers(self.files))
        self.notes += (f"part {one + 1} is missing" for one, other in steps if other > one + 1)
        self.topics: dict[str, Topic] = {}
        for channel, count in sorted(pair for part in self._parts for pair in self._count(*part)):
            if count and channel.serialisation in ("cdr", "ros1"):
                earlier = self.topics.get(channel.topic, Topic("", 0)).messages
                self.topics[channel.topic] = Topic(channel.msgtype, earlier + count)
        if not self.topics:
            raise InputError("; ".join([f"{path} holds no ROS message", *self.notes[:1]]))

    def messages(self, topics: Collection[str]) -> Iterator[Record]:
        """The messages of these topics, in the order in which they were recorded."""
        entries = (entry for part in self._parts for entry in self._intact(*part, topics))
        for order, (channel, time_ns, data) in enumerate(entries):
            if data is not None:
                yield Record(*channel, time_ns, order, data)

    def find_topic(self, name: str, types: Collection[str], kind: str) -> str:
        """A topic's name in the bag, with or without its leading slash."""
        fitting = [topic for topic in self.topics if self.topics[topic].msgtype in types]
        for topic in sorted(fitting, key=lambda topic: topic != name):
            if topic.strip("/") == name.strip("/"):
                return topic
        choices = f"choose from {', '.join(fitting)}" if fitting else f"it has {self.listing()}"
        raise InputError(f"{self.path} has no {kind} topic {name}: {choices}")

    def listing(self) -> str:
        return ", ".join(f"{name} ({topic.msgtype})" for name, topic in self.topics.items())

    def _open_part(self, file: Path) -> tuple[Storage, Path] | None:
        if _magic(file).startswith(_ZSTD_MAGIC):
            file = self._decompressed(file)
        magic = _magic(file)
        storage = next((s for start, s in _STORAGES.items() if magic.startswith(start)), None)
        if storage is None:
            self.notes.append(f"{file.name} is {'not a bag file' if magic else 'empty'}")
            return None
        return storage, file

    def _decompressed(self, file: Path) -> Path:
        self._scratch = self._scratch or tempfile.TemporaryDirectory(prefix="ppv-")
        plain = Path(self._scratch.name, file.stem)
        try:
            with file.open("rb") as packed, plain.open("wb") as unpacked:
                zstandard.ZstdDecompressor().copy_stream(packed, unpacked)
        except zstandard.ZstdError:
            self.notes.append(f"{file.name} is damaged")
        except OSError as error:
            raise InputError(
                f"cannot unpack {file} into {plain.parent.parent} (set TMPDIR): {error.strerror}"
            ) from None
        return plain

    def _count(self, storage: Storage, file: Path) -> Iterable[tuple[Channel, int]]:
        with suppress(Exception):  # whatever is wrong with the index, the messages may be intact
            return list(storage.index(file))
        return Counter(entry.channel for entry in self._intact(storage, file, ())).items()

    def _intact(self, storage: Storage, file: Path, topics: Collection[str]) -> Iterator[Entry]:
        count = first = last = 0
        try:
            for entry in storage.entries(file, topics):
                first, last = first if count else entry.time_ns, entry.time_ns
                count += 1
                yield entry
        except Exception as error:  # each decompressor and parser has errors of its own
            if isinstance(error, OSError) and error.errno:
                raise InputError(f"cannot read {file}: {error.strerror}") from error
            damaged = f"{file.name} is cut off or damaged"
            seconds = (last - first) / NANOSECONDS
            self.notes[:] = [note for note in self.notes if not note.startswith(damaged)]
            self.notes.append(f"{damaged}: it stops after {count} messages, {seconds:.1f} s in")


def _magic(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(max(map(len, _STORAGES)))


def _one_recording(folder: Path) -> list[Path]:
    files = natsorted(bag_files(folder), key=lambda file: file.name)
    # `ros2 bag play` leaves an unpacked copy beside each compressed file.
    files = [file for file in files if file.with_suffix("") not in files]
    parts = [_PART.fullmatch(file.name) for file in files]
    # Recorders count from 0, whereas people number their runs from 1.
    is_split = len({part and part["bag"] for part in parts}) == 1 and 0 in _numbers(files)
    if len(files) > 1 and not is_split and not (folder / "metadata.yaml").exists():
        raise InputError(f"{folder} holds several bags: name each one, such as {files[0]}")
    return files


def _numbers(files: list[Path]) -> list[int]:
    return [int(part["number"]) for file in files if (part := _PART.fullmatch(file.name))]


@cache
def _typestore(serialisation: str) -> Typestore:
    """The types that we read are the same in every distribution."""
    store = get_typestore(Stores.ROS1_NOETIC if serialisation == "ros1" else Stores.ROS2_HUMBLE)
    for name in set(TF_TYPES) - set(store.types):
        store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", name))
    return store
