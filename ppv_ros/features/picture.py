"""An image at the size that a front end works at, and what can be told of it at a glance."""

from __future__ import annotations

from functools import cached_property

import cv2
import numpy as np

from ppv_ros.arrays import Array, Floats
from ppv_ros.errors import InputError
from ppv_ros.frame import Image
from ppv_ros.limits import check_size

MAX_WORKING_SIDE = 1020  # stored positions have 11 bits, in half pixels
MIN_WORKING_SIDE = 32
MIN_STRUCTURE = 0.25  # grey levels
NOISE_GRAIN = 3.5  # fine detail over coarse: near 8 for pure noise, and under 2 for scenes


def working_size(size: tuple[int, int], pixels: int) -> tuple[int, int]:
    width, height = size
    zoom = min((pixels / (width * height)) ** 0.5, MAX_WORKING_SIDE / max(size))
    return max(round(width * zoom), MIN_WORKING_SIDE), max(round(height * zoom), MIN_WORKING_SIDE)


def original_pixels(working: Floats, size: tuple[int, int], pixels: int) -> Floats:
    """Working positions as pixel coordinates in the image of `size`, whose first centre is 0, 0."""
    zoom = np.divide(size, working_size(size, pixels))
    return np.asarray(working * zoom - 0.5, np.float32)


def reduced(image: Array, size: tuple[int, int]) -> Array:
    """Halving is OpenCV's fast way to average, and leaves too little for the last step to alias."""
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        height, width = image.shape[0] // 2, image.shape[1] // 2
        even = image[: 2 * height, : 2 * width]
        image = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
    return cv2.resize(image, size)


class Picture:
    """Raises `InputError` for anything but a grey, BGR or BGRA array of bytes, of a usable size."""

    def __init__(self, image: Image | None, pixels: int) -> None:
        image = _checked(image)
        self.size: tuple[int, int] = (image.shape[1], image.shape[0])
        if image.ndim == 3 and image.shape[2] > 1:
            image = np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))
        self.grey: Image = reduced(image, working_size(self.size, pixels))
        self._native = image.reshape(image.shape[:2]).copy() if image.size < pixels else self.grey

    @cached_property
    def sharpness(self) -> float:
        """Fine detail over coarse detail, along the more blurred axis."""
        return float((self._fine_detail / (self._coarse_detail + 1e-3)).min())

    @property
    def is_blank(self) -> bool:
        """A covered lens shows shading and sensor noise, but no structure."""
        return float(self._coarse_detail.max()) < MIN_STRUCTURE or self.sharpness > NOISE_GRAIN

    @cached_property
    def _fine_detail(self) -> Array:
        return _detail(self._native)

    @cached_property
    def _coarse_detail(self) -> Array:
        height, width = self._native.shape
        return _detail(reduced(self._native, (width // 8, height // 8)))


def _detail(image: Array) -> Array:
    """The mean second difference, across and down."""
    across = cv2.norm(
        cv2.addWeighted(image[:, 2:], 0.5, image[:, :-2], 0.5, 0), image[:, 1:-1], cv2.NORM_L1
    )
    down = cv2.norm(cv2.addWeighted(image[2:], 0.5, image[:-2], 0.5, 0), image[1:-1], cv2.NORM_L1)
    return np.array([across / image.size, down / image.size])


def _checked(image: object) -> Image:
    if not isinstance(image, np.ndarray):
        raise InputError(f"an image must be a NumPy array, not {type(image).__name__}")
    if image.dtype != np.uint8:
        raise InputError(f"an image must hold uint8 values, not {image.dtype}")
    if image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,), (4,)):
        raise InputError(f"an image must be grey or BGR, not of shape {image.shape}")
    check_size(image.shape[1], image.shape[0])
    return image
