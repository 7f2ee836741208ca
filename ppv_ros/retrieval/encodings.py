"""How each method turns an image's descriptors into entries in the cells of a codebook."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ppv_ros.arrays import Array, Floats, Ints
from ppv_ros.words.vocabulary import ALTERNATIVES, DIMENSIONS, SIGNATURE_BITS, Vocabulary, Words

_BYTE_STEPS = 127


class Entries(NamedTuple):
    cells: Ints
    vectors: Array  # bits in uint64s, or whole numbers in int8s


@dataclass(frozen=True)
class Encoding:
    finish: Callable[[Floats, Vocabulary], Array]  # residuals -> stored vectors
    vector: tuple[Any, tuple[int]]  # their type and shape
    aggregated: bool = True  # an image has one entry a cell, from the sum of its residuals
    assignments: int = 1  # cells that a query's descriptor goes to; a mapped one goes to one
    coarse: bool = False  # the cells are the vocabulary's branches, not its words
    counted: bool = False  # a descriptor adds 1 to its cell, not its residual
    reranked: int = 0  # this many of the best are put in order of their RANSAC inliers

    def codebook(self, vocabulary: Vocabulary) -> Floats:
        return vocabulary.branches if self.coarse else vocabulary.centres

    def cells(self, words: Words) -> Ints:
        """A row for each descriptor, the nearest cell first."""
        return words.branches if self.coarse else words.words

    def encode(
        self, descriptors: Floats, cells: Ints, centres: Floats, vocabulary: Vocabulary
    ) -> Entries:
        """`cells` has a row for each descriptor. The entries come in order of cell."""
        order = np.argsort(cells, axis=None, kind="stable")
        members, cells = order // cells.shape[1], cells.ravel()[order]
        if self.counted:
            residuals = np.ones((len(cells), 1), np.float32)
        else:
            residuals = descriptors[members] - centres[cells]
        if self.aggregated:
            cells, firsts = np.unique(cells, return_index=True)
            residuals = np.add.reduceat(residuals, firsts)
        return Entries(cells, self.finish(residuals, vocabulary))


def _counts(sums: Floats, _vocabulary: Vocabulary) -> Array:
    return np.asarray(np.minimum(sums, _BYTE_STEPS), np.int8)


def _directions(sums: Floats, _vocabulary: Vocabulary) -> Array:
    """Each cell is scaled to one length, so that no texture outweighs the rest."""
    lengths = np.linalg.norm(sums, axis=1, keepdims=True) + 1e-9
    return np.asarray(np.rint(_BYTE_STEPS * sums / lengths), np.int8)


def _signs(residuals: Floats, vocabulary: Vocabulary) -> Array:
    return np.packbits(residuals @ vocabulary.planes > 0, axis=1).view(np.uint64)


_BITS = np.uint64, (SIGNATURE_BITS // 64,)
ENCODINGS = {
    "bow-ransac": Encoding(_counts, (np.int8, (1,)), counted=True, reranked=50),
    "vlad": Encoding(_directions, (np.int8, (DIMENSIONS,)), coarse=True),
    "smk": Encoding(_signs, _BITS, aggregated=False, assignments=ALTERNATIVES),
    "asmk": Encoding(_signs, _BITS, assignments=ALTERNATIVES),
}
