"""Camera roll, for features that have no orientation of their own."""

from __future__ import annotations

import math
import zlib

import cv2
import numpy as np

from ppv_ros.frame import Image

TOLERATED = math.radians(7)  # features match well enough without being turned
WORTH_A_TRY = math.radians(11)
EITHER_WAY = math.radians(38)  # a scene's lines look the same turned 45° to the left or the right
MOST_ROLL = math.radians(60)
BLIND_ROLLS = tuple(math.radians(degrees) for degrees in (-40, -20, 0, 20, 40))
BLIND_ODDS = 4  # one lost frame in so many tries one of them
_BINS = 30  # in a quarter turn


def rolls_to_try(grey: Image, tried: float) -> list[float]:
    """At most two more rolls for a lost frame, and for most frames of a level camera none.

    Where the scene's lines tell nothing new, some frames try a roll blindly. The image's own
    checksum picks it, so that an answer does not depend on the frames before.
    """
    tilt = tilt_of_lines(grey)
    rolls = [tilt, tilt - math.copysign(math.pi / 2, tilt)][: 1 + (abs(tilt) > EITHER_WAY)]
    untried = [roll for roll in rolls if abs(roll - tried) > WORTH_A_TRY]
    others = [roll for roll in BLIND_ROLLS if abs(roll - tried) > WORTH_A_TRY]
    lot = zlib.crc32(grey[len(grey) // 2].tobytes()) % (BLIND_ODDS * len(others))
    return [settled_roll(roll) for roll in untried] or others[lot : lot + 1]


def tilt_of_lines(grey: Image) -> float:
    """How far the scene's commonest edges are from upright and level, within ±45°."""
    small = cv2.pyrDown(grey)
    strengths, directions = cv2.cartToPolar(
        cv2.Scharr(small, cv2.CV_32F, 1, 0), cv2.Scharr(small, cv2.CV_32F, 0, 1)
    )
    bins = (directions * np.float32(_BINS / (math.pi / 2)) + 0.5).astype(np.intp).ravel()
    counts = np.bincount(bins, strengths.ravel(), 5 * _BINS).reshape(5, _BINS).sum(axis=0)
    peak = int((np.roll(counts, 1) + 2 * counts + np.roll(counts, -1)).argmax())
    return ((peak + _BINS // 2) % _BINS - _BINS // 2) * math.pi / 2 / _BINS


def settled_roll(measured: float) -> float:
    """The roll to describe features at. A level camera stays exactly level."""
    return 0.0 if abs(measured) < TOLERATED else min(max(measured, -MOST_ROLL), MOST_ROLL)
