"""A folder of images, or one image."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import partial
from pathlib import Path

from natsort import natsorted, ns

from ppv_ros.errors import InputError
from ppv_ros.files import printable
from ppv_ros.frame import NANOSECONDS, Image
from ppv_ros.sources.images import read_image
from ppv_ros.sources.kinds import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from ppv_ros.sources.reader import Shot
from ppv_ros.sources.stamps import epoch_stamp, written_stamp
from ppv_ros.sources.tables import read_numbers

_HOUSEKEEPING = (".", "__MACOSX", "@eaDir")  # such folders and files hold thumbnails and forks


class ImageFiles:
    def __init__(self, path: Path, ignore: Path | None, *, by_folder: bool) -> None:
        self._root = path
        self.notes: list[str] = []
        self._images = _in_order(_find_images(path, ignore)) if path.is_dir() else [path]
        if not self._images:
            raise InputError(f"{path} {_why_no_source(path)}")
        self.files = list(self._images)
        count = len(self._images)
        self.total: int | None = count
        self._labels = _labels(self._images, path, by_folder=by_folder)
        stamps = _named_stamps(self._images) or self._listed_stamps()
        self.has_stamps = stamps is not None
        self._stamps = stamps or range(0, count * NANOSECONDS, NANOSECONDS)

    def shots(self) -> Iterator[Shot]:
        for image, stamp, label in zip(self._images, self._stamps, self._labels, strict=True):
            yield Shot(stamp, stamp, partial(_load, image), label=printable(label))

    def _listed_stamps(self) -> Sequence[int] | None:
        """KITTI keeps a times.txt beside the folder of images."""
        places = (self._root / "times.txt", self._root.resolve().parent / "times.txt")
        listing = next((path for path in places if path.is_file()), None)
        if listing is None or not self._root.is_dir():
            return None
        self.files.append(listing)
        try:
            return _read_stamps(listing, len(self._images))
        except InputError as error:  # nobody asked for this file, so it may be a stray one
            self.notes.append(f"taking one frame a second, because {error}")
            return None


def _why_no_source(folder: Path) -> str:
    if bag := min(folder.glob("*/metadata.yaml"), default=None):
        return f"is a folder of bags: name each one, such as {bag.parent}"
    videos = (file for file in folder.iterdir() if file.suffix.lower() in VIDEO_SUFFIXES)
    if video := min(videos, default=None):
        return f"is a folder of videos: name each one, such as {video}"
    return f"holds no bag and no image ({', '.join(IMAGE_SUFFIXES)})"


def _labels(images: list[Path], root: Path, *, by_folder: bool) -> list[str]:
    paths = [image.relative_to(root).parts for image in images]
    if by_folder and max(map(len, paths)) <= 1:
        # Or else hall/1.jpg and yard/1.jpg, from two sources, would both be of the place "1".
        folder = os.path.abspath(images[0].parent)  # noqa: PTH100 (a link keeps its own name)
        return [Path(folder).name] * len(images)
    return [
        parts[0] if len(parts) > 1 else image.stem
        for image, parts in zip(images, paths, strict=True)
    ]


def _load(path: Path) -> Image:
    try:
        return read_image(path)
    except InputError as error:
        raise InputError(f"{printable(path.name)}: {error}") from None


def _find_images(root: Path, ignore: Path | None) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise error

    images: list[Path] = []
    seen = set()
    for folder, subfolders, names in os.walk(root, onerror=refuse, followlinks=True):
        if (real := Path(folder).resolve()) in seen:  # a link has led back
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith(_HOUSEKEEPING))
        images += (
            Path(folder, name)
            for name in sorted(names)
            if name.lower().endswith(IMAGE_SUFFIXES) and not name.startswith(".")
        )
    if ignore is None:
        return images
    return [
        file for file in images if file.name != ignore.name or file.resolve() != ignore.resolve()
    ]


def _in_order(images: list[Path]) -> list[Path]:
    # Natural order alone would put 0.5000 before 0.250000.
    stamps = dict(zip(images, _named_stamps(images) or (), strict=False))
    return natsorted(
        images, key=lambda f: (f.parent.parts, stamps.get(f, 0), f.stem), alg=ns.IGNORECASE
    )


def _named_stamps(images: list[Path]) -> Sequence[int] | None:
    stamps = []
    for image in images:
        if not re.fullmatch(r"[0-9]{1,19}(\.[0-9]{1,12})?", image.stem):
            return None
        in_seconds = re.search(r"\.[0-9]{3}", image.stem)  # whereas 12 and 1.2 only count
        stamp = (written_stamp if in_seconds else epoch_stamp)(Decimal(image.stem))
        if stamp is None:
            return None
        stamps.append(stamp)
    return stamps


def _read_stamps(path: Path, count: int) -> list[int]:
    stamps = []
    for line, values in read_numbers(path).items():
        stamp = written_stamp(values[0])
        if stamp is None or len(values) > 1:
            raise InputError(f"{path}, line {line}: expected one stamp in seconds")
        stamps.append(stamp)
    if len(stamps) != count:
        raise InputError(f"{path} has {len(stamps)} stamps for {count} images")
    return stamps
