"""Map files, which other programs may replace while a node runs."""

from __future__ import annotations

import os
from pathlib import Path

from ppv_ros.errors import InputError
from ppv_ros.mapping.map import Map


def path_of(text: str) -> Path:
    """No shell expands the tilde in `map:=~/office.ppv`."""
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path's raises for an unknown user)


def starting_map(output: MapFile, extend: str) -> Map | None:
    """What a live map starts as. It never replaces an older one, or a respawn would wipe it out."""
    base = Map.load(path_of(extend)) if extend else None
    if not output.has_content:
        return base
    saved = Map.load(output.path)
    if base and saved.recordings[: len(base.recordings)] != base.recordings:
        raise InputError(
            f"{output.name} exists, and was not made from {extend}: "
            "continue it without `extend`, or name a new file"
        )
    return saved


class MapFile:
    """A path, and the version of it that this node has seen."""

    def __init__(self, name: str | Path) -> None:
        self.name = str(name)
        self.path = path_of(self.name)
        self._seen = self._version()

    @property
    def was_changed(self) -> bool:
        """By someone else, whose work a save would destroy."""
        return self._version() not in (self._seen, None)

    @property
    def has_content(self) -> bool:
        return self.path.is_file() and self.path.stat().st_size > 0

    def is_named(self, name: str) -> bool:
        return path_of(name).resolve() == self.path.resolve()

    def save(self, map_: Map) -> str:
        map_.save(self.path)
        self._seen = self._version()
        return f"saved {self.name}, with {len(map_)} keyframes"

    def _version(self) -> tuple[int, int, int] | None:
        try:
            status = self.path.stat()
        except OSError:
            return None  # loading or saving tells the cause
        return status.st_ino, status.st_size, status.st_mtime_ns
