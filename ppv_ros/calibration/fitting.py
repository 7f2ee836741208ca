"""Samples -> the confidence model's weights."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from ppv_ros.arrays import Array
from ppv_ros.calibration.drills import Sample
from ppv_ros.recognition.confidence import best_first, log_odds, probabilities

SHRINKAGE = 3e-5
_NEVER = -200.0


class _Objective(NamedTuple):
    luck: float  # floors under the likelihood, where a contender is right and where none is
    mislabelled: float
    wrong_cost: float


# What matters is the order of the confident answers. Guesses that are right by luck, and errors
# in the ground truth, would decide the weights, so they are discounted until the order is found.
_ORDER = _Objective(luck=0.3, mislabelled=0.001, wrong_cost=3)
_SCALE = _Objective(luck=0.03, mislabelled=0.001, wrong_cost=1)


def fit(samples: Sequence[Sample]) -> Array:
    """Weigh the clues against each other, then scale and shift the result into a probability."""
    judged = [sample for sample in samples if not np.isnan(sample.right[0])]
    clues = np.array([sample.clues for sample in judged])
    weights = _likeliest(clues, judged, _ORDER)
    shift, scale = _likeliest(log_odds(clues, weights)[..., None], judged, _SCALE)
    return np.concatenate([[shift + scale * weights[0]], scale * weights[1:]])


def _likeliest(clues: Array, samples: Sequence[Sample], objective: _Objective) -> Array:
    """Put the probability on a right contender, or on none when none is right."""
    right, sizes = np.array([s.right for s in samples]), Counter(s.data_set for s in samples)
    importance = np.array([sizes[s.data_set] ** -0.5 for s in samples])  # small sets count extra
    importance *= np.where(right[:, 0] == 1, 1, objective.wrong_cost)
    importance /= importance.sum()
    terms = np.concatenate([np.ones((*right.shape, 1)), np.nan_to_num(clues)], axis=2)
    findable, acceptable = (right == 1).any(axis=1), right != 0

    def loss(weights: Array) -> tuple[float, Array]:
        shares = probabilities(_odds(clues, weights))
        good = (shares * acceptable).sum(axis=1) + ~findable * (1 - shares.sum(axis=1))
        likelihood = good + np.where(findable, objective.luck, objective.mislabelled)
        pull = shares * (good[:, None] - acceptable) * (importance / likelihood)[:, None]
        penalty = SHRINKAGE * weights * (np.arange(len(weights)) > 0)
        return penalty @ weights - importance @ np.log(likelihood), np.tensordot(
            pull, terms, 2
        ) + 2 * penalty

    return np.asarray(minimize(loss, np.zeros(terms.shape[2]), jac=True, method="L-BFGS-B").x)


def outcomes(samples: Sequence[Sample], weights: Array) -> tuple[Array, Array]:
    """The confidence of each best guess that can be judged, and whether it was right."""
    confidences = probabilities(_odds(np.array([s.clues for s in samples]), weights))
    best = np.arange(len(samples)), best_first(confidences)[:, 0]
    right = np.array([s.right for s in samples])[best]
    return confidences[best][~np.isnan(right)], right[~np.isnan(right)] > 0


def _odds(clues: Array, weights: Array) -> Array:
    return np.nan_to_num(log_odds(clues, weights), nan=_NEVER)
