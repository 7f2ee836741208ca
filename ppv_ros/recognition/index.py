"""The two-layer inverted index, from a triplet's key to its postings."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ppv_ros.arrays import Ints
from ppv_ros.jit import LANES
from ppv_ros.limits import MAX_PLACE_ID
from ppv_ros.words.triplets import (
    TAG_BITS,
    Keys,
    Postings,
    counts_of,
    keyframes_of,
    tags_of,
    with_counts,
)

PADDING = LANES  # the second layer is searched this many keys at a time
POSTINGS_A_BUCKET = 6
PLACE_BITS = MAX_PLACE_ID.bit_length()
MOST_WAITING = 2000  # keyframes
SLAB = 1 << 22  # keys; a large index is merged a slab at a time, to need little spare memory
GROWTH = 12  # a segment is merged into its elder once it is this close in size


class Segment(NamedTuple):
    """Postings sorted by key, in flat arrays.

    The first layer is addressed by the key's leading bits, which hold the pair of visual words.
    It takes as many bits as the postings pay for, so that a small map stays small.
    """

    shift: int  # bits of the key that the first layer leaves out
    starts: NDArray[np.uint32]  # the first layer
    tails: NDArray[np.uint16]  # the second: each posting's low 16 key bits, and PADDING spares
    postings: Postings

    @classmethod
    def of(cls, keys: Keys, postings: Postings, key_count: int) -> Segment:
        """`keys` must be sorted."""
        shift = shift_for(len(keys), key_count)
        bounds = np.arange(buckets(shift, key_count) + 1, dtype=np.uint32) << shift
        tails = np.zeros(len(keys) + PADDING, np.uint16)
        tails[: len(keys)] = keys
        return cls(shift, np.searchsorted(keys, bounds).astype(np.uint32), tails, postings)

    def between(self, first: int, end: int) -> tuple[Keys, Postings]:
        """The keys and postings in a range of keys, whose ends are multiples of 2**16."""
        starts = self.starts[first >> self.shift : (end >> self.shift) + 1]
        heads = first + (np.arange(len(starts) - 1, dtype=np.uint32) << self.shift)
        rows = slice(starts[0], starts[-1])
        return np.repeat(heads, np.diff(starts)) | self.tails[rows], self.postings[rows]

    def keys(self) -> Keys:
        return self.between(0, 1 << 32)[0]


def shift_for(postings: int, key_count: int) -> int:
    return min(max((key_count * POSTINGS_A_BUCKET // max(postings, 1)).bit_length(), 4), 16)


def buckets(shift: int, key_count: int) -> int:
    return (key_count >> shift) + 1


def segment_bytes(postings: int, key_count: int) -> int:
    return (
        4 * (buckets(shift_for(postings, key_count), key_count) + 1) + 10 * postings + 2 * PADDING
    )


class Index:
    """A few segments of falling size, so that a place is added without rebuilding the whole."""

    def __init__(self, key_count: int, whole: Segment | None = None) -> None:
        self.key_count = key_count
        self._segments = [] if whole is None else [whole]
        self._waiting: list[tuple[Keys, Postings]] = []
        self._first_waiting = 0
        self._is_whole = whole is not None

    def add(self, keyframe: int, keys: Keys, postings: Postings) -> None:
        if not self._waiting:
            self._first_waiting = keyframe
        self._waiting.append((keys, postings))
        self._is_whole = False
        if len(self._waiting) >= MOST_WAITING:
            self._pack_waiting()

    def segments(self, limit: int) -> list[Segment]:
        """Segments that hold every keyframe below `limit`. Later ones wait, and join in batches."""
        if self._waiting and self._first_waiting < limit:
            parts, self._waiting = self._waiting, []
            size = sum(len(keys) for keys, _ in parts)
            while self._segments and len(self._segments[-1].postings) < GROWTH * size:
                elder = self._segments.pop()
                parts.insert(0, (elder.keys(), elder.postings))
                size += len(elder.postings)
            self._segments.append(Segment.of(*_merged(parts), self.key_count))
        return self._segments

    def whole(self, place_of: Ints) -> Segment:
        """Become one segment, in which a triplet that a landmark pair showed again has a count."""
        if not self._is_whole:
            self._pack_waiting()
            room = sum(len(segment.postings) for segment in self._segments)
            keys, postings, size = np.empty(room, np.uint32), np.empty(room, np.uint64), 0
            has_tracks = len(np.unique(place_of)) < len(place_of)
            for first in range(0, self.key_count, SLAB):
                slab = _merged([s.between(first, first + SLAB) for s in self._segments])
                slab = _counted(*slab, place_of) if has_tracks and len(slab[0]) else slab
                rows, size = slice(size, size + len(slab[0])), size + len(slab[0])
                keys[rows], postings[rows] = slab
            self._segments = [Segment.of(keys[:size], postings[:size], self.key_count)]
            self._is_whole = True
        return self._segments[0]

    def _pack_waiting(self) -> None:
        self._segments.append(Segment.of(*_merged(self._waiting), self.key_count))
        self._waiting = []

    def triplets(self) -> tuple[Keys, Postings]:
        """Everything, sorted by key."""
        return _merged([(s.keys(), s.postings) for s in self._segments] + self._waiting)

    def copy(self) -> Index:
        twin = Index(self.key_count)
        twin._segments, twin._waiting = list(self._segments), list(self._waiting)
        twin._first_waiting, twin._is_whole = self._first_waiting, self._is_whole
        return twin


def _counted(keys: Keys, postings: Postings, place_of: Ints) -> tuple[Keys, Postings]:
    identities = keys.astype(np.uint64) << np.uint64(PLACE_BITS + TAG_BITS)
    identities |= place_of[keyframes_of(postings)].astype(np.uint64) << np.uint64(TAG_BITS)
    identities |= tags_of(postings).astype(np.uint64)
    order = np.argsort(identities, kind="stable")
    identities, postings = identities[order], postings[order]
    first = np.flatnonzero(np.concatenate([[True], identities[1:] != identities[:-1]])[: len(keys)])
    return keys[first], with_counts(postings[first], np.add.reduceat(counts_of(postings), first))


def _merged(parts: list[tuple[Keys, Postings]]) -> tuple[Keys, Postings]:
    keys = np.concatenate([np.empty(0, np.uint32), *(keys for keys, _ in parts)])
    order = np.argsort(keys, kind="stable")  # which merges sorted runs in linear time
    postings = np.concatenate([np.empty(0, np.uint64), *(postings for _, postings in parts)])
    return keys[order], postings[order]
