"""The answer to one frame."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ppv_ros.frame import Pose


class _Word(str, Enum):
    def __str__(self) -> str:
        return str(self.value)


class State(_Word):
    RECOGNISED = "recognised"
    AMBIGUOUS = "ambiguous"
    UNKNOWN = "unknown"


class Reason(_Word):
    """Why a frame is not recognised."""

    NONE = ""
    BAD_IMAGE = "bad_image"
    TOO_FEW_FEATURES = "too_few_features"
    NO_MATCH = "no_match"
    LOW_CONFIDENCE = "low_confidence"
    UNCONFIRMED = "unconfirmed"
    LOOK_ALIKE = "look_alike"
    TOO_RECENT = "too_recent"
    ODOMETRY_DISAGREES = "odometry_disagrees"


class Rival(NamedTuple):
    place_id: int
    confidence: float


def _no_pixels() -> NDArray[np.float32]:
    return np.empty((0, 2), np.float32)


@dataclass(frozen=True)
class Match:
    """`place_id`, `label` and `pose` are set only when recognised.

    The `match_` fields give the best guess, in every state where there is one.
    """

    state: State
    reason: Reason = Reason.NONE
    place_id: int | None = None
    label: str = ""
    confidence: float = 0.0
    pose: Pose | None = None  # where the matched keyframe was taken
    rivals: tuple[Rival, ...] = ()  # the places that fit when ambiguous, best first
    match_recording: int | None = None  # position in `Map.recordings`
    match_frame: int | None = None
    match_stamp_ns: int | None = None
    match_camera: str = ""
    candidates: tuple[int, ...] = ()  # numbers for `Map.keyframe`, best guess first
    # The clique's matches, row for row, as x and y in the two original images.
    pixels: NDArray[np.float32] = field(default_factory=_no_pixels, compare=False, repr=False)
    match_pixels: NDArray[np.float32] = field(default_factory=_no_pixels, compare=False, repr=False)
    # Only from a `LoopCloser`: this answer is news for a SLAM back end. Never while parked.
    closes_loop: bool = False
    seconds: dict[str, float] = field(default_factory=dict, compare=False, repr=False)  # by stage
    postings_read: int = field(default=0, compare=False, repr=False)
