"""A recording's sightings, which outweigh its map, and so wait on disk once there are many."""

from __future__ import annotations

import pickle
import weakref
from collections.abc import Iterable, Iterator
from itertools import pairwise
from tempfile import SpooledTemporaryFile, gettempdir

from ppv_ros.mapping.keyframes import Sighting

MOST_IN_MEMORY = 200_000_000  # bytes, or about 4,000 sightings


class Spool:
    def __init__(self, sightings: Iterable[Sighting] = ()) -> None:
        self._file = SpooledTemporaryFile(MOST_IN_MEMORY)  # noqa: SIM115
        self._bounds = [0]
        weakref.finalize(self, self._file.close)
        for sighting in sightings:
            self.append(sighting)

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __iter__(self) -> Iterator[Sighting]:
        for start, end in pairwise(self._bounds):
            self._file.seek(start)
            yield pickle.loads(self._file.read(end - start))

    def __reduce__(self) -> tuple[type[Spool], tuple[list[Sighting]]]:
        return Spool, (list(self),)

    def append(self, sighting: Sighting) -> None:
        try:
            self._file.seek(self._bounds[-1])
            self._file.write(pickle.dumps(sighting))
            self._file.flush()
        except OSError as error:
            raise OSError(
                error.errno, f"{error.strerror}: set TMPDIR to a folder with room", gettempdir()
            ) from None
        self._bounds.append(self._file.tell())
