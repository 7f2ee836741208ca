"""What a map keeps for these methods, and the checks on it when it is read back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ppv_ros.arrays import Array, Floats, Ints
from ppv_ros.config import Config
from ppv_ros.errors import InputError
from ppv_ros.features.bursts import aggregate, find_bursts
from ppv_ros.features.features import Features
from ppv_ros.mapping.atlas import Atlas
from ppv_ros.retrieval.encodings import ENCODINGS
from ppv_ros.retrieval.ransac import Stored
from ppv_ros.retrieval.similarity import InvertedFile, inverse_frequencies
from ppv_ros.words.observations import pack
from ppv_ros.words.vocabulary import DIMENSIONS, WORDS, Vocabulary

CENTRE_INERTIA = 20  # a shipped centre counts as this many of the map's descriptors


def learn_tables(keyframes: Sequence[Features], atlas: Atlas, config: Config) -> dict[str, Array]:
    """Bursts are merged here, on the map's side alone."""
    model, encoding = atlas.model, ENCODINGS[config.method]
    vocabulary = model.vocabulary
    kept = [features.best(model.front_end.stored_share) for features in keyframes]
    bursts = [find_bursts(features, model.bursts, config.burst_share) for features in kept]
    merged = [aggregate(f.descriptors, b) for f, b in zip(kept, bursts, strict=True)]
    assigned = [(each, encoding.cells(vocabulary.encode(each))[:, :1]) for each in merged]
    centres = _adapted(encoding.codebook(vocabulary), assigned)
    entries = [encoding.encode(*each, centres.astype(np.float32), vocabulary) for each in assigned]
    weights = inverse_frequencies(entries, len(centres))
    if encoding.coarse:  # nearly every image is in every cell
        weights[:] = 1
    # A burst's members share its descriptor, and keep their positions.
    members = [f._replace(descriptors=m[b]) for f, m, b in zip(kept, merged, bursts, strict=True)]
    tables = _stored(members, vocabulary)._asdict()
    if encoding.counted:  # tf-idf weighs both vectors
        return tables | InvertedFile.of(entries, weights**2)._asdict()
    return tables | InvertedFile.of(entries, weights)._asdict() | {"centres": centres}


def check_tables(atlas: Atlas) -> None:
    """Kernels do not check bounds, so every offset is checked here. Raises `InputError`."""
    encoding, tables = ENCODINGS[atlas.method], atlas.method_tables
    cells = len(encoding.codebook(atlas.model.vocabulary))

    def check(name: str, kind: Any, *shape: int, below: float = np.inf) -> None:
        array = tables.get(name, np.empty(0))
        sound = array.dtype == kind and array.shape == shape and np.isfinite(array).all()
        if not sound or (below < np.inf and not ((array >= 0) & (array < below)).all()):
            raise InputError(f"there is a fault in its {atlas.method} table {name}")

    def offsets(name: str, count: int) -> int:
        check(name, np.int64, count + 1)
        if tables[name][0] or (tables[name][1:] < tables[name][:-1]).any():
            raise InputError(f"there is a fault in the order of its {atlas.method} table {name}")
        return int(tables[name][-1])

    entries = offsets("starts", cells)
    check("images", np.int32, entries, below=len(atlas))
    check("vectors", encoding.vector[0], entries, *encoding.vector[1])
    check("weights", np.float32, cells, below=1e3)
    check("norms", np.float32, len(atlas), below=1e9)
    rows = offsets("firsts", len(atlas))
    check("words", np.uint16, rows, below=WORDS)
    check("signatures", np.uint64, rows, 2)
    check("spots", np.uint32, rows)
    if not encoding.counted:
        check("centres", np.float16, cells, DIMENSIONS)


def _adapted(codebook: Floats, assigned: Sequence[tuple[Floats, Ints]]) -> Array:
    """Centres moved to the map's own descriptors, or all its residuals would point one way."""
    sums, counts = CENTRE_INERTIA * codebook.astype(float), np.full(len(codebook), CENTRE_INERTIA)
    for descriptors, cells in assigned:
        np.add.at(sums, cells[:, 0], descriptors.astype(float))
        counts += np.bincount(cells[:, 0], minlength=len(codebook))
    return np.asarray(sums / counts[:, None], np.float16)


def _stored(keyframes: Sequence[Features], vocabulary: Vocabulary) -> Stored:
    words = [vocabulary.encode(features.descriptors) for features in keyframes]
    return Stored(
        np.cumsum([0, *(len(features.points) for features in keyframes)], dtype=np.int64),
        np.concatenate([each.words[:, 0] for each in words]).astype(np.uint16),
        np.concatenate([each.signatures for each in words]),
        np.concatenate([pack(features.points) for features in keyframes]),
    )
