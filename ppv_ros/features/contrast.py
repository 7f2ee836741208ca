"""Local contrast normalisation: a wall in shadow by day and lit at night then looks the same."""

from __future__ import annotations

import cv2
import numpy as np

from ppv_ros.arrays import Array, Floats
from ppv_ros.features.picture import reduced
from ppv_ros.frame import Image

REACH = 12  # pixels
FAINTEST = 8.0  # grey levels; flatter regions are not amplified further, as they are mostly noise
CONTRAST = 40.0
_COARSE = 8  # the slow terms are worked out on an image this many times smaller


def even_contrast(image: Image) -> Floats:
    size = image.shape[::-1]
    detail: Array = image.astype(np.float32)
    detail -= cv2.resize(_local_mean(image), size)
    deviation = _local_mean(cv2.convertScaleAbs(detail, alpha=2)) / 2
    detail *= cv2.resize(CONTRAST / (deviation + FAINTEST), size)
    return detail


def _local_mean(image: Array) -> Array:
    small = reduced(image, (image.shape[1] // _COARSE, image.shape[0] // _COARSE))
    return cv2.GaussianBlur(small.astype(np.float32), (0, 0), REACH / _COARSE)
