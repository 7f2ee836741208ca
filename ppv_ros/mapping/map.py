"""A finished map."""

from __future__ import annotations

import io
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ppv_ros.config import Config
from ppv_ros.errors import InputError
from ppv_ros.frame import Image, Pose
from ppv_ros.mapping import mapfile
from ppv_ros.mapping.atlas import Atlas, Keyframe, Recording
from ppv_ros.mapping.keyframes import THUMBNAIL_PIXELS
from ppv_ros.mapping.selection import within_budget
from ppv_ros.words.model import default_model


class Place(NamedTuple):
    id: int
    label: str
    keyframes: tuple[int, ...]
    neighbours: tuple[int, ...]
    landmarks: int
    pose: Pose | None  # of its first keyframe that has one


class Map:
    """It never changes. Make one with `MapBuilder`, `LoopCloser.snapshot` or `Map.load`."""

    def __init__(self, atlas: Atlas, file_bytes: int | None = None) -> None:
        self.atlas, self._file_bytes = atlas, file_bytes

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Map:
        """Raises `InputError`, with the cause, for a file that is not a whole and sound map."""
        return cls(*mapfile.read(Path(path)))

    def save(self, path: str | PathLike[str]) -> None:
        """Raises `InputError`, and leaves `path` as it was, if it is unwritable or no map."""
        self._file_bytes = mapfile.write(self.atlas, Path(path))

    def __len__(self) -> int:
        return len(self.atlas)

    @property
    def recordings(self) -> tuple[Recording, ...]:
        return tuple(self.atlas.recordings)

    @cached_property
    def places(self) -> dict[int, Place]:
        return {place: self._place(place) for place in sorted(self.atlas.graph.views)}

    def keyframe(self, number: int) -> Keyframe:
        return self.atlas.keyframe(number)

    def thumbnail(self, number: int) -> Image | None:
        import PIL.Image

        jpeg = self.atlas.thumbnails["jpeg"][slice(*self.atlas.keyframes["thumbnails"][number])]
        try:
            with PIL.Image.open(io.BytesIO(jpeg.tobytes()), formats=["JPEG"]) as picture:
                is_small = picture.width * picture.height <= 8 * THUMBNAIL_PIXELS
                return np.asarray(picture.convert("L")) if is_small else None
        except (OSError, PIL.Image.DecompressionBombError):
            return None

    def info(self) -> dict[str, Any]:
        atlas = self.atlas
        return {
            "format_version": mapfile.FORMAT_VERSION,
            "method": atlas.method,
            "features": atlas.model.features,
            "places": len(np.unique(atlas.keyframes["place"])),
            "keyframes": len(atlas),
            "bytes": self._file_bytes or mapfile.most_bytes(atlas),
            "observations": len(atlas.observations),
            "triplets": len(atlas.index.whole(atlas.keyframes["place"]).postings),
            "burst_share": round(atlas.descriptors_kept / max(atlas.features_seen, 1), 4),
            "masked_share": round(1 - float(atlas.usable.mean()), 4),
            "posed_keyframes": int(np.isfinite(atlas.keyframes["pose"][:, 0]).sum()),
            "thumbnails": bool(len(atlas.thumbnails)),
            "recordings": [recording._asdict() for recording in atlas.recordings],
        }

    def _place(self, place: int) -> Place:
        atlas = self.atlas
        views = atlas.graph.views[place]
        neighbours = {atlas.place_of(other) for other in atlas.graph.linked(views)} - {place}
        landmarks = np.unique(np.concatenate([atlas.landmarks(view) for view in views]))
        pose = next(filter(None, (atlas.keyframe(view).pose for view in views)), None)
        label = atlas.labels.get(place, "")
        return Place(place, label, tuple(views), tuple(sorted(neighbours)), len(landmarks), pose)


def starting_atlas(config: Config, extend: Map | None) -> tuple[Atlas, Config]:
    """An atlas to add to, and the settings, with those that an extended map fixes filled in."""
    if extend is None:
        return Atlas.empty(default_model(config.features)), config
    atlas = extend.atlas
    atlas.require_ppv("extended")
    for name, fixed in (("features", atlas.model.features), ("method", atlas.method)):
        if name in config.model_fields_set and getattr(config, name) != fixed:
            raise InputError(f"the map to extend has {name}={fixed}, not {getattr(config, name)}")
    # A map that was kept free of pictures stays so, unless they are asked for.
    thumbnails = config.thumbnails and (
        "thumbnails" in config.model_fields_set or bool(len(atlas.thumbnails))
    )
    atlas = atlas.copy()
    if not thumbnails:
        nothing = np.zeros(len(atlas.thumbnails), np.bool_)
        atlas.keep_rows("thumbnails", nothing, np.zeros(len(atlas), np.int64))
    return atlas, config.replace(features=atlas.model.features, thumbnails=thumbnails)


def finished(atlas: Atlas, config: Config) -> Map:
    if not len(atlas):
        raise InputError("the map has no keyframes yet")
    return Map(atlas if config.budget is None else within_budget(atlas, config.budget))
