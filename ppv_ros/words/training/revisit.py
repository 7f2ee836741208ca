"""A photo as a camera might see it on another visit: from elsewhere, in other light."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from ppv_ros.arrays import Array
from ppv_ros.frame import Image


def moved(image: Image, random: Generator, max_roll: float = 10) -> tuple[Image, Array]:
    """The image from another viewpoint, and the homography that takes its pixels there."""
    height, width = image.shape
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    centre = corners.mean(axis=0)
    turn = cv2.getRotationMatrix2D((0, 0), random.uniform(-max_roll, max_roll), 1)[:, :2]
    # A ground robot's steps sideways shear and squeeze the picture along its rows.
    sidestep = np.array([[np.exp(random.normal(0, 0.18)), 0], [random.normal(0, 0.1), 1]])
    sidestep[0, 1] = random.normal(0, 0.1)
    zoom = np.exp(random.uniform(-0.15, 0.35))
    jitter = random.normal(0, 0.03, (4, 2)) * (width, height)
    targets = (corners - centre) @ (zoom * turn @ sidestep).T + centre + jitter
    homography = cv2.getPerspectiveTransform(corners, targets.astype(np.float32))
    view = cv2.warpPerspective(image, homography, (width, height), borderMode=cv2.BORDER_REFLECT)
    return np.asarray(view, np.uint8), homography


def relit(
    image: Image, random: Generator, severity: float, noise: Generator | None = None
) -> Image:
    """The image under other light, blur and noise: 0 changes nothing, and 1 is a bad night."""
    light: Array = image.astype(np.float32) / 255
    # Surfaces trade brightness between day and night: the sky goes dark, and windows light up.
    tones = np.linspace(0, 1, 6)
    surfaces = cv2.GaussianBlur(light, (0, 0), 1.0)
    for _ in range(2):
        change = np.interp(surfaces, tones, random.normal(0, 0.22 * severity, len(tones)))
        light = light + change.astype(np.float32) * _patches(image, random, 5).clip(-1, 1)
    light = light.clip(0.01, None) ** np.float32(np.exp(random.normal(0, 0.4 * severity)))
    lamps = 0.5 * _patches(image, random, 6) + 0.15 * _patches(image, random, 24)
    shadows = 0.35 * np.tanh(8 * _patches(image, random, 10))
    light *= np.exp(severity * (lamps + shadows))
    light *= 0.45 / light.mean()
    blur_x, blur_y = 0.1 + 1.6 * severity * random.random(2)
    light = cv2.GaussianBlur(light, (0, 0), sigmaX=blur_x, sigmaY=blur_y)
    grain = cv2.GaussianBlur(
        (noise or random).standard_normal(image.shape, np.float32), (0, 0), 0.7
    )
    light += 0.07 * severity * random.random() * grain
    return np.asarray((light * 255).clip(0, 255), np.uint8)


def _patches(image: Image, random: Generator, across: int) -> Array:
    """A smooth random field with about `across` bumps a side."""
    bumps = random.standard_normal((across, across), np.float32)
    return cv2.resize(bumps, image.shape[::-1], interpolation=cv2.INTER_CUBIC)
