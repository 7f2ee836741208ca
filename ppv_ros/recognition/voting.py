"""Pairwise probabilistic voting: the paper's equations 2, 3 and 5."""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ppv_ros.arrays import Array, Flags, Floats, Ints, Scalar
from ppv_ros.jit import at_most, inline, inner, kernel, popcount, prefetch
from ppv_ros.recognition.index import PADDING, Segment
from ppv_ros.words.geometry import FAINTEST
from ppv_ros.words.model import Model
from ppv_ros.words.triplets import (
    COUNT_SHIFT,
    TAG_BITS,
    TAG_SHIFT,
    Pairs,
    triplet,
)
from ppv_ros.words.vocabulary import ALTERNATIVES, RESIDUAL_BITS, Words

# How likely a landmark pair's residuals are to differ in so many bits when it is seen again.
RESIDUAL_LIKELIHOOD = (np.linspace(1, -1, 2 * RESIDUAL_BITS + 1).clip(0) ** 2).astype(np.float32)
UNMAPPED_LIKELIHOOD = 0.05  # that a triplet is of no mapped pair: keeps a lone weak match weak
LEAST_LIKELIHOOD = np.float32(0.004)
LONGEST_LIST = 256  # postings; a triplet so common gives each of them next to no vote
MAX_HITS = 1 << 21

_BATCH = 16  # pairs whose lookups are prefetched together
_LOOKUP = np.dtype(
    [(name, np.uint32) for name in ("key", "first", "last", "begin", "end", "residuals", "pair")]
    + [("strength", np.float32)],
    align=True,
)


class _Triplets(NamedTuple):
    pairs: Ints
    geometry: Ints
    words: Ints
    residuals: Ints
    likelihoods: Floats


class _Hits(NamedTuple):
    origins: NDArray[np.uint32]
    weights: Floats
    voters: Ints  # the query's pair
    totals: Floats  # by the query's pair: the denominator of equation 3


class _Scratch(threading.local):
    """Kept between queries, since fresh pages cost more than the votes written to them."""

    def __init__(self) -> None:
        self.columns = (
            np.empty(MAX_HITS, np.uint32),
            np.empty(MAX_HITS, np.float32),
            np.empty(MAX_HITS, np.int32),
        )


_scratch = _Scratch()


class Votes(NamedTuple):
    """A row for each posting that a query's triplet met."""

    origins: NDArray[np.uint32]  # the keyframe, and the landmark pair's tag
    weights: Floats
    postings_read: int


def vote(
    pairs: Pairs, words: Words, trust: Floats, segments: Sequence[Segment], limit: int, model: Model
) -> Votes:
    """μ = p(z|τ) for every landmark pair z of the keyframes below `limit`, times the pair's trust.

    Smoothing is applied here, to the query, where it costs no memory.
    """
    likelihoods = np.exp(words.excess * np.float32(math.log(0.01) / model.word_reach))
    geometry = model.geometry
    totals = np.full(len(pairs.features), UNMAPPED_LIKELIHOOD, np.float32)
    hits = _Hits(*_scratch.columns, totals)
    query = _Triplets(*pairs, words.words, words.residuals, likelihoods)
    smoothing = geometry.alternatives, geometry.divisions[0], geometry.angle_reach
    found = read = 0
    for segment in segments:
        found, postings = _gather(query, *smoothing, segment, limit, hits, found)
        read += postings
    shares = np.sqrt(trust[pairs.features[:, 0]] * trust[pairs.features[:, 1]]) / totals
    return Votes(
        hits.origins[:found].copy(), hits.weights[:found] * shares.take(hits.voters[:found]), read
    )


@kernel
def keyframe_votes(origins: NDArray[np.uint32], weights: Floats, keyframes: int) -> Floats:
    sums = np.zeros(keyframes, np.float32)
    for hit in range(len(origins)):
        sums[origins[hit] >> TAG_BITS] += weights[hit]
    return sums


@kernel
def place_votes(
    origins: NDArray[np.uint32], weights: Floats, place_of: Ints, wanted: Flags
) -> Floats:
    """Σ of each landmark pair's greatest vote, for the wanted places."""
    kept, count = np.empty(len(origins) + 1, np.int32), 0
    for hit in range(len(origins)):
        kept[count] = hit
        count += wanted[place_of[origins[hit] >> TAG_BITS]]
    size = 2
    while size < 2 * count:
        size *= 2
    owners, greatest = np.zeros(size, np.int64), np.zeros(size, np.float32)
    sums = np.zeros(len(wanted), np.float32)
    for hit in kept[:count]:
        place = place_of[origins[hit] >> TAG_BITS]
        pair = (place + 1) << TAG_BITS | origins[hit] & ((1 << TAG_BITS) - 1)
        slot = pair * 2654435761 >> 8 & (size - 1)
        while owners[slot] != 0 and owners[slot] != pair:
            slot = (slot + 1) & (size - 1)
        sums[place] += max(weights[hit] - greatest[slot], np.float32(0))
        owners[slot], greatest[slot] = pair, max(weights[hit], greatest[slot])
    return sums


@kernel
def _gather(
    query: _Triplets,
    alternatives: Floats,
    angles: int,
    angle_reach: int,
    segment: Segment,
    limit: int,
    hits: _Hits,
    found: int,
) -> tuple[int, int]:
    """Append p(τ|z)·p(z) of each posting met, and add it to its query pair's total.

    Each pass over a batch of lookups asks for the memory that the next one reads.
    """
    lookups = np.empty(2 * _BATCH * ALTERNATIVES**2, _LOOKUP)
    size, read = len(alternatives), 0
    for batch in range(0, len(query.pairs), _BATCH):
        count = _list_alternatives(query, batch, size, lookups)
        count = _widen_angles(lookups, count, size, size // angles, angle_reach)
        _first_layer(lookups, count, segment)
        count = _second_layer(lookups, count, segment)
        if found + count * LONGEST_LIST > len(hits.origins):
            break
        for number in range(count):
            read += lookups[number]["end"] - lookups[number]["begin"]
            found = _read_postings(lookups[number], alternatives, segment, limit, hits, found)
    return found, read


@inline
def _read_postings(
    lookup: Any, alternatives: Floats, segment: Segment, limit: int, hits: _Hits, found: int
) -> int:
    last_word = len(alternatives) - 1
    layouts = alternatives[np.uint32(lookup["key"] & last_word)]
    residuals, strength, pair = lookup["residuals"], lookup["strength"], lookup["pair"]
    total = np.float32(0)
    for at in range(lookup["begin"], lookup["end"]):
        posting = segment.postings[at]
        differing = popcount((np.uint32(posting) ^ residuals) & np.uint32((1 << COUNT_SHIFT) - 1))
        views = np.float32((np.uint32(posting) >> COUNT_SHIFT) + 1)
        weight = strength * layouts[np.uint32(segment.tails[at] & last_word)]
        weight *= views * RESIDUAL_LIKELIHOOD[differing]
        origin, slot = np.uint32(posting >> np.uint64(TAG_SHIFT)), np.uint32(found)
        weight *= np.float32(origin >> TAG_BITS < limit)
        hits.origins[slot], hits.weights[slot], hits.voters[slot] = origin, weight, pair
        found += weight > LEAST_LIKELIHOOD
        total += weight
    hits.totals[pair] += total
    return found


@inner
def _list_alternatives(query: _Triplets, batch: int, size: int, lookups: Array) -> int:
    """The likely combinations of visual words of a batch of pairs."""
    words, residuals, likelihoods, count = query.words, query.residuals, query.likelihoods, 0
    for pair in range(np.uint32(batch), np.uint32(min(batch + _BATCH, len(query.pairs)))):
        u, v = np.uint32(query.pairs[pair, 0]), np.uint32(query.pairs[pair, 1])
        from_u, from_v = query.geometry[pair, 0], query.geometry[pair, 1]
        for i in range(ALTERNATIVES):
            for j in range(ALTERNATIVES - i):
                one, other = (
                    (words[u, i], residuals[u, i], from_u),
                    (words[v, j], residuals[v, j], from_v),
                )
                lookup, strength = lookups[np.uint32(count)], likelihoods[u, i] * likelihoods[v, j]
                lookup["key"], lookup["residuals"] = triplet(one, other, size)
                lookup["pair"], lookup["strength"] = pair, strength
                count += strength >= FAINTEST
    return count


@inner
def _widen_angles(lookups: Array, count: int, size: int, step: int, reach: int) -> int:
    """Give each lookup its range of keys. One that passes a full turn is split in two."""
    spare = count
    for number in range(count):
        lookup = lookups[number]
        base, angle = lookup["key"] & -size, lookup["key"] & -step
        first, last = angle - reach * step, angle + (reach + 1) * step - 1
        if first < base or last >= base + size:
            lookups[spare] = lookup
            lookups[spare]["first"] = first + size if first < base else base
            lookups[spare]["last"] = base + size - 1 if first < base else last - size
            spare += 1
        lookup["first"], lookup["last"] = max(first, base), min(last, base + size - 1)
    return spare


@inner
def _first_layer(lookups: Array, count: int, segment: Segment) -> None:
    shift, starts, tails, _ = segment
    for number in range(count):
        prefetch(starts, lookups[number]["first"] >> shift)
    for number in range(count):
        lookup = lookups[number]
        begin = starts[np.uint32(lookup["first"] >> shift)]
        end = starts[np.uint32((lookup["last"] >> shift) + 1)]
        lookup["begin"], lookup["end"] = begin, end
        prefetch(tails, begin)
        prefetch(tails, end)


@inner
def _second_layer(lookups: Array, count: int, segment: Segment) -> Scalar:
    """Narrow each lookup to its keys' postings, and keep those that have some."""
    kept: Scalar = 0
    for number in range(count):
        lookup = lookups[number]
        begin, end = _narrowed(
            segment.tails, lookup["begin"], lookup["end"], lookup["first"], lookup["last"]
        )
        keeper = np.uint32(kept)
        lookups[keeper] = lookup
        lookups[keeper]["begin"], lookups[keeper]["end"] = begin, end
        kept += (begin < end) & (end - begin <= LONGEST_LIST)
    for number in range(kept):
        prefetch(segment.postings, lookups[number]["begin"])
        prefetch(segment.postings, lookups[number]["end"] - 1)
    return kept


@inline
def _narrowed(
    tails: NDArray[np.uint16], begin: int, end: int, first: int, last: int
) -> tuple[np.uint64, np.uint64]:
    """A binary search for both ends at once. Its last four steps are one vector comparison."""
    before, through = np.uint16(first - 1), np.uint16(last)
    low = high = np.uint64(begin)
    length, one = np.uint64(end - begin), np.uint64(1)
    while length > np.uint64(PADDING):
        half = length >> one
        low += half * np.uint64(tails[low + half] <= before)
        high += half * np.uint64(tails[high + half] <= through)
        length -= half
    within = (one << length) - one
    low += popcount(at_most(tails, low, before) & within)
    high += popcount(at_most(tails, high, through) & within)
    return low if np.uint16(first) else np.uint64(begin), high
