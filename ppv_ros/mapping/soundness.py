"""Kernels do not check bounds, so every number that a file gives as an offset is checked here."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ppv_ros.arrays import Array
from ppv_ros.errors import InputError
from ppv_ros.features.fixtures import EVERYWHERE
from ppv_ros.limits import MAX_KEYFRAMES
from ppv_ros.mapping.atlas import Atlas
from ppv_ros.recognition.index import PADDING, Segment, buckets, shift_for
from ppv_ros.words.geometry import MAX_FEATURES
from ppv_ros.words.triplets import KEYFRAME_SHIFT


def checked_array(
    arrays: Mapping[str, Array], name: str, kind: Any, row: tuple[int, ...] | None
) -> Array:
    """The array, if it has this type, and rows of this shape where one is given."""
    array = arrays.get(name)
    if array is None or array.dtype != kind or not array.ndim or row not in (None, array.shape[1:]):
        raise InputError(f"its {name} table is missing or of the wrong form")
    return array


def checked_segment(arrays: Mapping[str, Array], key_count: int, keyframes: int) -> Segment:
    starts = checked_array(arrays, "index.starts", np.uint32, ())
    tails = checked_array(arrays, "index.tails", np.uint16, ())
    postings = checked_array(arrays, "index.postings", np.uint64, ())
    shift = shift_for(len(postings), key_count)
    _require(len(starts) == buckets(shift, key_count) + 1, "first layer's size")
    _require(starts[0] == 0 and starts[-1] == len(postings), "first layer's ends")
    _require((starts[:-1] <= starts[1:]).all(), "first layer's order")
    _require(len(tails) == len(postings) + PADDING, "second layer's size")
    _require(int(postings.max(initial=0)) >> KEYFRAME_SHIFT < keyframes, "postings")
    return Segment(shift, starts, tails, postings)


def check_atlas(atlas: Atlas) -> None:
    keyframes = atlas.keyframes
    for name, table in atlas.tables().items():
        _require(table.is_rectangular(), f"{name} columns")
    _require(1 <= len(atlas) <= MAX_KEYFRAMES, "count of keyframes")
    for name in ("observations", "thumbnails"):
        starts, ends = keyframes[name].T
        _require(starts[0] == 0 and ends[-1] == len(atlas.tables()[name]), f"{name} offsets")
        _require((starts[1:] == ends[:-1]).all() and (starts <= ends).all(), f"{name} offsets")
    _require(np.diff(keyframes["observations"]).max() <= MAX_FEATURES, "count of observations")
    _require(_within(keyframes["recording"], len(atlas.recordings)), "recording numbers")
    _require(_within(keyframes["place"], atlas.next_place), "place IDs")
    _require(_within(atlas.links["keyframes"], len(atlas)), "links")
    _require(keyframes["size"].min() > 0 and keyframes["pairs"].min() >= 0, "keyframes' sizes")
    poses = keyframes["pose"]
    _require((np.isfinite(poses).all(axis=1) | np.isnan(poses).all(axis=1)).all(), "poses")
    _require(atlas.usable.shape == EVERYWHERE.shape and atlas.usable.max() <= 1, "mask")


def _within(values: Array, count: int) -> bool:
    return bool(((values >= 0) & (values < count)).all())


def _require(sound: object, what: str) -> None:
    if not sound:
        raise InputError(f"there is a fault in its {what}")
