"""A robot that knows where it is gets carried elsewhere on the route. How soon does it know again?

python benchmarks/kidnaps.py
"""

import numpy as np
from common import mapped, print_table, walk

from ppv_ros import Localiser, State
from ppv_ros.threads import limit_threads

ROUTES = (("day_left", "day_right"), ("day_right", "day_left"), ("day_right", "night_right"))
KIDNAPS, BEFORE, AFTER = 200, 8, 10
LEAST_LEAP, RIGHT, WRONG = 30, 3, 10  # frames


def kidnaps(localiser, frames):
    """Whether each answer after each kidnap was recognised, and how many frames off it was."""
    random = np.random.default_rng(0)
    while True:
        taken, put = random.integers(BEFORE, len(frames) - AFTER, 2)
        if abs(taken - put) < LEAST_LEAP:
            continue
        localiser.reset()
        *_, last = map(localiser.locate, frames[taken - BEFORE : taken])
        if last.state == State.RECOGNISED:
            matches = enumerate(map(localiser.locate, frames[put : put + AFTER]), put)
            yield [(m.state == State.RECOGNISED, abs(m.match_frame - n)) for n, m in matches]


def row(known, played):
    trials = kidnaps(Localiser(mapped(walk(known))), walk(played))
    recognised, off = np.array([next(trials) for _ in range(KIDNAPS)]).T
    right = off <= RIGHT
    found = (recognised & right).cumsum(axis=0) > 0
    shares = right[:3].any(axis=0).mean(), *found[[0, 2, 4, 9]].mean(axis=1)
    return f"{known} → {played}", *shares, (recognised & (off > WRONG)).sum()


if __name__ == "__main__":
    limit_threads(1)
    header = ("route", "best guess right within 3", "recognised within 1", "3", "5", "10", "wrong")
    print_table(header, [row(*route) for route in ROUTES])
