"""What the file formats share."""

from __future__ import annotations

import os
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import IO, NamedTuple, Protocol

from ppv_ros.limits import MAX_IMAGE_BYTES


class Channel(NamedTuple):
    topic: str
    msgtype: str  # as ROS 2 spells it: sensor_msgs/msg/Image
    serialisation: str  # cdr or ros1


class Entry(NamedTuple):
    channel: Channel
    time_ns: int  # when it was recorded
    data: bytes | None  # None on a topic that was not asked for


class Storage(Protocol):
    """A module that reads one format. On a damaged file, its functions may raise anything."""

    def index(self, path: Path) -> Iterable[tuple[Channel, int]]:
        """Each channel and its number of messages, quickly."""

    def entries(self, path: Path, topics: Container[str]) -> Iterator[Entry]:
        """Every message, as far as the file is intact."""


def read_exactly(stream: IO[bytes], size: int) -> bytes:
    data = read_some(stream, size)
    if len(data) < size:
        raise EOFError
    return data


def read_some(stream: IO[bytes], size: int) -> bytes:
    if not 0 <= size <= MAX_IMAGE_BYTES:  # no message that we read is larger than an image
        raise ValueError(f"a record of {size} bytes")
    return stream.read(size)


def read_or_skip(stream: IO[bytes], size: int, *, wanted: bool) -> bytes | None:
    if wanted:
        return read_exactly(stream, size)
    if size:
        stream.seek(size - 1, os.SEEK_CUR)
        read_exactly(stream, 1)  # a seek alone would pass the end unnoticed
    return None
