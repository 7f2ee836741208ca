"""The poster's one similarity, S(X, Y) = ν(X) ν(Y) Σ w_c M(X_c, Y_c), over an inverted file."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ppv_ros.arrays import Array, Floats, Ints, Longs, Signatures
from ppv_ros.jit import kernel, popcount
from ppv_ros.retrieval.encodings import Entries
from ppv_ros.words.vocabulary import SIGNATURE_BITS

# σ(u) = u^α above τ, by Hamming distance. These are the usual α = 3 and τ = 0.
_AGREEMENT = 1 - 2 * np.arange(SIGNATURE_BITS + 1) / SIGNATURE_BITS
SELECTIVITY = (np.maximum(_AGREEMENT, 0) ** 3).astype(np.float32)


class InvertedFile(NamedTuple):
    starts: Longs  # of each cell's entries, and the end of the last
    images: Ints  # of each entry
    vectors: Array
    weights: Floats  # w_c
    norms: Floats  # ν of each image

    @classmethod
    def of(cls, images: Sequence[Entries], weights: Floats) -> InvertedFile:
        cells, vectors = (np.concatenate(column) for column in zip(*images, strict=True))
        owners = np.repeat(np.arange(len(images), dtype=np.int32), [len(i.cells) for i in images])
        order = np.argsort(cells, kind="stable")
        norms = np.array([_norm(entries, weights) for entries in images], np.float32)
        return cls(_starts(cells[order], weights), owners[order], vectors[order], weights, norms)

    def similarities(self, query: Entries) -> Floats:
        sums = _sums(query, self.weights, self.starts, self.images, self.vectors, len(self.norms))
        return sums * self.norms * _norm(query, self.weights)

    def postings(self, query: Entries) -> int:
        return int(np.diff(self.starts)[query.cells].sum())


def inverse_frequencies(images: Sequence[Entries], cell_count: int) -> Floats:
    """Smoothed, so that a cell in every image, as in a map of one, still counts a little."""
    seen = np.bincount(np.concatenate([np.unique(i.cells) for i in images]), minlength=cell_count)
    return np.asarray(np.log((len(images) + 1) / (seen + 0.5)), np.float32)


def _starts(ordered_cells: Ints, weights: Floats) -> Longs:
    return np.searchsorted(ordered_cells, np.arange(len(weights) + 1)).astype(np.int64)


def _norm(entries: Entries, weights: Floats) -> np.float32:
    alone = _starts(entries.cells, weights), np.zeros(len(entries.cells), np.int32)
    own = _sums(entries, weights, *alone, entries.vectors, 1)[0]
    return np.float32(own**-0.5 if own > 0 else 0)


def _sums(
    query: Entries, weights: Floats, starts: Longs, images: Ints, vectors: Array, count: int
) -> Floats:
    sums = np.zeros(count, np.float32)
    add = _add_selective if vectors.dtype == np.uint64 else _add_linear
    add(query.cells, query.vectors, weights, starts, images, vectors, sums)
    return sums


@kernel
def _add_selective(
    cells: Ints,
    asked: Signatures,
    weights: Floats,
    starts: Longs,
    images: Ints,
    stored: Signatures,
    sums: Floats,
) -> None:
    """An entry's n matches in one image count √n times, as in SMK's usual guard against bursts."""
    for row, cell in enumerate(cells):
        low, high, weight = asked[row, 0], asked[row, 1], weights[cell]
        entry, end = starts[cell], starts[cell + 1]
        while entry < end:
            image, total, first = images[entry], np.float32(0), entry
            while entry < end and images[entry] == image:
                distance = popcount(low ^ stored[entry, 0]) + popcount(high ^ stored[entry, 1])
                total += SELECTIVITY[distance]
                entry += 1
            sums[image] += weight * total / np.sqrt(np.float32(entry - first))


@kernel
def _add_linear(
    cells: Ints,
    asked: Array,
    weights: Floats,
    starts: Longs,
    images: Ints,
    stored: Array,
    sums: Floats,
) -> None:
    for row, cell in enumerate(cells):
        for entry in range(np.uint64(starts[cell]), np.uint64(starts[cell + 1])):
            product = np.float32(0)
            for d in range(stored.shape[1]):
                product += np.float32(asked[row, d]) * np.float32(stored[entry, d])
            sums[np.uint32(images[entry])] += weights[cell] * product
