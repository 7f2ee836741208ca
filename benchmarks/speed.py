"""Speed and memory, in ORBs: the time of one ORB extraction from the same frame, in the same run.

    python benchmarks/speed.py [--sizes 200 1000 10000 100000] [--maps FOLDER] [--plot OUT.png]

Set NUMBA_CPU_NAME=haswell and NUMBA_CPU_FEATURES= to hold the kernels to AVX2.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from baselines import baselines
from common import (
    DATA,
    VGA,
    cpu_time,
    crowded_map,
    images,
    orb_time,
    plot,
    print_table,
    recall,
    walk,
)

from ppv_ros import Config, Localiser, LoopCloser
from ppv_ros.threads import limit_threads

STAGES = ("features", "words", "votes", "cliques", "confidence", "roll")
PARTS = ("sizes", "images", "baselines", "loops", "commands", "node")


def scenes():
    lost = images("lip6_outdoor/images", VGA)[:400:2]
    return {"day": walk("day_left", VGA), "night": walk("night_right", VGA), "lost": lost}


def timed(answer, frames):
    """Each frame's CPU time, the mean ORB's, and the answers."""
    rows = [(orb_time(frame), *cpu_time(answer, frame)) for frame in frames]
    orbs, seconds, answers = zip(*rows, strict=True)
    return np.array(seconds), np.mean(orbs), answers


def warm(place_map, **settings):
    localiser = Localiser(place_map, Config(**settings))
    localiser.warm_up()
    return localiser


def by_map_size(sizes, folder):
    times, stages, curve = [], [], {}
    for size in sizes:
        place_map, row, tails = crowded_map(size, folder), [], []
        for name, frames in scenes().items():
            seconds, orb, matches = timed(warm(place_map).locate, frames)
            row.append(seconds.mean() / orb)
            tails.append(np.quantile(seconds, 0.99) / seconds.mean())
            curve.setdefault(name, []).append(row[-1])
            if name == "night":
                spent = sum((Counter(match.seconds) for match in matches), Counter())
                read = int(np.mean([match.postings_read for match in matches]))
                stages.append((size, *(1e3 * spent[s] / len(frames) for s in STAGES), read))
        alone = warm(place_map, single_frame=True)
        found = recall(map(alone.locate, scenes()["night"]), len(place_map.recordings) - 1)
        kilobytes = place_map.info()["bytes"] / len(place_map) / 1e3
        times.append((size, *row, max(tails), 1e3 * orb, found, kilobytes))
    print_table(
        ("keyframes", *scenes(), "p99 / mean", "one ORB, ms", "night R@1", "kB each"), times
    )
    print_table(("keyframes", *(f"{stage}, ms" for stage in STAGES), "postings read"), stages)
    return curve


def by_image_size(folder):
    rows, place_map = [], crowded_map(200, folder)
    for size in ((320, 240), VGA, (1920, 1080), (3840, 2160)):
        frames = [cv2.resize(frame, size) for frame in walk("day_left")[:60]]
        colour = (cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR) for frame in frames)
        locate = warm(place_map).locate
        means = (np.mean([cpu_time(locate, f)[0] for f in kind]) for kind in (frames, colour))
        rows.append(("{}×{}".format(*size), *(1e3 * mean for mean in means)))
    print_table(("image", "grey, ms", "BGR, ms"), rows)


def beside_baselines(folder):
    frames, rows = walk("night_right", VGA)[::5], []
    locate = warm(crowded_map(200, folder), single_frame=True).locate
    systems = {name: system.locate for name, system in baselines(walk("day_right", VGA)).items()}
    for name, answer in {"PPV": lambda image: locate(image).match_frame, **systems}.items():
        seconds, orb, guesses = timed(answer, frames)
        right = np.abs(np.array(guesses) - 5 * np.arange(len(frames))) <= 3
        rows.append((name, 1e3 * seconds.mean(), seconds.mean() / orb, right.mean()))
    print_table(("system", "ms", "ORBs", "night R@1"), rows)


def closing_loops(size, folder):
    place_map, frames = crowded_map(size, folder), images("lip6_outdoor/images", VGA)[:400]
    closer = LoopCloser(extend=place_map)
    closer.warm_up()
    adding = sum(cpu_time(closer.add, frame)[0] for frame in frames)
    locate = warm(place_map).locate
    query = np.mean([cpu_time(locate, frame)[0] for frame in frames])
    added = len(closer) - len(place_map)
    cost = (adding - query * len(frames)) / added
    print_table(
        ("keyframes", "added", "ms to add one", "in queries"),
        [(size, added, 1e3 * cost, cost / query)],
    )


def command(*arguments, **environment):
    start = time.perf_counter()
    line = [sys.executable, "-m", "ppv_ros", *map(str, arguments)]
    subprocess.run(line, check=True, capture_output=True, env={**os.environ, **environment})
    return time.perf_counter() - start


def commands(size, folder):
    crowded_map(size, folder)
    night = DATA / "gardens_point" / "night_right"
    locate = ("locate", Path(folder) / f"{size}.ppv")
    with tempfile.TemporaryDirectory() as empty:
        compiling = command(*locate, min(night.iterdir()), NUMBA_CACHE_DIR=empty)
    first = min(command(*locate, min(night.iterdir())) for _ in range(3))
    rows = [
        ("ppv --help", min(command("--help") for _ in range(3))),
        (f"ppv locate of one image, {size} keyframes, compiling", compiling),
        ("the same, cached", first),
        ("each further frame, with its JPEG decoding", (command(*locate, night) - first) / 199),
    ]
    print_table(("command", "wall time, s"), rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[200, 1000, 10_000, 100_000])
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--maps", help="keep the maps here, and use those already there")
    parser.add_argument("--plot")
    options = parser.parse_args()
    limit_threads(1)
    large = min(max(options.sizes), 10_000)
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.maps or scratch
        if "sizes" in options.only:
            curve = by_map_size(options.sizes, folder)
            if options.plot:
                labels = {"xlabel": "keyframes in the map", "ylabel": "mean frame, ORBs"}
                plot(options.plot, options.sizes, curve, xscale="log", ylim=(0, None), **labels)
        parts = {
            "images": lambda: by_image_size(folder),
            "baselines": lambda: beside_baselines(folder),
            "loops": lambda: closing_loops(large, folder),
            "commands": lambda: commands(large, folder),
            "node": lambda: subprocess.run(
                [sys.executable, Path(__file__).with_name("node.py")], check=False
            ),
        }
        for name in filter(options.only.__contains__, parts):
            parts[name]()


if __name__ == "__main__":
    main()
