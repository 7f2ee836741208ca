"""Bayes' rule along a trail: a view's own odds, and those carried from the view before."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ppv_ros.arrays import Array

NEVER = -200.0  # log odds
CERTAIN_ODDS = 8.0  # one view's own count for no more than this, either way
SELF_EVIDENT, DOUBTFUL = 7.0, 3.0  # own odds that need no way there, and that need all of it
KEPT_UNBROKEN = 9.0  # the log odds that a robot whose views overlap was not carried off
OVERLAPPING = 0.35  # `Step.unbroken` of views that more likely than not show one scene
EXPECTED_ODDS = 4.0  # the most that being expected adds to a self-evident view, against a twin
TALLIED_FROM, GIVEN_UP = -1.0, -5.0  # a view's own odds, and a trail's
TALLY_MEMORY = 0.97


class Belief(NamedTuple):
    """In one place, after one view."""

    odds: float = NEVER
    tally: float = 0.0  # the fading sum of the own odds of the views that led here


class Step(NamedTuple):
    """How a trail came to a view."""

    unbroken: float  # 0 where the view shares nothing with the one before, up to 1
    lag: float  # 0 if the trail went on, 1 if it stood still and 2 if it turned back
    level: float  # the trail's usual gain, which a true match keeps up
    chance_size: float  # the clue of that name: in a corridor a trail goes on by chance


class Weights(NamedTuple):
    entry: float  # the log odds of coming upon a place unannounced
    ceiling: float  # on the odds of a trail with nothing in its tally
    tally: float
    bias: float  # this and the rest make one view's evidence for its trail
    own: float
    lag: float
    level: float
    chance_size: float


def believe(own: Array, steps: Array, priors: Array, weights: Weights) -> tuple[Array, Array]:
    """Each contender's log odds, of being met afresh or where its trail led; and its tally.

    The first axis of `steps` is a `Step`, and that of `priors` a `Belief`.
    """
    (unbroken, lag, level, chance_size), (odds, tally) = steps, priors
    carried = _both(odds, KEPT_UNBROKEN * unbroken)
    doubt = ((SELF_EVIDENT - own) / (SELF_EVIDENT - DOUBTFUL)).clip(0, 1)
    afresh = own + doubt * weights.entry * np.minimum(unbroken / OVERLAPPING, 1)
    afresh += (1 - doubt) * carried.clip(0, EXPECTED_ODDS)

    bounded = own.clip(-CERTAIN_ODDS, CERTAIN_ODDS)
    evidence = weights.bias + weights.own * bounded + weights.lag * lag
    evidence += weights.level * level + weights.chance_size * chance_size
    followed = carried + evidence

    # Errors repeat for as long as a look-alike is in sight, so certainty grows only as a root.
    tally = TALLY_MEMORY * tally * (odds > GIVEN_UP)
    tally += (lag == 0) * np.maximum(bounded - TALLIED_FROM, 0)
    ceiling = weights.ceiling + weights.tally * np.sqrt(tally)
    return np.logaddexp(afresh, _both(followed, ceiling)), tally


def _both(odds: Array, other: Array) -> Array:
    """The log odds that two things hold together, where either seldom fails."""
    return np.asarray(-np.logaddexp(-odds, -other))
