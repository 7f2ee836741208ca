"""Whether confidences are probabilities: of the answers given .9, nine in ten should be right."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

BINS = 10


class Bin(NamedTuple):
    confidence: float  # the mean
    share_right: float
    answers: int


def reliability(confidences: ArrayLike, right: ArrayLike) -> list[Bin]:
    """One bin for each tenth of the range of confidence that holds an answer."""
    stated, outcomes = np.asarray(confidences, float), np.asarray(right, bool)
    bins = np.minimum((stated * BINS).astype(int), BINS - 1)
    members = (bins == number for number in np.unique(bins))
    return [Bin(float(stated[m].mean()), float(outcomes[m].mean()), int(m.sum())) for m in members]


def expected_calibration_error(confidences: ArrayLike, right: ArrayLike) -> float:
    """The gap between confidence and the share right, averaged over answers. NaN for none."""
    bins = reliability(confidences, right)
    gaps = sum(b.answers * abs(b.confidence - b.share_right) for b in bins)
    return gaps / sum(b.answers for b in bins) if bins else math.nan
