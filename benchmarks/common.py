"""What the benchmarks share: the public data, the yardstick, and maps of any size."""

import os
import time
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from ppv_ros import Config, Frame, Map, MapBuilder
from ppv_ros.mapping.survey import survey
from ppv_ros.sources import open_source

DATA = Path(os.environ.get("PPV_DATA", Path(__file__).parents[2] / "shared" / "data"))
VGA = (640, 480)


@cache
def images(folder, size=None):
    frames = [frame.image for frame in open_source(DATA / folder)]
    return [cv2.resize(f, size, interpolation=cv2.INTER_AREA) for f in frames] if size else frames


def walk(name, size=None):
    return images(f"gardens_point/{name}", size)


def mapped(*walks, extend=None, **settings):
    builder = MapBuilder(Config(**settings), extend=extend)
    for frames in walks:
        builder.start_recording()
        for image in frames:
            builder.add(image)
    return builder.build()


def distractor_images(count):
    """The photos, then mirrored, upside down and in negative, then random crops of all those."""
    photos, random = images("photos"), np.random.default_rng(0)
    for number in range(count):
        variant, image = number // len(photos), photos[number % len(photos)]
        image = image[:: -1 if variant & 2 else 1, :: -1 if variant & 1 else 1]
        image = 255 - image if variant & 4 else image
        if variant >= 8:
            height, width = (np.array(image.shape) * random.uniform(0.5, 0.9, 2)).astype(int)
            top, left = random.integers(0, np.subtract(image.shape, (height, width)))
            image = image[top : top + height, left : left + width]
        yield np.ascontiguousarray(image)


def crowded_map(keyframes, folder):
    """Gardens Point's day_right walk after distractors, each a place. It is kept in `folder`."""
    path = Path(folder) / f"{keyframes}.ppv"
    if not path.exists():
        route, base = walk("day_right", VGA), None
        if keyframes > len(route):
            config = Config(places="images")
            frames = (
                Frame(n, n, i) for n, i in enumerate(distractor_images(keyframes - len(route)))
            )
            builder = MapBuilder(config)
            builder.add_survey(survey(frames, config, workers=os.cpu_count()))
            base = builder.build()
        mapped(route, extend=base).save(path)
    return Map.load(path)


def recall(matches, recording=0, tolerance=3):
    """R@1, where a query's own number is the right frame of `recording`."""
    return np.mean(
        [
            match.match_recording == recording and abs(match.match_frame - number) <= tolerance
            for number, match in enumerate(matches)
        ]
    )


def cpu_time(function, *arguments):
    start = time.thread_time()
    result = function(*arguments)
    return time.thread_time() - start, result


def orb_time(image, orb=cv2.ORB_create(1000)):  # noqa: B008 (made once)
    """One ORB: what every ORB-based system pays before it starts to search."""
    return cpu_time(orb.detectAndCompute, image, None)[0]


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in row), "|")
    print(flush=True)


def plot(path, xs, curves, **axis_settings):
    figure = Figure(figsize=(6, 3.2), layout="constrained")
    axes = figure.subplots()
    for name, ys in curves.items():
        axes.plot(xs, ys, "o-", label=name)
    axes.set(**axis_settings)
    axes.legend()
    figure.savefig(path)
