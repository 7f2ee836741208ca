"""ROS 1 bag files."""

from __future__ import annotations

import bz2
import io
from collections.abc import Callable, Container, Iterator
from pathlib import Path
from typing import IO

import lz4.frame
from rosbags.rosbag1.reader import Header, Reader, RecordType, normalize
from rosbags.typesys.msg import normalize_msgtype

from ppv_ros.sources.storage.base import Channel, Entry, read_exactly, read_or_skip, read_some

MAGIC = b"#ROSBAG V2.0\n"

_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], IO[bytes]]] = {
    "bz2": bz2.BZ2File,
    "lz4": lz4.frame.open,
}


def index(path: Path) -> list[tuple[Channel, int]]:
    with Reader(path) as reader:
        return [(Channel(c.topic, c.msgtype, "ros1"), c.msgcount) for c in reader.connections]


def entries(path: Path, topics: Container[str]) -> Iterator[Entry]:
    channels: dict[int, Channel] = {}
    with path.open("rb") as file:
        file.seek(len(MAGIC))
        for header, length, stream in _records(file):
            kind = header.get_uint8("op")
            if kind == RecordType.MSGDATA:
                channel = channels[header.get_uint32("conn")]
                data = read_or_skip(stream, length, wanted=channel.topic in topics)
                yield Entry(channel, header.get_time("time"), data)
            elif kind == RecordType.CONNECTION:
                topic = normalize(header.get_string("topic"))
                msgtype = normalize_msgtype(_fields(stream, length).get_string("type"))
                channels[header.get_uint32("conn")] = Channel(topic, msgtype, "ros1")
            elif kind == RecordType.CHUNK_INFO:  # the index, which is written last
                return
            else:
                read_or_skip(stream, length, wanted=False)
    raise EOFError


def _records(stream: IO[bytes]) -> Iterator[tuple[Header, int, IO[bytes]]]:
    """Each record's header and length, and the stream from which the caller must take its body."""
    while prefix := stream.read(4):
        header = _fields(stream, int.from_bytes(prefix, "little"))
        length = int.from_bytes(read_exactly(stream, 4), "little")
        if header.get_uint8("op") != RecordType.CHUNK:
            yield header, length, stream
        elif (compression := header.get_string("compression")) != "none":
            yield from _records(_DECOMPRESSORS[compression](io.BytesIO(read_some(stream, length))))
        # An uncompressed chunk's records simply follow.


def _fields(stream: IO[bytes], length: int) -> Header:
    return Header.read(io.BytesIO(length.to_bytes(4, "little") + read_exactly(stream, length)))
