"""The work on one recording that needs no map, and so can be done anywhere."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

from ppv_ros.config import Config
from ppv_ros.errors import InputError
from ppv_ros.features.fixtures import FixtureFinder, usable_grid
from ppv_ros.features.picture import Picture
from ppv_ros.frame import Frame, Image
from ppv_ros.limits import MAX_KEYFRAMES
from ppv_ros.mapping.atlas import Recording
from ppv_ros.mapping.keyframes import KeyframeSelector, Sighting
from ppv_ros.mapping.logbook import Logbook
from ppv_ros.mapping.revisits import own_revisits
from ppv_ros.mapping.spool import Spool
from ppv_ros.recognition.query import FEWEST_FEATURES, Query
from ppv_ros.words.model import Model, default_model

MOST_HELD = 900  # frames wait, at working size, until what is fixed to the camera is known


@dataclass(frozen=True)
class Survey:
    recording: Recording
    sightings: Spool
    revisits: dict[int, int]  # among the sightings
    usable: Image
    problem: str  # why the first frame that was of no use was not


class Surveyor:
    """Takes a recording's frames in order. The result does not depend on `workers`."""

    def __init__(
        self, name: str, model: Model, config: Config, mask: Image | None, workers: int = 1
    ) -> None:
        self._model, self._config, self._mask = model, config, usable_grid(mask)
        self._logbook, self._fixtures, self._selector = (
            Logbook(name),
            FixtureFinder(),
            KeyframeSelector(),
        )
        self._pool = ThreadPoolExecutor(workers) if workers > 1 else None
        self._ahead = 2 * workers
        self._held: deque[tuple[Frame, Picture]] | None = deque()
        self._working: deque[tuple[Frame, Picture, Future[Query]]] = deque()
        self._sightings = Spool()
        self._problem = ""

    def add(self, frame: Frame) -> None:
        """Raises `InputError` for an array that is no image."""
        frame = self._logbook.note(frame)
        if self._config.places == "folders" and not frame.label:
            raise InputError("it has no folder to name its place, which places=folders needs")
        picture = Picture(frame.image, self._model.front_end.pixels)
        if picture.is_blank:
            self._problem = self._problem or "it is blank"
            return
        self._fixtures.watch(picture.grey)
        frame = replace(frame, image=None)
        if self._held is None:
            self._describe(frame, picture)
            return
        self._held.append((frame, picture))
        if self._fixtures.settled or len(self._held) >= MOST_HELD:
            self._release()

    def add_or_skip(self, frame: Frame) -> None:
        try:
            self.add(frame)
        except InputError as error:
            if len(self._sightings) > MAX_KEYFRAMES:
                raise
            self._problem = self._problem or frame.problem or str(error)

    def finish(self) -> Survey:
        self._release()
        while self._working:
            self._select_next()
        if self._pool is not None:
            self._pool.shutdown()
        is_route = self._config.places == "route"
        revisits = own_revisits(self._sightings, self._model) if is_route else {}
        usable = self._mask & self._fixtures.usable
        return Survey(self._logbook.recording, self._sightings, revisits, usable, self._problem)

    def _release(self) -> None:
        held, self._held = self._held, None
        while held:
            self._describe(*held.popleft())

    def _describe(self, frame: Frame, picture: Picture) -> None:
        usable = self._mask & self._fixtures.usable
        if self._pool is None:
            self._select(frame, picture, self._query(picture, usable))
            return
        self._working.append((frame, picture, self._pool.submit(self._query, picture, usable)))
        if len(self._working) > self._ahead:
            self._select_next()

    def _query(self, picture: Picture, usable: Image) -> Query:
        front_end = self._model.front_end
        # Only a route's keyframes are ever searched with, which takes all their features.
        share = 1.0 if self._config.places == "route" else front_end.stored_share
        return Query(
            self._model.embed(front_end.detect(picture.grey, usable)(0.0, share)), self._model
        )

    def _select_next(self) -> None:
        frame, picture, query = self._working.popleft()
        self._select(frame, picture, query.result())

    def _select(self, frame: Frame, picture: Picture, query: Query) -> None:
        if len(query.view.spots) < FEWEST_FEATURES:
            self._problem = self._problem or "it has too few features"
        elif self._config.places != "route" or self._selector.keeps(query, picture):
            self._sightings.append(
                Sighting.of(frame, picture, query.features, thumbnail=self._config.thumbnails)
            )
        if len(self._sightings) > MAX_KEYFRAMES:
            raise InputError(f"the recording is over the limit of {MAX_KEYFRAMES:,} keyframes")


def survey(
    frames: Iterable[Frame],
    config: Config,
    *,
    name: str = "",
    mask: Image | None = None,
    extend_model: Model | None = None,
    workers: int = 1,
) -> Survey:
    surveyor = Surveyor(name, extend_model or default_model(config.features), config, mask, workers)
    for frame in frames:
        surveyor.add_or_skip(frame)
    return surveyor.finish()
