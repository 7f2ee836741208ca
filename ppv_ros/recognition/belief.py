"""Bayes' rule along a trail: a view's own odds, and those carried from the view before."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ppv_ros.arrays import Array

NEVER = -200.0  # log odds
CERTAIN_ODDS = 8.0  # one view's own count for no more than this, either way
SELF_EVIDENT, DOUBTFUL = 7.0, 3.0  # own odds that need no way there, and that need all of it
KEPT_UNBROKEN = 6.0  # the log odds that a robot whose views overlap was not carried off
EXPECTED_ODDS = 4.0  # the most that being expected adds to a self-evident view, against a twin
PAST_END_ODDS = 1.0  # at most, since no image tells how far past
FORK_COST = 2.0  # of a trail that another leads: both may have one belief behind them
TALLIED_FROM, GIVEN_UP = -2.0, -5.0  # a view's own odds, and a trail's
TALLY_MEMORY = 0.97


class Belief(NamedTuple):
    """In one place, after one view."""

    odds: float = NEVER
    tally: float = 0.0  # the fading sum of the own odds of the views that led here


class Step(NamedTuple):
    """How a trail came to a view."""

    unbroken: float = 0.0  # 0 where the view shares nothing with the one before, up to 1
    likeness: float = 0.0  # of those two views, over that of unrelated ones; a logarithm
    lag: float = 0.0  # 0 if the trail went on, 1 if it stood still and 2 if it turned back
    fall: float = 0.0  # of the gain, from the trail's usual one, which a true match keeps up
    lead: float = 0.0  # of the trail's support, over the best that is elsewhere
    lost: float = 0.0  # for how many views the robot has been off the map; a logarithm
    past_end: float = 0.0  # 1 where the robot seems to have gone beyond a route's end


class Weights(NamedTuple):
    likeness: float  # toward not having been carried
    lost: float  # the longer a robot finds nothing, the likelier that a find is a look-alike
    ceiling: float  # on the odds of a trail with no lead, and nothing in its tally
    tally: float
    bias: float  # this and the rest make one view's evidence for its trail
    own: float
    lag: float
    fall: float


def believe(own: Array, steps: Array, priors: Array, weights: Weights) -> tuple[Array, Array]:
    """Each contender's log odds, of being met afresh or where its trail led; and its tally.

    The first axis of `steps` is a `Step`, and that of `priors` a `Belief`.
    """
    (unbroken, likeness, lag, fall, lead, lost, past_end), (odds, tally) = steps, priors
    carried = _both(odds, KEPT_UNBROKEN * unbroken + weights.likeness * likeness)
    doubt = ((SELF_EVIDENT - own) / (SELF_EVIDENT - DOUBTFUL)).clip(0, 1)
    afresh = own + doubt * weights.lost * lost + (1 - doubt) * carried.clip(0, EXPECTED_ODDS)

    bounded = own.clip(-CERTAIN_ODDS, CERTAIN_ODDS)
    evidence = weights.bias + weights.own * bounded + weights.lag * lag**2 + weights.fall * fall
    followed = carried + evidence + FORK_COST * np.minimum(lead, 0)

    # Errors repeat for as long as a look-alike is in sight, so certainty grows only as a root.
    tally = TALLY_MEMORY * tally * (odds > GIVEN_UP)
    tally += (lag == 0) * np.maximum(bounded - TALLIED_FROM, 0)
    ceiling = weights.ceiling + weights.tally * np.sqrt(tally) + lead
    odds = np.logaddexp(afresh, _both(followed, ceiling))
    return np.where(past_end, np.minimum(odds, PAST_END_ODDS), odds), tally


def _both(odds: Array, other: Array) -> Array:
    """The log odds that two things hold together, where either seldom fails."""
    return np.asarray(-np.logaddexp(-odds, -other))
