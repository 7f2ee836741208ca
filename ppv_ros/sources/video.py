"""A video file."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import cast

import cv2

from ppv_ros.errors import InputError
from ppv_ros.files import printable
from ppv_ros.frame import NANOSECONDS, Image
from ppv_ros.limits import check_size
from ppv_ros.sources.reader import Shot

_USUAL_RATE = 30.0
_COUNT_SLACK = 0.98  # some containers only estimate their number of frames


class Video:
    has_stamps = True

    def __init__(self, path: Path) -> None:
        self._path = path
        self.files = [path]
        self.notes: list[str] = []
        with self._opened() as capture:
            width, height = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT
            check_size(int(capture.get(width)), int(capture.get(height)))
            count = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
        self.total = count if count > 0 else None

    def shots(self) -> Iterator[Shot]:
        with self._opened() as capture:
            rate = capture.get(cv2.CAP_PROP_FPS)
            period = round(NANOSECONDS / (rate if rate > 0 else _USUAL_RATE))
            count, stamp = 0, -period
            while capture.grab():
                stated = round(capture.get(cv2.CAP_PROP_POS_MSEC) * 1e6)
                stamp = stated if stated > max(stamp, 0) else stamp + period
                yield Shot(stamp, stamp, partial(_retrieve, capture))
                count += 1
        if self.total and count < _COUNT_SLACK * self.total - 1:
            self.notes[:] = [f"the video stops after {count} of its {self.total} frames"]

    @contextmanager
    def _opened(self) -> Iterator[cv2.VideoCapture]:
        # Both would print their own complaints beside ours.
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
        getattr(cv2.utils, "logging", cv2).setLogLevel(0)
        path = self._path.resolve()  # absolute, so that FFmpeg cannot take it for a URL
        name = printable(str(path))
        if name.encode() != bytes(path):
            raise InputError(f"OpenCV cannot open {name}: rename it, since its name is not UTF-8")
        capture = cv2.VideoCapture(name, cv2.CAP_FFMPEG)
        try:
            if not capture.isOpened():
                raise InputError(f"{self._path} is not a video that OpenCV can read")
            yield capture
        finally:
            capture.release()


def _retrieve(capture: cv2.VideoCapture) -> Image:
    decoded, picture = capture.retrieve()
    if not decoded:
        raise InputError("the video frame is damaged")
    return cast("Image", cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY))
