"""How fast `ppv map` is, and how its time and memory grow with the route.

    python benchmarks/mapping.py [--seconds 60] [--cores 2]

It records the synthetic route at 640×480 and 1 m/s to bags in $TMPDIR (up to 620 MB), and times the
whole command, start-up and saving included. The bags are in the page cache, and the kernels are
compiled beforehand.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

PPV = [sys.executable, "-m", "ppv_ros"]
CAMERA_HZ = 30
USUAL_FRAMES = 200  # a metre apart
REPEATS = 3

# In a process of its own: a child's peak memory starts from that of its parent.
RECORD = """
import sys
import numpy as np
from ppv_ros.demo.record import write_bag
from ppv_ros.demo.route import Route, View

path, frames, rate = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
positions = np.arange(frames) / rate
route = Route(length=max(240, 1.2 * positions[-1]))
write_bag(path, route.frames(positions, View(size=(640, 480)), rate=rate))
"""


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def map_once(bag: Path, output: Path) -> Run:
    started = time.perf_counter()
    command = [*PPV, "map", bag, "--poses", "/odom", "-o", output]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("ppv map failed")
    seconds = time.perf_counter() - started
    return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


def measure(name: str, frames: int, rate: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        bag, output = Path(folder, "bag"), Path(folder, "map.ppv")
        subprocess.run([sys.executable, "-c", RECORD, bag, str(frames), str(rate)], check=True)
        runs = [map_once(bag, output) for _ in range(REPEATS)]
        facts = json.loads(subprocess.check_output([*PPV, "info", output, "--json"]))
    times = [run.seconds for run in runs]
    seconds = statistics.median(times)
    cells = (
        name,
        f"{frames:,}",
        f"{facts['keyframes']:,}",
        f"{seconds:.1f} ({min(times):.1f} to {max(times):.1f})",
        f"{frames / rate / seconds:.1f}" if rate == CAMERA_HZ else "",
        f"{statistics.median(run.cpu_seconds / run.seconds for run in runs):.1f}",
        f"{max(run.peak_bytes for run in runs) / 1e6:.0f}",
        f"{facts['bytes'] / 1e6:.1f}",
    )
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=int, default=60, help="length of the 30 Hz bag")
    parser.add_argument("--cores", type=int, default=2)
    arguments = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.cores])
    subprocess.run([*PPV, "compile"], check=True, stdout=subprocess.DEVNULL)
    print(f"{len(os.sched_getaffinity(0))} cores; the median of {REPEATS} runs\n")
    print("| bag | frames | keyframes | seconds | × real time | cores busy | peak MB | map MB |")
    print("|---" * 8 + "|")
    print(measure("30 Hz", arguments.seconds * CAMERA_HZ, CAMERA_HZ), flush=True)
    print(measure("usual size", USUAL_FRAMES, 1), flush=True)
    print(measure("ten times that", 10 * USUAL_FRAMES, 1))


if __name__ == "__main__":
    main()
