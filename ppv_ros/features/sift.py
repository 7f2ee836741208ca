"""The paper's front end: oriented SIFT, invariant to roll and scale."""

from __future__ import annotations

import cv2
import numpy as np

from ppv_ros.features.features import ANGLE, SCALE, Describer, Features, FrontEnd
from ppv_ros.frame import Image

QUOTA = 1200
SIZE_AT_SCALE_ONE = 6.0
MIN_CONTRAST = 0.01  # a quarter of OpenCV's default, which finds little at night


def detect(image: Image, usable: Image) -> Describer:
    sift = cv2.SIFT_create(contrastThreshold=MIN_CONTRAST)  # type: ignore[attr-defined]
    mask = cv2.resize(usable, image.shape[::-1], interpolation=cv2.INTER_NEAREST)
    # Large features survive a change of light best, so size counts beside contrast.
    found = sorted(sift.detect(image, mask), key=lambda k: (-k.response * k.size, k.pt, k.angle))
    keypoints, histograms = (
        sift.compute(image, found[:QUOTA]) if found else ((), np.empty((0, 128)))
    )
    points = np.array([(*k.pt, k.size, k.angle) for k in keypoints], np.float32).reshape(-1, 4)
    points[:, :2] += 0.5
    points[:, SCALE] /= SIZE_AT_SCALE_ONE
    points[:, ANGLE] = np.radians(points[:, ANGLE])
    descriptors = np.sqrt(histograms / (histograms.sum(axis=1, keepdims=True) + 1e-6))
    order = np.argsort(points[:, SCALE], kind="stable")
    ranks = (order / QUOTA).astype(np.float32)
    features = Features(points[order], descriptors[order].astype(np.float32), ranks)
    return Describer(image, lambda _roll, share: features.best(share))


SIFT = FrontEnd(
    detect,
    pixels=200_000,
    descriptor_length=128,
    upright=False,
    stored_share=0.75,
    pair_scale_ratio=2.0,
    burst_prior=1e-4,
    divisions=(16, 8, 2, 4),
)
