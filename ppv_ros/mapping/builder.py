"""Recordings -> a map."""

from __future__ import annotations

from ppv_ros.config import Config
from ppv_ros.errors import InputError
from ppv_ros.features.fixtures import usable_grid
from ppv_ros.frame import Frame, Image, Pose
from ppv_ros.mapping.keyframes import Sighting
from ppv_ros.mapping.map import Map, finished, starting_atlas
from ppv_ros.mapping.places import PlaceMaker
from ppv_ros.mapping.revisits import known_views
from ppv_ros.mapping.survey import Survey, Surveyor
from ppv_ros.recognition.clock import frame_of
from ppv_ros.recognition.query import Query
from ppv_ros.words.model import Model


class MapBuilder:
    """`mask` is as for `Localiser`. With `extend`, the map starts as a copy of that one."""

    def __init__(
        self, config: Config | None = None, *, mask: Image | None = None, extend: Map | None = None
    ) -> None:
        self._atlas, self.config = starting_atlas(config or Config(), extend)
        usable_grid(mask)  # so that a bad mask is refused now
        self._mask, self._frames, self._problem = mask, 0, ""
        self._surveyor: Surveyor | None = None
        self._sightings: list[Sighting] = []  # of each keyframe, for the other methods

    @property
    def model(self) -> Model:
        return self._atlas.model

    def start_recording(self, name: str = "") -> None:
        """The frames that follow are another recording, which may start anywhere."""
        self._finish_recording()
        self._surveyor, self._frames = Surveyor(name, self.model, self.config, self._mask), 0

    def add(
        self, image: Image, stamp: float | None = None, *, pose: Pose | None = None, label: str = ""
    ) -> None:
        """Raises `InputError` for an array that is no image."""
        surveyor = self._current()
        surveyor.add(frame_of(image, self._frames, stamp, pose, label))
        self._frames += 1

    def add_frame(self, frame: Frame) -> None:
        """Like `add`, but a malformed frame is skipped."""
        self._current().add_or_skip(frame)
        self._frames += 1

    def add_survey(self, survey: Survey) -> None:
        """Add a whole recording. Where it passes known places, they learn its views."""
        self._finish_recording()
        atlas, sightings, known = self._atlas, survey.sightings, dict[int, int]()
        self._problem = self._problem or survey.problem
        if sightings:
            atlas.usable = atlas.usable | survey.usable if len(atlas) else survey.usable
        if len(atlas) and self.config.places == "route":
            known = known_views((Query(s.features(), self.model) for s in sightings), atlas)
        places, stands_for = PlaceMaker(atlas, survey.recording, self.config), list[int]()
        for number, sighting in enumerate(sightings):
            earlier = survey.revisits.get(number)
            revisited = known.get(number, None if earlier is None else stands_for[earlier])
            stands_for.append(places.add(sighting, revisited))
            if self.config.method != "ppv" and stands_for[-1] == len(self._sightings):
                self._sightings.append(sighting)

    def build(self) -> Map:
        """Raises `InputError` if no frame was of use, or the budget cannot be met."""
        self._finish_recording()
        if not len(self._atlas):
            cause = f": of the first, {self._problem}" if self._problem else ""
            raise InputError(f"there is no frame to make a map of{cause}")
        atlas = self._atlas.copy()
        if self.config.method != "ppv":
            from ppv_ros.retrieval import learn_tables

            features = [sighting.features() for sighting in self._sightings]
            atlas = atlas.searched_by(
                self.config.method, learn_tables(features, atlas, self.config)
            )
        return finished(atlas, self.config)

    def _current(self) -> Surveyor:
        if self._surveyor is None:
            self._surveyor, self._frames = Surveyor("", self.model, self.config, self._mask), 0
        return self._surveyor

    def _finish_recording(self) -> None:
        surveyor, self._surveyor = self._surveyor, None
        if surveyor is not None:
            self.add_survey(surveyor.finish())
