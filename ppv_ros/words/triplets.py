"""Word triplets: two visual words and the geometric word between them, as one sortable key.

A posting is what the index holds under a key. From its high bits: the keyframe that saw the
triplet, a tag for the landmark pair, the count of views less one, and the two residuals.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ppv_ros.arrays import Array, Floats, Ints
from ppv_ros.jit import inline, kernel
from ppv_ros.words.geometry import neighbour_pairs, pair_geometry
from ppv_ros.words.model import Model
from ppv_ros.words.vocabulary import RESIDUAL_BITS, WORDS, Words

STORED_NEIGHBOURS = 3
QUERY_NEIGHBOURS = 8  # more, since another view finds other features between a stored pair

TAG_BITS = 12
COUNT_SHIFT = 2 * RESIDUAL_BITS
MAX_COUNT = 4
TAG_SHIFT = 32
KEYFRAME_SHIFT = TAG_SHIFT + TAG_BITS

Keys = NDArray[np.uint32]
Postings = NDArray[np.uint64]


class Pairs(NamedTuple):
    features: Ints  # [pair, end]
    geometric_words: Ints  # [pair, seen from this end]

    @classmethod
    def of(cls, points: Floats, neighbours: int, model: Model) -> Pairs:
        features = neighbour_pairs(points, neighbours, model.front_end.pair_scale_ratio)
        return cls(features, model.geometry.words(pair_geometry(points, features)))


def key_count(model: Model) -> int:
    return WORDS * (WORDS + 1) // 2 * len(model.geometry.alternatives)


def pair_tags(landmarks: Array) -> Array:
    """Tell a place's landmark pairs, [pair, end], apart. One in 4,096 shares a tag with another."""
    low, high = np.sort(landmarks.astype(np.uint32), axis=1).T
    return np.asarray(((low << 16 | high) * np.uint32(2654435761)) >> (32 - TAG_BITS))


def keyframes_of(postings: Postings) -> Ints:
    return (postings >> np.uint64(KEYFRAME_SHIFT)).astype(np.int32)


def tags_of(postings: Postings) -> Ints:
    return (postings >> np.uint64(TAG_SHIFT) & np.uint64((1 << TAG_BITS) - 1)).astype(np.int32)


def counts_of(postings: Postings) -> Ints:
    return (postings >> np.uint64(COUNT_SHIFT) & np.uint64(MAX_COUNT - 1)).astype(np.int32) + 1


def with_keyframes(postings: Postings, keyframes: Array) -> Postings:
    rest = postings & np.uint64((1 << KEYFRAME_SHIFT) - 1)
    return np.asarray(rest | keyframes.astype(np.uint64) << np.uint64(KEYFRAME_SHIFT))


def with_counts(postings: Postings, counts: Array) -> Postings:
    rest = postings & ~np.uint64((MAX_COUNT - 1) << COUNT_SHIFT)
    return np.asarray(
        rest | (np.minimum(counts, MAX_COUNT) - 1).astype(np.uint64) << np.uint64(COUNT_SHIFT)
    )


def view_triplets(
    pairs: Pairs, words: Words, landmarks: Array, keyframe: int, model: Model
) -> tuple[Keys, Postings]:
    """The keys and postings of one keyframe."""
    size = len(model.geometry.alternatives)
    keys, residuals = _own_triplets(*pairs, words.words, words.residuals, size)
    origins = (keyframe << TAG_BITS | pair_tags(landmarks[pairs.features])).astype(np.uint64)
    # A burst repeats its triplets exactly, and one of each is enough.
    _, first = np.unique(keys.astype(np.uint64) << np.uint64(32) | residuals, return_index=True)
    return keys[first], (origins << np.uint64(TAG_SHIFT) | residuals)[first]


@inline
def triplet(
    u: tuple[int, int, int], v: tuple[int, int, int], geometric_words: int
) -> tuple[int, int]:
    """The key and residuals of two ends, each a word, its residual and the geometry from there.

    A pair is read from its lower word, so that it is stored and looked up once.
    """
    swap = u[0] > v[0]
    low, high, geometry = min(u[0], v[0]), max(u[0], v[0]), v[2] if swap else u[2]
    residuals = v[1] << RESIDUAL_BITS | u[1] if swap else u[1] << RESIDUAL_BITS | v[1]
    return ((high * (high + 1) >> 1) + low) * geometric_words + geometry, residuals


@kernel
def _own_triplets(
    pairs: Ints, geometry: Ints, words: Ints, residuals: Ints, geometric_words: int
) -> tuple[Keys, Postings]:
    keys, both = np.empty(len(pairs), np.uint32), np.empty(len(pairs), np.uint64)
    for pair in range(len(pairs)):
        u, v = pairs[pair, 0], pairs[pair, 1]
        ends = (words[u, 0], residuals[u, 0], geometry[pair, 0])
        keys[pair], both[pair] = triplet(
            ends, (words[v, 0], residuals[v, 0], geometry[pair, 1]), geometric_words
        )
    return keys, both
