"""MCAP files, of the ROS 2 and the ROS 1 profile."""

from __future__ import annotations

import io
import struct
from collections.abc import Callable, Container, Iterator
from pathlib import Path
from typing import IO

import lz4.frame
import zstandard
from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from rosbags.typesys.msg import normalize_msgtype

from ppv_ros.sources.storage.base import Channel, Entry, read_exactly, read_or_skip, read_some

MAGIC = b"\x89MCAP0\r\n"

_RECORD = struct.Struct("<BQ")  # opcode, length
_MESSAGE = struct.Struct("<H4xQ8x")  # channel, log time
_CHUNK = struct.Struct("<28xI")  # the length of the compression's name
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], IO[bytes]]] = {
    b"zstd": lambda stream: zstandard.ZstdDecompressor().stream_reader(stream),
    b"lz4": lz4.frame.open,
}


def index(path: Path) -> Iterator[tuple[Channel, int]]:
    with path.open("rb") as file:
        summary = SeekingReader(file).get_summary()
    if summary is None or summary.statistics is None:
        raise LookupError("no summary")
    for number, count in summary.statistics.channel_message_counts.items():
        yield _channel(summary.channels[number], summary.schemas), count


def entries(path: Path, topics: Container[str]) -> Iterator[Entry]:
    schemas: dict[int, records.Schema] = {}
    channels: dict[int, Channel] = {}
    with path.open("rb") as file:
        file.seek(len(MAGIC))
        for opcode, length, stream in _records(file):
            if opcode == Opcode.MESSAGE:
                number, time_ns = _MESSAGE.unpack(read_exactly(stream, _MESSAGE.size))
                channel = channels[number]
                data = read_or_skip(stream, length - _MESSAGE.size, wanted=channel.topic in topics)
                yield Entry(channel, time_ns, data)
            elif opcode == Opcode.SCHEMA:
                schema = records.Schema.read(_body(stream, length))
                schemas[schema.id] = schema
            elif opcode == Opcode.CHANNEL:
                declared = records.Channel.read(_body(stream, length))
                channels[declared.id] = _channel(declared, schemas)
            elif opcode in (Opcode.DATA_END, Opcode.FOOTER):
                return
            else:
                read_or_skip(stream, length, wanted=False)
    raise EOFError


def _records(stream: IO[bytes]) -> Iterator[tuple[int, int, IO[bytes]]]:
    """Each record's opcode and length, and the stream from which the caller must take its body."""
    while head := stream.read(_RECORD.size):
        opcode, length = _RECORD.unpack(head)
        if not opcode:
            raise EOFError  # after a power loss, a file may end in zeros
        if opcode != Opcode.CHUNK:
            yield opcode, length, stream
            continue
        (name_length,) = _CHUNK.unpack(read_exactly(stream, _CHUNK.size))
        compression = read_exactly(stream, name_length)
        size = int.from_bytes(read_exactly(stream, 8), "little")
        if compression:  # otherwise the chunk's records simply follow
            yield from _records(_DECOMPRESSORS[compression](io.BytesIO(read_some(stream, size))))


def _body(stream: IO[bytes], length: int) -> ReadDataStream:
    return ReadDataStream(io.BytesIO(read_exactly(stream, length)))


def _channel(channel: records.Channel, schemas: dict[int, records.Schema]) -> Channel:
    name = schemas[channel.schema_id].name if channel.schema_id else ""
    msgtype = normalize_msgtype(name) if name.count("/") == 1 else name
    return Channel(channel.topic, msgtype, channel.message_encoding)
