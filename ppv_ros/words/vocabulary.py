"""Descriptors -> visual words and binary signatures."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ppv_ros.arrays import Floats, Ints, Scalar, Signatures
from ppv_ros.jit import NO_KEY, inline, kernel, next_key
from ppv_ros.threads import product

DIMENSIONS = 64
BRANCHES, LEAVES = 64, 16  # the words are the leaves of a two-level tree
WORDS = BRANCHES * LEAVES
BEAM = 5  # branches searched for a feature's matches
WORD_BEAM = 3  # and for its words
ALTERNATIVES = 3  # words looked up for a query feature
SIGNATURE_BITS = 128
RESIDUAL_BITS = 15

_INDEX_BITS = 8  # a distance with its index in the low bits sorts as one integer
_DISTANCE_UNIT = np.float32(1 << 18)


class Words(NamedTuple):
    """A row a feature. Along a row the nearest comes first."""

    signatures: Signatures  # two halves of 64 bits
    branches: Ints
    words: Ints
    residuals: Ints  # which side of each word the descriptor lies on, in the leading dimensions
    excess: Floats  # squared distance to each word, beyond that to the nearest


@dataclass(frozen=True)
class Vocabulary:
    projection: Floats  # [descriptor length, DIMENSIONS]
    offset: Floats  # [DIMENSIONS]
    planes: Floats  # [DIMENSIONS, SIGNATURE_BITS]
    branches: Floats  # [BRANCHES, DIMENSIONS]
    centres: Floats  # [WORDS, DIMENSIONS], branch by branch

    def embed(self, descriptors: Floats) -> Floats:
        """Unit vectors in a space learnt so that two sights of one point lie close."""
        embedded = product(descriptors, self.projection)
        _centre_and_normalise(embedded, self.offset)
        return embedded

    def encode(self, embedded: Floats) -> Words:
        products = product(embedded, self._planes_and_branches)
        bits = np.packbits(products[:, :SIGNATURE_BITS] > 0, axis=1)
        shape = (len(embedded), ALTERNATIVES)
        words = Words(
            bits.view(np.uint64),
            np.empty((len(embedded), BEAM), np.int32),
            np.empty(shape, np.int32),
            np.empty(shape, np.int32),
            np.empty(shape, np.float32),
        )
        _descend(embedded, products, self.centres, *self._squared_lengths, words)
        return words

    @cached_property
    def _planes_and_branches(self) -> Floats:
        return np.hstack([self.planes, self.branches.T])

    @cached_property
    def _squared_lengths(self) -> tuple[Floats, Floats]:
        return (self.branches**2).sum(axis=1), (self.centres**2).sum(axis=1)


@kernel
def _centre_and_normalise(vectors: Floats, offset: Floats) -> None:
    for row in range(len(vectors)):
        length = np.float32(1e-12)
        for d in range(DIMENSIONS):
            vectors[row, d] -= offset[d]
            length += vectors[row, d] * vectors[row, d]
        for d in range(DIMENSIONS):
            vectors[row, d] /= np.sqrt(length)


@inline
def _sortable(squared_length: float, dot: float, index: int) -> np.int32:
    distance = np.float32(1) + squared_length - np.float32(2) * dot
    return np.int32(np.int32(distance * _DISTANCE_UNIT) << _INDEX_BITS | index)


@kernel
def _descend(
    embedded: Floats,
    products: Floats,
    centres: Floats,
    branch_lengths: Floats,
    centre_lengths: Floats,
    found: Words,
) -> None:
    _, branches, words, residuals, excess = found
    count = len(branch_lengths)  # not a constant, or LLVM would unroll its loops into scalar code
    branch_keys, word_keys = np.empty(count, np.int32), np.empty(count, np.int32)
    for spare in range(count):
        word_keys[spare] = NO_KEY
    index_mask = (1 << _INDEX_BITS) - 1
    for feature in range(len(embedded)):
        for branch in range(BRANCHES):
            dot = products[feature, SIGNATURE_BITS + branch]
            branch_keys[branch] = _sortable(branch_lengths[branch], dot, branch)
        key = -NO_KEY
        for rank in range(BEAM):
            key = next_key(branch_keys, key)
            branches[feature, rank] = key & index_mask
        for rank in range(WORD_BEAM):
            for leaf in range(LEAVES):
                word, slot = (
                    np.uint32(branches[feature, rank] * LEAVES + leaf),
                    rank * LEAVES + leaf,
                )
                dot = np.float32(0)
                for d in range(DIMENSIONS):
                    dot += embedded[feature, d] * centres[word, d]
                word_keys[slot] = _sortable(centre_lengths[word], dot, slot)
        nearest: Scalar = 0
        key = -NO_KEY
        for rank in range(ALTERNATIVES):
            key = next_key(word_keys, key)
            slot, distance = key & index_mask, key >> _INDEX_BITS
            nearest = distance if rank == 0 else nearest
            word = np.uint32(branches[feature, slot // LEAVES] * LEAVES + slot % LEAVES)
            sides = 0
            for d in range(RESIDUAL_BITS + 1):  # one too many fills the vector
                sides |= (embedded[feature, d] > centres[word, d]) << d
            words[feature, rank], residuals[feature, rank] = word, sides % (1 << RESIDUAL_BITS)
            excess[feature, rank] = (distance - nearest) / _DISTANCE_UNIT
