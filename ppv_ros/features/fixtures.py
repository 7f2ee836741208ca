"""Find what is fixed to the camera: a robot's body, an overlay, a fisheye's border."""

from __future__ import annotations

import cv2
import numpy as np

from ppv_ros.arrays import Array
from ppv_ros.errors import InputError
from ppv_ros.features.picture import reduced
from ppv_ros.frame import Image

GRID = (96, 72)  # masks have this size, whatever the image's
EVERYWHERE: Image = np.ones(GRID[::-1], np.uint8)

FAINT_GRADIENT = 6.0  # grey levels; weaker gradients count for less, as they may be noise
TEXTURED = 0.08
SCENE_CHANGE = 0.4  # of the textured area, for a frame to count as a new sample
FEWEST_SAMPLES, SETTLED_SAMPLES, MEMORY = 10, 24, 60
STEADY = 0.6  # of a gradient's energy, the share that its average over the samples keeps
MOST_FIXED = 0.6  # of the image; past this it is the camera that stands still


def usable_grid(mask: Image | None) -> Image:
    """A user's mask, which is 0 where the image is to be ignored, on the grid."""
    if mask is None:
        return EVERYWHERE
    if not isinstance(mask, np.ndarray) or mask.ndim != 2 or not mask.size:
        raise InputError("a mask must be a grey image, 0 where the camera's is to be ignored")
    shares = cv2.resize((mask > 0).astype(np.float32), GRID, interpolation=cv2.INTER_AREA)
    if shares.max() < 0.75:
        raise InputError("the mask hides the whole image: it should be 0 only where to ignore")
    return np.asarray(shares >= 0.75, np.uint8)


class FixtureFinder:
    """Edges that keep their place and direction while the scene changes belong to the camera."""

    def __init__(self) -> None:
        self.usable = EVERYWHERE
        self._samples = 0
        self._last: Array = np.zeros((*GRID[::-1], 2), np.float32)
        self._mean: Array = np.zeros_like(self._last)
        self._energy: Array = np.zeros(GRID[::-1], np.float32)

    @property
    def settled(self) -> bool:
        return self._samples >= SETTLED_SAMPLES

    def watch(self, grey: Image) -> None:
        edges = _edges(grey)
        energy = _agreement(edges, edges)
        textured = energy > TEXTURED
        changed = textured & (_agreement(edges, self._last) < 0.4 * energy)
        if changed.sum() <= SCENE_CHANGE * textured.sum():
            return
        self._samples += 1
        self._last, rate = edges, 1 / min(self._samples, MEMORY)
        self._mean += rate * (edges - self._mean)
        self._energy += rate * (energy - self._energy)
        if self._samples >= FEWEST_SAMPLES:
            self.usable = self._outside_fixtures()

    def _outside_fixtures(self) -> Image:
        # Few samples agree by chance, so they must agree more.
        steady = (STEADY + 2 / self._samples) * np.maximum(self._energy, TEXTURED)
        fixed: Array = (_agreement(self._mean, self._mean) > steady).astype(np.uint8)
        fixed = cv2.morphologyEx(fixed, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))
        fixed = cv2.dilate(fixed, np.ones((3, 3), np.uint8))
        return np.asarray(1 - fixed, np.uint8) if fixed.mean() <= MOST_FIXED else self.usable


def _edges(grey: Image) -> Array:
    """Gradients of about unit length, so that a change of light does not matter."""
    across, down = cv2.spatialGradient(reduced(grey, GRID))
    x, y = across.astype(np.float32), down.astype(np.float32)
    length = np.sqrt(x * x + y * y) + 4 * FAINT_GRADIENT  # the Sobel filter's gain is 4
    return cv2.merge([x / length, y / length])


def _agreement(edges: Array, others: Array) -> Array:
    products = edges * others
    return np.asarray(cv2.blur(products[..., 0] + products[..., 1], (3, 3)))
