"""Which frames are worth keeping, and the form that they are kept in until they are mapped."""

from __future__ import annotations

from collections import deque
from dataclasses import replace
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ppv_ros.features.features import Features
from ppv_ros.features.picture import Picture, reduced, working_size
from ppv_ros.frame import Frame
from ppv_ros.recognition.query import FEWEST_INLIERS, Query
from ppv_ros.words.observations import Observations, Spots, pack, unpack

BLURRED, SMEARED = 0.55, 0.35  # of the recent frames' sharpness
SHARPNESS_MEMORY = 15  # frames
THUMBNAIL_PIXELS = 8000
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 35, cv2.IMWRITE_JPEG_OPTIMIZE, 1)
_BYTE_STEPS = 200  # embedded components lie within ±0.6


class Sighting(NamedTuple):
    """A keyframe that is not in a map yet. Small, since a survey holds a whole recording's."""

    frame: Frame  # without its image
    size: tuple[int, int]
    spots: Spots
    descriptors: NDArray[np.int8]
    ranks: NDArray[np.float16]
    thumbnail: NDArray[np.uint8]

    @classmethod
    def of(cls, frame: Frame, picture: Picture, embedded: Features, *, thumbnail: bool) -> Sighting:
        jpeg = np.empty(0, np.uint8)
        if thumbnail:
            small = reduced(picture.grey, working_size(picture.size, THUMBNAIL_PIXELS))
            jpeg = np.asarray(cv2.imencode(".jpg", small, _JPEG)[1], np.uint8).ravel()
        descriptors = np.rint(embedded.descriptors * _BYTE_STEPS).clip(-127, 127).astype(np.int8)
        ranks = embedded.ranks.astype(np.float16)
        return cls(
            replace(frame, image=None),
            picture.size,
            pack(embedded.points),
            descriptors,
            ranks,
            jpeg,
        )

    def features(self) -> Features:
        descriptors = np.divide(self.descriptors, _BYTE_STEPS, dtype=np.float32)
        return Features(unpack(self.spots), descriptors, self.ranks.astype(np.float32))


class KeyframeSelector:
    """Keeps a frame when the view has moved on from the last one kept, unless it is blurred."""

    def __init__(self) -> None:
        self._last: Observations | None = None
        self._resting: Observations | None = None  # the last frame that had moved at all
        self._sharpness: deque[float] = deque(maxlen=SHARPNESS_MEMORY)

    def keeps(self, query: Query, picture: Picture) -> bool:
        self._sharpness.append(picture.sharpness)
        # Otherwise noise could tip a robot that parked just short of a new keyframe into one.
        if self._resting is not None and query.overlap(self._resting).is_still:
            return False
        self._resting = query.view
        if self._last is not None:
            overlap = query.overlap(self._last)
            if overlap.is_same_view:
                return False
            # Scenes differ in sharpness too, so a sudden new one is held to a lower standard.
            least = BLURRED if overlap.inliers >= FEWEST_INLIERS else SMEARED
            if picture.sharpness < least * median(self._sharpness):
                return False
            if overlap.inliers < FEWEST_INLIERS:
                self._sharpness = deque([picture.sharpness], SHARPNESS_MEMORY)
        self._last = query.view
        return True
