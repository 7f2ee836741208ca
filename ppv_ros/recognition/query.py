"""One frame's features with their words, ready to search with or to compare with another."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ppv_ros.arrays import Array
from ppv_ros.features.features import Features
from ppv_ros.recognition.matching import Probe
from ppv_ros.recognition.verification import Verified, compare
from ppv_ros.words.model import Model
from ppv_ros.words.observations import Observations, unpack

FEWEST_FEATURES = 20
FEWEST_INLIERS = 15  # as in the paper, two views with fewer do not overlap
SAME_VIEW = 0.25  # of the likeness that a view has with itself
STILL_PIXELS = 3.0
STILL_SHARE = 0.5  # of the matches' weight; the rest may be noise, or people walking by
STILL_LANDMARKS = 25
FIXTURE_SHIFT, FIXED_PIXELS = 10.0, 1.5  # of a clique, and of one match
FIXED_SHARE = 0.7  # of the clique
FIXTURE_SHARE = 0.47  # of the cells that hold features
FIXTURE_GRID = 6


class Overlap(NamedTuple):
    likeness: float  # 1 for the same image, and about 0.01 for unrelated ones
    agreement: float  # the part of it that is in the clique
    inliers: int
    shift: float

    @property
    def is_still(self) -> bool:
        steady = self.shift < STILL_PIXELS and self.inliers >= STILL_LANDMARKS
        return steady and self.agreement > STILL_SHARE * self.likeness

    @property
    def is_same_view(self) -> bool:
        """Whether the later frame adds nothing to the earlier one."""
        return self.likeness > SAME_VIEW or self.is_still


class Query:
    def __init__(self, embedded: Features, model: Model) -> None:
        self.features, self.model = embedded, model
        self.words = model.vocabulary.encode(embedded.descriptors)

    @classmethod
    def recalled(cls, view: Observations, model: Model) -> Query:
        """A stored view as a query. Its signatures give its descriptors back, roughly."""
        signs = np.unpackbits(view.signatures.view(np.uint8), axis=1).astype(np.float32) * 2 - 1
        embedded = signs @ model.vocabulary.planes.T
        embedded /= np.linalg.norm(embedded, axis=1, keepdims=True) + 1e-6
        return cls(Features(unpack(view.spots), embedded, np.zeros(len(signs), np.float32)), model)

    @cached_property
    def probe(self) -> Probe:
        return Probe.of(self.features.points, self.words)

    @cached_property
    def view(self) -> Observations:
        """The features that a keyframe would keep."""
        whole = Observations.of(self.features.points, self.features.ranks, self.words)
        return whole.rows(self.features.ranks < self.model.front_end.stored_share)

    def overlap(self, view: Observations) -> Overlap:
        found, count = compare(self.probe, view), max(len(view.spots), 1)
        self.dismiss_fixtures(found, lambda _: view)
        likeness, weight = float(found.likeness[0]) / count, float(found.weight[0]) / count
        return Overlap(likeness, weight, int(found.size[0]), float(found.shift[0]))

    def dismiss_fixtures(self, found: Verified, view_of: Callable[[int], Observations]) -> None:
        """Void each clique that has not moved and keeps to one part of the image, like a bumper.

        This serves until such things are masked, and in maps too short to find them in.
        """
        for view in np.flatnonzero((found.shift < FIXTURE_SHIFT) & (found.size > 0)).tolist():
            features, rows = found.matches(view)
            moves = self.features.points[features, :2] - unpack(view_of(view).spots[rows])[:, :2]
            fixed = features[np.abs(moves).max(axis=1) < FIXED_PIXELS]
            if len(fixed) > FIXED_SHARE * len(features):
                cells, all_cells = (
                    len(set(self._cells[fixed].tolist())),
                    len(set(self._cells.tolist())),
                )
                if cells < FIXTURE_SHARE * all_cells:
                    found.dismiss(view)

    @cached_property
    def _cells(self) -> Array:
        positions = self.features.points[:, :2]
        column, row = (positions * FIXTURE_GRID // (positions.max(axis=0, initial=0) + 1)).T
        return np.asarray(row * FIXTURE_GRID + column)
