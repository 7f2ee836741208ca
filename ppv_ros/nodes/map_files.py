"""Map files, which other programs may replace while a node runs."""

from __future__ import annotations

from pathlib import Path

from ppv_ros.mapping.map import Map


def path_of(text: str) -> Path:
    return Path(text).expanduser()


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
