"""Runs -> the confidence model's weights."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from ppv_ros.arrays import Array
from ppv_ros.calibration.runs import Replay, Run, own_odds
from ppv_ros.recognition import belief
from ppv_ros.recognition.confidence import Weights, best_first, log_odds, probabilities

SHRINKAGE = 3e-5
FIRST_TRY = belief.Weights(
    likeness=1, lost=-0.5, ceiling=-2, tally=1, bias=1, own=0.2, lag=-1, fall=-1
)


class _Objective(NamedTuple):
    luck: float  # floors under the likelihood, where a contender is right and where none is
    mislabelled: float
    wrong_cost: float


# What matters is the order of the confident answers. Guesses that are right by luck, and errors
# in the ground truth, would decide the weights, so they are discounted until the order is found.
_ORDER = _Objective(luck=0.3, mislabelled=0.001, wrong_cost=3)
_SCALE = _Objective(luck=0.03, mislabelled=0.001, wrong_cost=1)
_TRAIL = _Objective(luck=0.03, mislabelled=0.0003, wrong_cost=1.5)


class _Loss:
    """Puts the probability on a right contender, or on none when none is right."""

    def __init__(self, replay: Replay, objective: _Objective) -> None:
        _, data_set, sizes = np.unique(replay.data_sets, return_inverse=True, return_counts=True)
        first = replay.right[:, 0]
        importance = sizes[data_set] ** -0.5 * ~np.isnan(first)  # small sets count extra
        importance *= np.where(first == 1, 1, objective.wrong_cost)
        self._importance = importance / importance.sum()
        self._findable, self._acceptable = (replay.right == 1).any(axis=1), replay.right != 0
        self._floor = np.where(self._findable, objective.luck, objective.mislabelled)

    def __call__(self, odds: Array) -> tuple[float, Array]:
        """The loss, and its gradient by the log odds."""
        shares = probabilities(odds)
        good = (shares * self._acceptable).sum(axis=1) + ~self._findable * (1 - shares.sum(axis=1))
        pull = shares * (good[:, None] - self._acceptable)
        likelihood = good + self._floor
        value = -float(self._importance @ np.log(likelihood))
        return value, pull * (self._importance / likelihood)[:, None]


def fit(runs: Sequence[Run]) -> Weights:
    view = fit_view(Replay([run for run in runs if run.single_frame]))
    return Weights(view, _fit_trail(Replay([run for run in runs if not run.single_frame]), view))


def fit_view(frames: Replay) -> Array:
    """Weigh the clues against each other, then scale and shift the result into a probability."""
    weights = _likeliest(frames.clues, _Loss(frames, _ORDER))
    shift, scale = _likeliest(log_odds(frames.clues, weights)[..., None], _Loss(frames, _SCALE))
    return np.concatenate([[shift + scale * weights[0]], scale * weights[1:]])


def _likeliest(clues: Array, loss: _Loss) -> Array:
    terms = np.concatenate([np.ones((*clues.shape[:2], 1)), np.nan_to_num(clues)], axis=2)

    def penalised(weights: Array) -> tuple[float, Array]:
        value, pull = loss(own_odds(clues, weights))
        penalty = SHRINKAGE * weights * (np.arange(len(weights)) > 0)
        return value + float(penalty @ weights), np.tensordot(pull, terms, 2) + 2 * penalty

    return np.asarray(minimize(penalised, np.zeros(terms.shape[2]), jac=True, method="L-BFGS-B").x)


def _fit_trail(replay: Replay, view: Array) -> belief.Weights:
    loss = _Loss(replay, _TRAIL)
    best = minimize(
        lambda trail: 100 * loss(replay.odds(Weights(view, belief.Weights(*trail))))[0],
        np.array(FIRST_TRY, float),
        method="BFGS",
        options={"gtol": 0.01},
    )
    return belief.Weights(*best.x)


def outcomes(runs: Sequence[Run], weights: Weights) -> tuple[Array, Array]:
    """The confidence of each best guess that can be judged, and whether it was right."""
    replay = Replay(runs)
    confidences = probabilities(replay.odds(weights))
    best = np.arange(len(confidences)), best_first(confidences)[:, 0]
    right = replay.right[best]
    return confidences[best][~np.isnan(right)], right[~np.isnan(right)] > 0
