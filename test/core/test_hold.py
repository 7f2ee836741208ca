"""When a guess under the bar for finding a place is still recognised."""

import numpy as np
import pytest

from ppv_ros.config import DEFAULT_THRESHOLD
from ppv_ros.mapping.graph import Graph
from ppv_ros.recognition.hold import Hold
from ppv_ros.recognition.verdict import Guess, Verdict

SURE, NEARLY, LIKELY = 0.9999, 0.997, 0.95
LENGTH = 40


def frame(keyframe, confidence, inliers=30, overlap=1.0, *, gain=3.0, moves_on=True):
    points = np.zeros((inliers, 2), np.float32)
    verdict = Verdict((Guess(keyframe, confidence, 0),), (keyframe,), points)
    return verdict, overlap, gain, moves_on


def last_is_recognised(frames, threshold=DEFAULT_THRESHOLD):
    chain = np.arange(LENGTH)
    hold = Hold(Graph(np.stack([chain[:-1], chain[1:]], axis=1), chain))
    for *answer, moves_on in frames:
        if moves_on:
            hold.move_on()
        last = hold.applied(*answer)
    return last.recognises(threshold)


KEPT = {
    "driving on": [frame(10, SURE), frame(11, LIKELY), frame(12, LIKELY)],
    "after a poor view": [frame(10, SURE), frame(11, 0.3, 4), frame(12, LIKELY)],
    "after a sharp turn": [frame(10, SURE), frame(11, LIKELY, overlap=0), frame(12, LIKELY)],
    "nearly sure after a likely view": [frame(10, LIKELY), frame(11, NEARLY), frame(12, LIKELY)],
    "nearly sure after a break": [frame(10, SURE), frame(11, 0.99, overlap=0)],
    "a far poorer match in plain view": [frame(10, SURE), frame(11, LIKELY, gain=1)],
    "as good a match after half a turn": [frame(10, SURE), frame(11, LIKELY, overlap=0.3)],
    "parked where it started": [frame(0, SURE, overlap=0), frame(0, LIKELY, 30, 0, moves_on=False)],
}
NOT_KEPT = {
    "never found": [frame(10, LIKELY), frame(11, LIKELY)],
    "found with too few inliers": [frame(10, SURE, 12), frame(11, LIKELY)],
    "nearly sure by itself": [frame(10, 0.5), frame(11, NEARLY)],
    "nearly sure after a likely view of elsewhere": [frame(25, LIKELY), frame(11, NEARLY)],
    "nearly sure of one view twice": [frame(10, NEARLY), frame(10, NEARLY, moves_on=False)],
    "elsewhere": [frame(10, SURE), frame(25, LIKELY)],
    "after being lost": [frame(10, SURE), frame(11, 0.001), frame(12, LIKELY)],
    "perhaps carried": [frame(10, SURE), frame(11, LIKELY, overlap=0)],
    "perhaps carried, and parked": [
        frame(10, SURE),
        frame(11, LIKELY, overlap=0),
        frame(11, LIKELY, overlap=0, moves_on=False),
    ],
    "perhaps carried to a look-alike": [frame(10, SURE), frame(11, NEARLY, overlap=0.3, gain=1)],
    "perhaps carried to a look-alike, and driving on": [
        frame(10, SURE),
        frame(11, LIKELY, overlap=0.3, gain=1),
        frame(12, LIKELY, gain=1),
    ],
    "with next to no matches": [frame(10, SURE), frame(11, LIKELY, 5)],
    "at the map's end": [frame(LENGTH - 3, SURE), frame(LENGTH - 1, LIKELY)],
}


@pytest.mark.parametrize("case", [*KEPT, *NOT_KEPT])
def test_a_likely_guess_is_recognised_only_where_it_goes_on_from_a_sure_one(case):
    assert last_is_recognised({**KEPT, **NOT_KEPT}[case]) == (case in KEPT)


def test_both_bars_follow_the_threshold():
    frames = [frame(10, 0.997), frame(11, 0.7)]
    assert last_is_recognised(frames, threshold=0.6)
    assert not last_is_recognised(frames[:1])
