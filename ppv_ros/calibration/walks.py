"""Passes along routes, each image with its true position."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from ppv_ros.arrays import Array
from ppv_ros.demo.route import Route, View
from ppv_ros.features.picture import Picture
from ppv_ros.frame import Image
from ppv_ros.sources import open_source
from ppv_ros.words.training.revisit import moved, relit

WALL_PHOTOS = 36
SPELL = 12  # frames
PHOTO_SIDE, POSTER_SIDE = 256, 80


class Walk(NamedTuple):
    images: Sequence[Image]
    positions: Array  # NaN where the truth is not known


class Trial(NamedTuple):
    """A guess within `right` of the truth is right, and one further than `wrong` is wrong."""

    data_set: str
    mapped: Walk
    queried: Walk
    right: float
    wrong: float
    lap: float = np.inf  # positions come round again after this


def read_images(folder: Path, pixels: int) -> list[Image]:
    frames = open_source(folder)
    return [Picture(f.image, pixels).grey for f in frames if f.image is not None]


def rendered_trials(photos: Sequence[Image], random: Generator) -> Iterator[Trial]:
    for severity in (0.4, 1.0, 1.5, 2.0):
        wall = _wall(photos, random)
        steps = np.arange(0, wall.shape[1] - 2 * PHOTO_SIDE, PHOTO_SIDE // 4)
        first = [wall[:, x : x + 340] for x in steps]
        second = [
            relit(moved(wall[:, x + 20 : x + 360], spell)[0], spell, severity, random)
            for x, spell in zip(steps, _spells(random), strict=False)
        ]
        yield Trial("photo walls", Walk(first, steps), Walk(second, steps + 20), 240, 640)
    for seed, offset, severity in ((1, 0.5, 0.0), (2, -1.4, 0.5), (3, 1.0, 1.2)):
        route, there, back = Route(seed), np.arange(0, 200, 1.3), np.arange(0, 200, 1.5)
        later = View(offset=offset, yaw=0.1 * offset, dusk=True)
        second = [
            relit(route.render(at, later), spell, severity, random)
            for at, spell in zip(back, _spells(random), strict=False)
        ]
        yield Trial(
            "streets", Walk([route.render(at) for at in there], there), Walk(second, back), 4, 13
        )


def rail_trials(photos: Sequence[Image], random: Generator) -> Iterator[Trial]:
    """The very same viewpoints in another light, as a robot that follows a line has them."""
    for seed, severity in ((4, 1.5), (5, 2.2)):
        route, steps = Route(seed), np.arange(0, 200, 1.9)
        second = [
            relit(route.render(at, View(dusk=True)), spell, severity, random)
            for at, spell in zip(steps, _spells(random), strict=False)
        ]
        first = [route.render(at) for at in steps]
        yield Trial("streets", Walk(first, steps), Walk(second, steps), 4, 13)
    for severity in (1.5, 2.2):
        wall = _wall(photos, random)
        steps = np.arange(0, wall.shape[1] - 2 * PHOTO_SIDE, PHOTO_SIDE // 4)
        first = [wall[:, x : x + 340] for x in steps]
        second = [
            relit(image, spell, severity, random)
            for image, spell in zip(first, _spells(random), strict=False)
        ]
        yield Trial("photo walls", Walk(first, steps), Walk(second, steps), 240, 640)


def real_trials(data: Path, pixels: int) -> Iterator[Trial]:
    """The public sets, laid out as docs/benchmarks.md says."""
    indexed = partial(_indexed, pixels=pixels)
    left, right, night = (
        indexed(data / "gardens_point" / n) for n in ("day_left", "day_right", "night_right")
    )
    for mapped, queried in (
        (left, right),
        (right, left),
        (right, night),
        (left, night),
        (night, left),
    ):
        yield Trial("gardens_point", mapped, queried, 3, 10)
    yield from (Trial("gardens_point", walk, walk, 3, 10) for walk in (left, right, night))
    passes = indexed(data / "corridor" / "ref"), indexed(data / "corridor" / "query")
    yield Trial("corridor", *passes, 2, 10)
    yield Trial("corridor", passes[1], passes[0], 2, 10)
    first, rest = _laps(data / "lip6_outdoor", pixels)
    lap = len(first.images)
    second = Walk(rest.images[:lap], rest.positions[:lap])
    for mapped, queried in ((first, first), (second, second), (first, rest)):
        yield Trial("lip6_outdoor", mapped, queried, 10, 25, lap)
    first, rest = _laps(data / "rtabmap_samples", pixels)
    lap = len(first.images)
    second = Walk(rest.images[:lap], rest.positions[:lap])
    for mapped, queried in ((first, first), (first, rest), (second, first)):
        yield Trial("rtabmap_samples", mapped, queried, 3, 8, lap)
    road = indexed(data / "kitti04" / "images")
    even, odd = (Walk(road.images[start::6], road.positions[start::6]) for start in (0, 3))
    yield Trial("kitti04", even, odd, 10, 40)
    yield Trial("kitti04", road, road, 10, 40)
    yield from (Trial("corridor", walk, walk, 2, 10) for walk in passes)


def _spells(random: Generator) -> Iterator[Generator]:
    """A generator for each frame. They repeat, since light and viewpoint last for a while."""
    while True:
        seed = random.integers(2**32)
        yield from (np.random.default_rng(seed) for _ in range(SPELL))


def _wall(photos: Sequence[Image], random: Generator) -> Image:
    """Photos side by side. Some are repeated patterns, and some borrow a part of another."""
    size, half = (PHOTO_SIDE, PHOTO_SIDE), PHOTO_SIDE // 2
    tiles = [
        cv2.resize(photos[n], size) for n in random.choice(len(photos), WALL_PHOTOS, replace=False)
    ]
    for number in random.choice(WALL_PHOTOS, WALL_PHOTOS // 8):
        tiles[number] = np.tile(tiles[number][: half // 2, : half // 2], (4, 4))
    for lender, borrower in random.choice(WALL_PHOTOS, (WALL_PHOTOS // 3, 2)):
        top, left = random.integers(0, half, 2)
        part = np.s_[top : top + POSTER_SIDE, left : left + POSTER_SIDE]
        tiles[borrower][part] = tiles[lender][part]
    return np.asarray(np.hstack(tiles), np.uint8)


def _indexed(folder: Path, pixels: int) -> Walk:
    images = read_images(folder, pixels)
    return Walk(images, np.arange(len(images), dtype=float))


def _laps(folder: Path, pixels: int) -> tuple[Walk, Walk]:
    """The first lap, and the rest, placed by the listed loop closures."""
    images, indices = _indexed(folder / "images", pixels)
    frames, matches = np.loadtxt(folder / "loops.csv", int, delimiter=",", skiprows=1).T
    lap = frames.min()
    seen = [matches[(frames == frame) & (matches < lap)] for frame in range(lap, len(images))]
    positions = np.array([np.median(m) if len(m) and np.ptp(m) < lap / 2 else np.nan for m in seen])
    return Walk(images[:lap], indices[:lap]), Walk(images[lap:], positions)
