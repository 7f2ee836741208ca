"""The sqlite3 storage of ROS 2."""

from __future__ import annotations

import sqlite3
from collections.abc import Container, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ppv_ros.sources.storage.base import Channel, Entry

MAGIC = b"SQLite format 3\0"


def index(path: Path) -> list[tuple[Channel, int]]:
    with _opened(path) as (database, channels):
        counts = database.execute("SELECT topic_id, count(*) FROM messages GROUP BY topic_id")
        return [(channels[number], count) for number, count in counts]


def entries(path: Path, topics: Container[str]) -> Iterator[Entry]:
    with _opened(path) as (database, channels):
        wanted = [number for number, channel in channels.items() if channel.topic in topics]
        data = f"CASE WHEN topic_id IN ({','.join('?' * len(wanted))}) THEN data END"
        query = f"SELECT topic_id, timestamp, {data} FROM messages ORDER BY id"
        for number, time_ns, payload in database.execute(query, wanted):
            yield Entry(channels[number], int(time_ns), payload)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[sqlite3.Connection, dict[int, Channel]]]:
    # `immutable` writes nothing beside the bag, but would miss what a crash left in the log.
    log = path.with_name(f"{path.name}-wal")
    mode = "mode=ro" if log.exists() and log.stat().st_size else "immutable=1"
    address = f"{path.resolve().as_uri()}?{mode}"
    with closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as database:
        database.execute("PRAGMA writable_schema=ON")  # accept a file shorter than its header says
        rows = database.execute("SELECT id, name, type, serialization_format FROM topics")
        yield database, {number: Channel(*fields) for number, *fields in rows}
