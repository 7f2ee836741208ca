"""A map's contents, in the form that grows and is searched."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ppv_ros.arrays import Array, Flags
from ppv_ros.errors import InputError
from ppv_ros.features.fixtures import EVERYWHERE
from ppv_ros.files import printable
from ppv_ros.frame import Image, Pose
from ppv_ros.limits import MAX_LABEL_LENGTH
from ppv_ros.mapping.graph import Graph
from ppv_ros.mapping.table import Schema, Table
from ppv_ros.recognition.index import Index
from ppv_ros.words.model import Model
from ppv_ros.words.observations import Observations
from ppv_ros.words.triplets import key_count

VIEWS_A_PASS = 3  # one pass gives a place at most this many, so that places stay small
SHARED_FRAMES = ("", "map", "earth")  # all others start anew with each recording

SCHEMAS: dict[str, Schema] = {
    "keyframes": {
        "recording": (np.int32, ()),
        "frame": (np.int64, ()),
        "stamp_ns": (np.int64, ()),
        "place": (np.int32, ()),
        "size": (np.int32, (2,)),
        "pose": (np.float64, (7,)),  # NaN for none
        "pairs": (np.int32, ()),  # how many landmark pairs it saw, for η
        "observations": (np.int64, (2,)),  # its first row there, and the one after its last
        "thumbnails": (np.int64, (2,)),
    },
    "observations": {
        "signatures": (np.uint64, (2,)),
        "spots": (np.uint32, ()),
        "kinds": (np.uint8, ()),
        "landmarks": (np.uint16, ()),  # numbered within the place
    },
    "thumbnails": {"jpeg": (np.uint8, ())},
    "links": {"keyframes": (np.int32, (2,))},
}


class Recording(NamedTuple):
    name: str
    camera: str = ""
    frames: int = 0  # how many were read
    pose_frame: str = ""
    pose_child_frame: str = ""


class Keyframe(NamedTuple):
    recording: int
    frame: int
    stamp_ns: int
    place_id: int
    pose: Pose | None
    size: tuple[int, int]  # of the original image


@dataclass(eq=False)
class Atlas:
    model: Model
    index: Index
    keyframes: Table
    observations: Table
    thumbnails: Table
    links: Table
    recordings: list[Recording] = field(default_factory=list)
    labels: dict[int, str] = field(default_factory=dict)
    next_place: int = 0  # IDs are never used again, even after a place is removed
    usable: Image = field(default_factory=lambda: EVERYWHERE)  # not fixed to the camera
    features_seen: int = 0
    descriptors_kept: int = 0  # of those, after bursts were merged
    method: str = "ppv"
    method_tables: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def empty(cls, model: Model) -> Atlas:
        keyframes, observations, thumbnails, links = map(Table, SCHEMAS.values())
        return cls(model, Index(key_count(model)), keyframes, observations, thumbnails, links)

    def __len__(self) -> int:
        return len(self.keyframes)

    def tables(self) -> dict[str, Table]:
        return {name: getattr(self, name) for name in SCHEMAS}

    def copy(self) -> Atlas:
        """Cheap: the rows are shared."""
        tables = (table.copy() for table in self.tables().values())
        twin = replace(
            self,
            index=self.index.copy(),
            recordings=list(self.recordings),
            labels=dict(self.labels),
        )
        twin.keyframes, twin.observations, twin.thumbnails, twin.links = tables
        return twin

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.links["keyframes"], self.keyframes["place"])

    def link(self, a: int, b: int) -> None:
        if a != b and b not in self.graph.linked([a]):
            self.graph.link(a, b)
            self.links.append(1, keyframes=(a, b))

    def existing(self, place: int) -> int:
        if not self.graph.views.get(place):
            raise InputError(f"the map has no place {place}")
        return place

    def label(self, place: int, text: str) -> None:
        self.labels[self.existing(place)] = checked_label(text)

    def place_of(self, keyframe: int) -> int:
        return int(self.keyframes["place"][keyframe])

    def keyframe(self, number: int) -> Keyframe:
        row = {name: self.keyframes[name][number].tolist() for name in SCHEMAS["keyframes"]}
        source, (x, y, z, *turn) = self.recordings[row["recording"]], row["pose"]
        pose = Pose((x, y, z), tuple(turn), source.pose_frame, source.pose_child_frame)
        return Keyframe(
            row["recording"],
            row["frame"],
            row["stamp_ns"],
            row["place"],
            None if np.isnan(x) else pose,
            tuple(row["size"]),
        )

    def rows_of(self, keyframe: int) -> slice:
        return slice(*self.keyframes["observations"][keyframe])

    def all_observations(self) -> Observations:
        return Observations(*(self.observations[name] for name in Observations._fields))

    def view(self, keyframe: int) -> Observations:
        return self.all_observations().rows(self.rows_of(keyframe))

    def landmarks(self, keyframe: int) -> Array:
        return self.observations["landmarks"][self.rows_of(keyframe)]

    def describe_recording(self, number: int, recording: Recording) -> None:
        """Add or update a recording. Its poses get a frame of their own, unless in a shared one."""
        name = recording.pose_frame
        if name not in SHARED_FRAMES and any(
            r.pose_frame == name for r in self.recordings[:number]
        ):
            recording = recording._replace(pose_frame=f"recording_{number}/{name}")
        self.recordings[number : number + 1] = [recording._replace(name=printable(recording.name))]

    def keep_rows(self, name: str, kept: Flags, lengths: Array) -> None:
        """Thin the observations or the thumbnails, leaving `lengths` rows to each keyframe."""
        setattr(self, name, self.tables()[name].rows(kept))
        ends = np.cumsum(lengths, dtype=np.int64)
        self.keyframes = self.keyframes.copy(**{name: np.stack([ends - lengths, ends], axis=1)})

    def with_observations(self, kept: Flags) -> Atlas:
        thinned, before = self.copy(), np.concatenate([[0], np.cumsum(kept)])
        thinned.keep_rows(
            "observations", kept, np.diff(before[self.keyframes["observations"]])[:, 0]
        )
        return thinned

    def searched_by(self, method: str, tables: dict[str, Array]) -> Atlas:
        """The same places, with another method's tables in place of landmarks and triplets."""
        bare = self.with_observations(np.zeros(len(self.observations), np.bool_))
        bare.index, bare.method, bare.method_tables = Index(self.index.key_count), method, tables
        return bare

    def require_ppv(self, purpose: str) -> None:
        if self.method != "ppv":
            raise InputError(
                f"only a ppv map can be {purpose}, and this one's method is {self.method}"
            )


def checked_label(text: str) -> str:
    if len(text) > MAX_LABEL_LENGTH:
        raise InputError(
            f"a label of {len(text)} characters is over the limit of {MAX_LABEL_LENGTH}"
        )
    return printable(text)
