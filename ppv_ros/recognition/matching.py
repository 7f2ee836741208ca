"""Dense matching of a query's features to a keyframe's, by signature."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ppv_ros.arrays import Floats, Ints, Signatures
from ppv_ros.jit import NO_KEY, inner, kernel, padded, popcount
from ppv_ros.words.geometry import MAX_FEATURES
from ppv_ros.words.observations import Observations
from ppv_ros.words.vocabulary import BRANCHES, Words

FURTHEST_MATCH = 38  # bits of 128
WORTHLESS = 46  # a match's weight falls to nothing at this distance
UNIT = 4096  # weights are whole numbers, so that sums compare exactly
CROWD_SAMPLE = 24_000  # observations that stand for the whole map
CROWD_BRANCHES = 2
CROWD_KEYFRAMES = 60  # a feature with one perfect match in so many keyframes has half the weight
BURST_WEIGHT = 1.5


class Lists(NamedTuple):
    """Signatures filed by branch of the vocabulary."""

    starts: Ints
    low: Signatures
    high: Signatures
    owners: Ints  # each one's feature; padding has a number that loses every comparison


class Probe(NamedTuple):
    """A query, ready to be matched to many keyframes."""

    points: Floats
    trust: Floats  # p(landmark | observation) of a perfect match: low for what is everywhere
    lists: Lists

    @classmethod
    def of(cls, points: Floats, words: Words) -> Probe:
        trust = np.ones(max(len(points), 1), np.float32)  # what has no match reads the first
        return cls(points, trust, Lists(*_file_by_branch(words.signatures, words.branches)))


class Crowd:
    """An even sample of a map, which tells how much of the whole map a feature resembles."""

    def __init__(self, observations: Observations, keyframes: int) -> None:
        self.keyframes = keyframes
        stride = len(observations.spots) // CROWD_SAMPLE + 1
        sample = observations.rows(slice(None, None, stride))
        branches = (sample.kinds % BRANCHES).astype(np.int32)[:, None]
        self._lists = _file_by_branch(sample.signatures.copy(), branches)
        self._scale = np.float32(stride * CROWD_KEYFRAMES / max(keyframes, CROWD_KEYFRAMES))

    def trust(self, words: Words, own: Lists) -> Floats:
        """A burst in the query, as along a railing, is distrusted like what the map is full of."""
        in_map = _resemblance(words.signatures, words.branches, CROWD_BRANCHES, *self._lists)
        in_query = _resemblance(words.signatures, words.branches, 1, *own) - 1  # less itself
        return np.asarray(1 / (1 + self._scale * in_map + BURST_WEIGHT * in_query), np.float32)


@inner
def match_view(
    probe: Probe, signatures: Signatures, kinds: NDArray[np.uint8], matches: Ints
) -> None:
    """Each observation's nearest feature, as weight × MAX_FEATURES + feature; 0 for none."""
    starts, low, high, owners = probe.lists
    for observation in range(len(kinds)):
        branch = kinds[observation] % BRANCHES
        our_low, our_high = signatures[observation, 0], signatures[observation, 1]
        nearest = NO_KEY
        for at in range(np.uint32(starts[branch]), np.uint32(starts[branch + 1])):
            bits = np.int32(popcount(low[at] ^ our_low) + popcount(high[at] ^ our_high))
            nearest = min(nearest, np.int32(bits * MAX_FEATURES + owners[at]))
        matches[observation] = nearest
    for observation in range(len(kinds)):  # branch-free, as matches are unpredictable
        key = np.uint32(matches[observation])
        distance = key // MAX_FEATURES
        is_near = distance <= FURTHEST_MATCH
        feature = np.uint32(key % MAX_FEATURES * is_near)
        closeness = np.float32(WORTHLESS - distance) / np.float32(WORTHLESS)
        weight = int(UNIT * closeness * closeness * probe.trust[feature]) + 1
        matches[observation] = is_near * (weight * MAX_FEATURES + feature)


@kernel
def _file_by_branch(
    signatures: Signatures, branches: Ints
) -> tuple[Ints, Signatures, Signatures, Ints]:
    starts, ends = np.zeros(BRANCHES + 1, np.int32), np.zeros(BRANCHES, np.int32)
    for feature in range(len(branches)):
        for rank in range(branches.shape[1]):
            ends[branches[feature, rank]] += 1
    for branch in range(BRANCHES):
        starts[branch + 1] = starts[branch] + padded(ends[branch])
        ends[branch] = starts[branch]
    low, high = np.zeros(starts[-1], np.uint64), np.zeros(starts[-1], np.uint64)
    owners = np.empty(starts[-1], np.int32)
    for at in range(len(owners)):
        owners[at] = 1 << 30
    for feature in range(len(branches)):
        for rank in range(branches.shape[1]):
            at = ends[branches[feature, rank]]
            low[at], high[at], owners[at] = signatures[feature, 0], signatures[feature, 1], feature
            ends[branches[feature, rank]] += 1
    return starts, low, high, owners


@kernel
def _resemblance(
    signatures: Signatures,
    branches: Ints,
    beam: int,
    starts: Ints,
    low: Signatures,
    high: Signatures,
    _: Ints,
) -> Floats:
    """The summed weights of each feature's matches. Padding is far from any real signature."""
    sums = np.empty(len(signatures), np.float32)
    for feature in range(len(signatures)):
        our_low, our_high, total = signatures[feature, 0], signatures[feature, 1], np.int32(0)
        for rank in range(beam):
            branch = branches[feature, rank]
            for at in range(np.uint32(starts[branch]), np.uint32(starts[branch + 1])):
                distance = np.int32(popcount(low[at] ^ our_low) + popcount(high[at] ^ our_high))
                closeness = np.int32(WORTHLESS - distance if distance <= FURTHEST_MATCH else 0)
                total = np.int32(total + closeness * closeness)
        sums[feature] = total / WORTHLESS**2
    return sums
