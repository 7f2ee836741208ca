"""Telling the kinds of source apart."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Literal

from ppv_ros.errors import InputError

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".pgm", ".ppm", ".pnm", ".tif", ".tiff", ".webp")
# Listed, because FFmpeg would also play a text file and follow a playlist on to the network.
VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".ts", ".mts"),
    *(".wmv", ".flv", ".ogv", ".3gp", ".mjpg", ".mjpeg", ".h264", ".h265"),
)
_BAG_FILE = re.compile(r"[^.].*\.(mcap|db3|bag)(\.zstd?|\.active)?", re.IGNORECASE)


def kind_of(path: Path) -> Literal["bag", "images", "video"]:
    """Raises `InputError` for what is no source, and `OSError` for what cannot be read."""
    if path.is_dir():
        bags = len(bag_files(path))
        images = sum(file.suffix.lower() in IMAGE_SUFFIXES for file in path.iterdir())
        described = (path / "metadata.yaml").exists()
        if described and not bags and not images:
            raise InputError(f"{path} has a metadata.yaml, but no .mcap or .db3 file")
        return "bag" if bags and (described or bags >= images) else "images"
    path.stat()
    if not path.is_file():
        raise InputError(f"{path} is not a file or a folder")
    if _BAG_FILE.fullmatch(path.name):
        return "bag"
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return "images"
    if path.suffix.lower() in VIDEO_SUFFIXES:
        return "video"
    if path.suffix.lower() == ".ppv":
        raise InputError(f"{path} is a map, where a source is expected")
    hint = f": name its folder, {path.parent}" if path.name == "metadata.yaml" else ""
    raise InputError(f"{path} is not a bag, a folder of images, a video or an image{hint}")


def bag_files(folder: Path) -> list[Path]:
    return [file for file in folder.iterdir() if _BAG_FILE.fullmatch(file.name) and file.is_file()]
