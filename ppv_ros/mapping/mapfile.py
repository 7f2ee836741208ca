"""The map on disk: one safetensors file. docs/format.md describes it."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import cast

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from ppv_ros.arrays import Array
from ppv_ros.config import FrontEndName, MethodName
from ppv_ros.errors import InputError
from ppv_ros.files import replacing
from ppv_ros.limits import MAX_MAP_BYTES, MAX_PLACE_ID
from ppv_ros.mapping.atlas import SCHEMAS, Atlas, Recording
from ppv_ros.mapping.soundness import check_atlas, checked_array, checked_segment
from ppv_ros.mapping.table import Table
from ppv_ros.recognition.index import Index
from ppv_ros.words.model import Model
from ppv_ros.words.triplets import key_count

FORMAT_VERSION = 1
_SIGNATURE = b'{"__metadata__":{"ppv_map":"'  # after the header's 8-byte length
_HEADER_BYTES_AN_ARRAY = 90  # at most, beyond its name


class Description(BaseModel):
    """All of a map that is not an array."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    features: FrontEndName
    method: MethodName
    recordings: list[Recording]
    labels: dict[int, str]
    next_place: int = Field(ge=1, le=MAX_PLACE_ID + 1)
    features_seen: int = Field(ge=0, lt=2**63)
    descriptors_kept: int = Field(ge=0, lt=2**63)


def check_output(path: Path) -> None:
    """Refuse to write a map over anything but a map, or an empty file."""
    try:
        if not path.parent.is_dir():
            raise InputError(f"cannot write {path}: there is no folder {path.parent}")
        if path.exists() and not (path.is_file() and (not path.stat().st_size or _is_signed(path))):
            raise InputError(f"{path} exists and is not a map, so it is left as it is")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def write(atlas: Atlas, path: Path) -> int:
    """Returns the file's size."""
    check_output(path)
    if most_bytes(atlas) > MAX_MAP_BYTES:
        raise InputError(f"the map is over the limit of {MAX_MAP_BYTES:,} bytes: set a budget")
    arrays = _arrays(atlas)
    arrays["checksum"] = _checksum(arrays)
    with replacing(path) as draft:
        try:
            save_file(arrays, draft, {"ppv_map": str(FORMAT_VERSION)})
        except SafetensorError as error:
            raise InputError(f"cannot write {path}: {error}") from error
        return draft.stat().st_size


def most_bytes(atlas: Atlas) -> int:
    """The file's size, or at most 2 kB more."""
    arrays = _arrays(atlas)
    return 200 + sum(a.nbytes + len(name) + _HEADER_BYTES_AN_ARRAY for name, a in arrays.items())


def read(path: Path) -> tuple[Atlas, int]:
    """The atlas and the file's size. It is copied into memory, so the file may then be replaced."""
    try:
        size = path.stat().st_size
        if not path.is_file() or not _is_signed(path):
            raise InputError(f"{path} is not a map")
        if size > MAX_MAP_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_MAP_BYTES:,} bytes")
        with safe_open(path, framework="numpy") as file:
            _check_version(path, file.metadata()["ppv_map"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (no dict)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    except (SafetensorError, TypeError, AttributeError) as error:  # the last two: an unknown dtype
        raise InputError(f"{path} is cut short or damaged: {error}") from error
    if not np.array_equal(arrays.pop("checksum", ()), _checksum(arrays)):
        raise InputError(f"{path} is damaged: its checksum does not match")
    try:
        return _atlas(arrays), size
    except InputError as error:
        raise InputError(f"{path} is damaged: {error}") from error


def _is_signed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(8 + len(_SIGNATURE))[8:] == _SIGNATURE


def _check_version(path: Path, version: str) -> None:
    if version != str(FORMAT_VERSION):
        newer = version.isdecimal() and len(version) < 6 and int(version) > FORMAT_VERSION
        cause = (
            f"is from a newer ppv_ros (format {version}): upgrade"
            if newer
            else "has a damaged version"
        )
        raise InputError(f"{path} {cause}")


def _checksum(arrays: Mapping[str, Array]) -> Array:
    total = 0
    for name in sorted(arrays):
        array = arrays[name]
        total = zlib.crc32(f"{name} {array.dtype.name} {list(array.shape)}".encode(), total)
        total = zlib.crc32(array.reshape(-1).view(np.uint8).data, total)
    return np.array([total], np.uint32)


def _arrays(atlas: Atlas) -> dict[str, Array]:
    description = Description(
        features=cast("FrontEndName", atlas.model.features),
        **{name: getattr(atlas, name) for name in Description.model_fields if name != "features"},
    )
    segment = atlas.index.whole(atlas.keyframes["place"])
    groups = {
        **{name: table.columns() for name, table in atlas.tables().items()},
        "index": {name: getattr(segment, name) for name in ("starts", "tails", "postings")},
        "model": atlas.model.arrays(),
        "method": atlas.method_tables,
    }
    return {
        "description": np.frombuffer(description.model_dump_json().encode(), np.uint8),
        "usable": atlas.usable,
        **{
            f"{g}.{name}": np.ascontiguousarray(a)
            for g, group in groups.items()
            for name, a in group.items()
        },
    }


def _atlas(arrays: Mapping[str, Array]) -> Atlas:
    def group(prefix: str) -> dict[str, Array]:
        return {n.partition(".")[2]: a for n, a in arrays.items() if n.startswith(f"{prefix}.")}

    try:
        text = checked_array(arrays, "description", np.uint8, ()).tobytes()
        described = dict(Description.model_validate_json(text))
    except ValidationError as error:
        raise InputError(f"its description is malformed: {error.errors()[0]['msg']}") from error
    model = Model.from_arrays(described.pop("features"), group("model"))
    tables = (
        Table(
            schema, {c: checked_array(arrays, f"{name}.{c}", *form) for c, form in schema.items()}
        )
        for name, schema in SCHEMAS.items()
    )
    keyframes, observations, thumbnails, links = tables
    index = Index(key_count(model), checked_segment(arrays, key_count(model), len(keyframes)))
    usable = checked_array(arrays, "usable", np.uint8, None)
    atlas = Atlas(
        model,
        index,
        keyframes,
        observations,
        thumbnails,
        links,
        usable=usable,
        method_tables=group("method"),
        **described,
    )
    check_atlas(atlas)
    return atlas
