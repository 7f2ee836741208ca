"""Pairwise probabilistic voting: the paper's equations 2, 3 and 5."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ppv_ros.arrays import Flags, Floats, Ints
from ppv_ros.jit import inner, kernel, popcount, prefetch
from ppv_ros.recognition.index import PADDING, Segment
from ppv_ros.words.geometry import FAINTEST
from ppv_ros.words.model import Model
from ppv_ros.words.triplets import (
    COUNT_SHIFT,
    MAX_COUNT,
    TAG_BITS,
    TAG_SHIFT,
    Pairs,
    Postings,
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
_FIRST, _LAST, _KEY, _RESIDUALS, _PAIR, _BEGIN, _END = range(7)  # the rows of a batch of lookups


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
    room = min(MAX_HITS, 4 * sum(len(s.postings) for s in segments) + (1 << 16))
    hits = np.empty(room, np.uint32), np.empty(room, np.float32), np.empty(room, np.int32)
    totals = np.full(len(pairs.features), UNMAPPED_LIKELIHOOD, np.float32)
    query = (*pairs, words.words, words.residuals, likelihoods)
    smoothing = geometry.alternatives, geometry.divisions[0], geometry.angle_reach
    found = read = 0
    for segment in segments:
        found, postings = _gather(*query, *smoothing, *segment, limit, *hits, totals, found)
        read += postings
    origins, weights, voters = (column[:found] for column in hits)
    weights *= (np.sqrt(trust[pairs.features[:, 0]] * trust[pairs.features[:, 1]]) / totals)[voters]
    return Votes(origins, weights, read)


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
def _gather(  # noqa: PLR0913, PLR0917 (kernels take flat arrays)
    pairs: Ints,
    geometry: Ints,
    words: Ints,
    residuals: Ints,
    likelihoods: Floats,
    alternatives: Floats,
    angles: int,
    angle_reach: int,
    shift: int,
    starts: NDArray[np.uint32],
    tails: NDArray[np.uint16],
    postings: Postings,
    limit: int,
    origins: NDArray[np.uint32],
    weights: Floats,
    voters: Ints,
    totals: Floats,
    found: int,
) -> tuple[int, int]:
    """Append p(τ|z)·p(z) of each posting met, and add it to its query pair's total.

    Each pass over a batch asks for the memory that the next one reads.
    """
    lookups = np.empty((7, 2 * _BATCH * ALTERNATIVES**2), np.int32)
    strengths = np.empty(lookups.shape[1], np.float32)
    size, read = len(alternatives), 0
    for batch in range(0, len(pairs), _BATCH):
        count = np.int64(0)
        for pair in range(batch, min(batch + _BATCH, len(pairs))):
            count = _list_alternatives(
                pairs,
                geometry,
                pair,
                words,
                residuals,
                likelihoods,
                size,
                lookups,
                strengths,
                count,
            )
        count = _widen_angles(lookups, strengths, count, size, size // angles, angle_reach)
        _first_layer(lookups, count, shift, starts, tails)
        count = _second_layer(lookups, strengths, count, tails, postings)
        for lookup in range(count):
            begin, end = np.uint32(lookups[_BEGIN, lookup]), np.uint32(lookups[_END, lookup])
            if found + end - begin > len(origins):
                return found, read
            read += end - begin
            layout, pair = np.uint32(lookups[_KEY, lookup] & (size - 1)), lookups[_PAIR, lookup]
            total, ours = np.float32(0), np.uint32(lookups[_RESIDUALS, lookup])
            for at in range(begin, end):
                posting = postings[at]
                differing = popcount(
                    np.uint32((posting ^ ours) & np.uint64((1 << COUNT_SHIFT) - 1))
                )
                views = np.float32((np.uint32(posting) >> COUNT_SHIFT) % MAX_COUNT + 1)
                weight = strengths[lookup] * alternatives[layout, np.uint32(tails[at] & (size - 1))]
                weight *= views * RESIDUAL_LIKELIHOOD[differing]
                origin, slot = np.uint32(posting >> np.uint64(TAG_SHIFT)), np.uint32(found)
                weight = weight if origin >> TAG_BITS < limit else np.float32(0)
                origins[slot], weights[slot], voters[slot] = origin, weight, pair
                found += weight > LEAST_LIKELIHOOD
                total += weight
            totals[pair] += total
    return found, read


@inner
def _list_alternatives(  # noqa: PLR0913, PLR0917
    pairs: Ints,
    geometry: Ints,
    pair: int,
    words: Ints,
    residuals: Ints,
    likelihoods: Floats,
    size: int,
    lookups: Ints,
    strengths: Floats,
    count: np.int64,
) -> np.int64:
    """Append the pair's likely combinations of visual words."""
    u, v = np.uint32(pairs[pair, 0]), np.uint32(pairs[pair, 1])
    for i in range(ALTERNATIVES):
        for j in range(ALTERNATIVES - i):
            one = (words[u, i], residuals[u, i], geometry[pair, 0])
            other = (words[v, j], residuals[v, j], geometry[pair, 1])
            slot = np.uint32(count)
            lookups[_KEY, slot], lookups[_RESIDUALS, slot] = triplet(one, other, size)
            lookups[_PAIR, slot] = pair
            strengths[slot] = likelihoods[u, i] * likelihoods[v, j]
            count += strengths[slot] >= FAINTEST
    return count


@inner
def _widen_angles(
    lookups: Ints, strengths: Floats, count: np.int64, size: int, step: int, reach: int
) -> np.int64:
    """Give each lookup its range of keys. One that passes a full turn is split in two."""
    spare = count
    for lookup in range(count):
        key = lookups[_KEY, lookup]
        base, angle = key & -size, key & -step
        first, last = angle - reach * step, angle + (reach + 1) * step - 1
        lookups[_FIRST, lookup], lookups[_LAST, lookup] = (
            max(first, base),
            min(last, base + size - 1),
        )
        if first < base or last >= base + size:
            for row in range(_KEY, _BEGIN):
                lookups[row, spare] = lookups[row, lookup]
            lookups[_FIRST, spare] = first + size if first < base else base
            lookups[_LAST, spare] = base + size - 1 if first < base else last - size
            strengths[spare] = strengths[lookup]
            spare += 1
    return spare


@inner
def _first_layer(
    lookups: Ints,
    count: np.int64,
    shift: int,
    starts: NDArray[np.uint32],
    tails: NDArray[np.uint16],
) -> None:
    for lookup in range(count):
        prefetch(starts, lookups[_FIRST, lookup] >> shift)
    for lookup in range(count):
        begin = lookups[_BEGIN, lookup] = starts[np.uint32(lookups[_FIRST, lookup] >> shift)]
        end = lookups[_END, lookup] = starts[np.uint32((lookups[_LAST, lookup] >> shift) + 1)]
        prefetch(tails, begin)
        prefetch(tails, end)


@inner
def _second_layer(
    lookups: Ints, strengths: Floats, count: np.int64, tails: NDArray[np.uint16], postings: Postings
) -> np.int64:
    """Narrow each lookup to its keys' postings, and keep those that have some."""
    kept = np.int64(0)
    for lookup in range(count):
        begin, end = np.uint32(lookups[_BEGIN, lookup]), np.uint32(lookups[_END, lookup])
        first, last = lookups[_FIRST, lookup] & 0xFFFF, lookups[_LAST, lookup] & 0xFFFF
        begin, end = _below(tails, begin, end, first), _below(tails, begin, end, last + 1)
        slot = np.uint32(kept)
        for row in range(_KEY, _BEGIN):
            lookups[row, slot] = lookups[row, lookup]
        lookups[_BEGIN, slot], lookups[_END, slot], strengths[slot] = begin, end, strengths[lookup]
        kept += (begin < end) & (end - begin <= LONGEST_LIST)
    for lookup in range(kept):
        prefetch(postings, np.uint32(lookups[_BEGIN, lookup]))
        prefetch(postings, np.uint32(lookups[_END, lookup] - 1))
    return kept


@inner
def _below(tails: NDArray[np.uint16], begin: np.uint32, end: np.uint32, tail: int) -> np.uint32:
    """Where the tails below `tail` end: a binary search, with the last steps as one comparison."""
    start, length = np.uint64(begin), np.uint64(end - begin)
    while length > np.uint64(PADDING):
        half = length >> np.uint64(1)
        start += half if tails[start + half] < tail else np.uint64(0)
        length -= half
    lower, bound, within = np.int32(0), np.int32(tail), np.int32(length)
    for step in range(PADDING):
        lower = np.int32(
            lower + ((np.int32(tails[start + np.uint64(step)]) < bound) & (np.int32(step) < within))
        )
    return np.uint32(start + np.uint64(lower))
