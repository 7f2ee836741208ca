"""Samples -> the confidence model's weights."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from ppv_ros.arrays import Array
from ppv_ros.calibration.drills import Sample
from ppv_ros.recognition.confidence import TERMS, best_first, log_odds, probabilities

SHRINKAGE = 3e-5
# The likelihood's floors. Without them, guesses that are right by luck, and errors in the ground
# truth, would flatten the model just where the threshold is.
LUCK, MISLABELLED = 0.1, 0.002
_NEVER = -200.0


def fit(samples: Sequence[Sample]) -> Array:
    """Make it likely that the probability is on a right contender, or on none when none is right."""
    judged = [sample for sample in samples if not np.isnan(sample.right[0])]
    clues, right = np.array([s.clues for s in judged]), np.array([s.right for s in judged])
    sizes = Counter(sample.data_set for sample in judged)
    importance = np.array([sizes[s.data_set] ** -0.5 for s in judged])  # small sets count extra
    importance /= importance.sum()
    terms = np.concatenate([np.ones((*right.shape, 1)), np.nan_to_num(clues)], axis=2)
    findable, acceptable = (right == 1).any(axis=1), right != 0

    def loss(weights: Array) -> tuple[float, Array]:
        shares = probabilities(_odds(clues, weights))
        good = (shares * acceptable).sum(axis=1) + ~findable * (1 - shares.sum(axis=1))
        likelihood = good + np.where(findable, LUCK, MISLABELLED)
        pull = shares * (good[:, None] - acceptable) * (importance / likelihood)[:, None]
        penalty = SHRINKAGE * weights * (np.arange(len(weights)) > 0)
        return penalty @ weights - importance @ np.log(likelihood), np.tensordot(
            pull, terms, 2
        ) + 2 * penalty

    return np.asarray(minimize(loss, np.zeros(len(TERMS)), jac=True, method="L-BFGS-B").x)


def outcomes(samples: Sequence[Sample], weights: Array) -> tuple[Array, Array]:
    """The confidence of each best guess that can be judged, and whether it was right."""
    confidences = probabilities(_odds(np.array([s.clues for s in samples]), weights))
    best = np.arange(len(samples)), best_first(confidences)[:, 0]
    right = np.array([s.right for s in samples])[best]
    return confidences[best][~np.isnan(right)], right[~np.isnan(right)] > 0


def _odds(clues: Array, weights: Array) -> Array:
    return np.nan_to_num(log_odds(clues, weights), nan=_NEVER)
