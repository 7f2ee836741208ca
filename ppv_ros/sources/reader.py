"""What each kind of source provides."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

from ppv_ros.frame import Image, Pose


class Shot(NamedTuple):
    """A frame that is not decoded yet, so that skipping it costs little."""

    stamp_ns: int
    clock_ns: int  # what `start`, `end` and `rate` go by: in a bag, the time of recording
    load: Callable[[], Image]  # raises InputError; good until the next shot is asked for
    camera: str = ""
    label: str = ""
    order: int = 0  # position among a bag's messages of all topics


class Reader(Protocol):
    total: int | None
    notes: list[str]
    files: list[Path]
    has_stamps: bool  # false where they are made up, at one frame a second

    def shots(self) -> Iterator[Shot]: ...


class Poses(NamedTuple):
    """Poses to go with a source's frames."""

    find: Callable[[int, Shot], Pose | None]  # from a frame's index and the frame
    span_ns: tuple[int, int] | None = None  # of their stamps, if they go by stamps
