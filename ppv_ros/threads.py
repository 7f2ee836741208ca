"""Keeping to the cores that the user allows."""

from __future__ import annotations

import cv2
from threadpoolctl import threadpool_limits


def limit_threads(count: int) -> None:
    """Hold BLAS and OpenCV to `count` threads, in the whole process."""
    cv2.setNumThreads(count)
    threadpool_limits(count)
