"""Have I been here before? Recognition in a map that is made as the robot goes."""

from __future__ import annotations

from dataclasses import replace

from ppv_ros.config import Config
from ppv_ros.errors import InputError
from ppv_ros.features.fixtures import FixtureFinder, usable_grid
from ppv_ros.features.picture import Picture
from ppv_ros.frame import Frame, Image, Pose
from ppv_ros.mapping.keyframes import KeyframeSelector, Sighting
from ppv_ros.mapping.logbook import Logbook
from ppv_ros.mapping.map import Map, finished, starting_atlas
from ppv_ros.mapping.places import PlaceMaker
from ppv_ros.recognition.answers import answer
from ppv_ros.recognition.clock import Clock, frame_of
from ppv_ros.recognition.match import Match, Reason, State
from ppv_ros.recognition.query import FEWEST_FEATURES, Query
from ppv_ros.recognition.recency import Recency
from ppv_ros.recognition.recogniser import Recogniser
from ppv_ros.recognition.verdict import Verdict
from ppv_ros.stopwatch import Stopwatch
from ppv_ros.threads import allowance
from ppv_ros.words.practice import practice_image


class LoopCloser:
    """`mask` is as for `Localiser`. With `extend`, the map starts as a copy of that one."""

    def __init__(
        self,
        config: Config | None = None,
        *,
        mask: Image | None = None,
        extend: Map | None = None,
        name: str = "live",
    ) -> None:
        self._atlas, self.config = starting_atlas(config or Config(), extend)
        if self.config.method != "ppv" or self.config.places != "route":
            raise InputError("closing loops needs the ppv method, and places of a route")
        self._name, self._mask = name, usable_grid(mask)
        self._usable_before = extend.atlas.usable if extend else None
        self._fixtures, self._recogniser = FixtureFinder(), Recogniser(self._atlas)
        self._frames = 0
        self.reset()

    def __len__(self) -> int:
        return len(self._atlas)

    @property
    def full(self) -> bool:
        """A full map learns nothing more, but still closes loops."""
        return len(self) >= self.config.max_keyframes

    @property
    def current_place(self) -> int | None:
        """The place that the latest keyframe was learnt into, or was recognised as."""
        here = self._places.here if self._places else None
        return None if here is None else self._atlas.place_of(here)

    def reset(self) -> None:
        """Keep the map, and go on as if with a new recording, from anywhere."""
        self._clock, self._logbook, self._recency = (
            Clock(),
            Logbook(self._name),
            Recency(self._atlas),
        )
        self._selector = KeyframeSelector()
        self._places: PlaceMaker | None = None
        self._recogniser.forget()

    def warm_up(self) -> None:
        """Load the kernels now, so that the first real frames are as quick as the rest."""
        scratch = LoopCloser(Config(features=self.config.features, exclude_recent=0))
        for seed in (0, 1, 0):
            scratch.add(practice_image(seed))

    def label(self, place_id: int, text: str) -> None:
        self._atlas.label(place_id, text)

    def snapshot(self) -> Map:
        """The map so far. Raises `InputError` while it is empty."""
        atlas, usable = self._atlas.copy(), self._mask & self._fixtures.usable
        atlas.usable = usable if self._usable_before is None else usable | self._usable_before
        return finished(atlas, self.config)

    def add(self, image: Image, stamp: float | None = None, *, pose: Pose | None = None) -> Match:
        """Answer a frame, then learn it. Raises `InputError` for an array that is no image."""
        return self._add(frame_of(image, self._frames, stamp, pose))

    def add_frame(self, frame: Frame) -> Match:
        """Like `add`, but a malformed frame is answered, as `bad_image`."""
        try:
            return self._add(frame)
        except InputError:
            return Match(State.UNKNOWN, Reason.BAD_IMAGE)

    def _add(self, frame: Frame) -> Match:
        atlas, recogniser, stopwatch = self._atlas, self._recogniser, Stopwatch()
        allowance.cores = self.config.threads
        picture = Picture(frame.image, atlas.model.front_end.pixels)
        frame = self._follow(frame)
        if picture.is_blank or self.config.single_frame:
            recogniser.forget()
        if picture.is_blank:
            return answer(Verdict(), picture, atlas, self.config.threshold, stopwatch)
        self._fixtures.watch(picture.grey)
        describe = atlas.model.front_end.detect(picture.grey, self._mask & self._fixtures.usable)
        upright = recogniser.query(describe, 0.0, stopwatch)
        query = (
            recogniser.query(describe, recogniser.roll, stopwatch) if recogniser.roll else upright
        )
        limit = self._recency.limit(self.config.exclude_recent)
        verdict = recogniser.recognise_query(query, limit, stopwatch, describe)
        objection = self._recency.objection(verdict, self.config.exclude_recent)
        match = answer(
            verdict, picture, atlas, self.config.threshold, stopwatch, objection=objection
        )
        revisited = verdict.ranking[0] if match.state is State.RECOGNISED else None
        moved_on = verdict.features >= FEWEST_FEATURES and self._selector.keeps(upright, picture)
        if moved_on:
            self._recency.step()
            self._learn(frame, picture, upright, revisited if verdict.is_certain else None)
        stopwatch.lap("mapping")
        return replace(match, closes_loop=moved_on and revisited is not None)

    def _follow(self, frame: Frame) -> Frame:
        if self._clock.jumps(frame.stamp_ns):
            self._recogniser.forget()
            if self._clock.went_back:  # a restart, and so a new odometry frame
                self.reset()
                self._clock.jumps(frame.stamp_ns)
        self._frames += 1
        frame = self._logbook.note(frame)
        if self._places is not None:
            self._atlas.describe_recording(self._places.recording, self._logbook.recording)
        self._recency.follow(frame)
        return frame

    def _learn(self, frame: Frame, picture: Picture, query: Query, revisited: int | None) -> None:
        if self.full:
            if self._places is not None:
                self._places.here = revisited
            return
        if self._places is None:
            self._places = PlaceMaker(self._atlas, self._logbook.recording, self.config)
        sighting = Sighting.of(frame, picture, query.features, thumbnail=self.config.thumbnails)
        self._places.add(sighting, revisited)
