"""The per-frame path of these methods. Each frame is answered by itself."""

from __future__ import annotations

from functools import cache

import numpy as np

from ppv_ros.features.features import Describer
from ppv_ros.mapping.atlas import Atlas
from ppv_ros.recognition.query import FEWEST_FEATURES
from ppv_ros.recognition.verdict import Verdict
from ppv_ros.retrieval.encodings import ENCODINGS
from ppv_ros.retrieval.grounds import contenders, guesses
from ppv_ros.retrieval.ransac import Stored, Verifier
from ppv_ros.retrieval.similarity import InvertedFile
from ppv_ros.stopwatch import Stopwatch

DEEPEST = 10_000  # candidates; all of Oxford's or Paris's images, for mean average precision


class Retriever:
    def __init__(self, atlas: Atlas) -> None:
        self._atlas, self._encoding = atlas, ENCODINGS[atlas.method]
        tables = atlas.method_tables
        self._file = InvertedFile(*(tables[name] for name in InvertedFile._fields))
        self._stored = Stored(*(tables[name] for name in Stored._fields))
        self._centres = tables.get("centres", np.empty(0)).astype(np.float32)

    def forget(self) -> None:
        """There is nothing to forget."""

    def recognise(self, describe: Describer, limit: int, stopwatch: Stopwatch) -> Verdict:
        features, encoding = describe(0.0, 1.0), self._encoding
        stopwatch.lap("features")
        if len(features.points) < FEWEST_FEATURES:
            return Verdict(features=len(features.points))
        vocabulary = self._atlas.model.vocabulary
        descriptors = vocabulary.embed(features.descriptors)
        words = vocabulary.encode(descriptors)
        stopwatch.lap("words")

        cells = encoding.cells(words)[:, : encoding.assignments]
        entries = encoding.encode(descriptors, cells, self._centres, vocabulary)
        similarities = self._file.similarities(entries)[:limit]
        ranking = np.argsort(-similarities, kind="stable")[:DEEPEST].tolist()
        stopwatch.lap("search")

        inliers = cache(Verifier(features.points, words, self._stored).inliers)
        shortlist = slice(encoding.reranked)
        ranking[shortlist] = sorted(ranking[shortlist], key=lambda k: -len(inliers(k)[0]))
        field = contenders(ranking, self._atlas)
        verdict = Verdict(
            guesses(field, [inliers(keyframe)[0] for keyframe in field]),
            tuple(ranking),
            *inliers(ranking[0]),
            features=len(descriptors),
            postings_read=self._file.postings(entries),
        )
        stopwatch.lap("ransac")
        return verdict
