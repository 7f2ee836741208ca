"""An image to warm the kernels on."""

from __future__ import annotations

import cv2
import numpy as np

from ppv_ros.frame import Image


def practice_image(seed: int = 0) -> Image:
    blobs = np.random.default_rng(seed).integers(0, 256, (30, 40), np.uint8)
    return np.asarray(cv2.resize(blobs, (320, 240), interpolation=cv2.INTER_CUBIC), np.uint8)
