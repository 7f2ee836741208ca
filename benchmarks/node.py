"""The localiser node under a 30 Hz camera, or in a long soak.

    scripts/with-ros python benchmarks/node.py [--seconds 10] [--best-effort] [--default-dds]
    scripts/with-ros python benchmarks/node.py --soak 100000

This process is the camera. The node has its default settings and a map of the synthetic route.
"""

from __future__ import annotations

import argparse
import itertools
import os
import re
import struct
import subprocess
import sys
import tempfile
import time
from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import rclpy
from ament_index_python import get_package_prefix, get_package_share_path
from common import print_table
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CompressedImage, Image

from ppv_ros import MapBuilder
from ppv_ros.demo.route import Route, View
from ppv_ros.frame import NANOSECONDS
from ppv_ros.msg import PlaceMatch
from ppv_ros.sources.stamps import header_stamp
from ppv_ros.warm_up import compile_kernels

RATE = 30
SIZES = ((640, 480), (1920, 1080))
ENCODINGS = ("mono8", "rgb8", "jpeg")
MEGABYTE = 1e6
LOCALISER = Path(get_package_prefix("ppv_ros"), "lib", "ppv_ros", "localiser")
NODE_ENVIRONMENT = dict(os.environ)  # before the camera's DDS profile is added
_STAMP_OFFSET = 4  # in a serialised message that starts with a header
STREAM_COLUMNS = (
    *("image", "answered", "recognised", "locate, ms", "beyond it in the node, ms"),
    *("beyond it from publisher to subscriber, ms", "whole trip, 99th percentile, ms"),
    *("of one core", "resident beyond the map, MB", "of that not backed by a file, MB"),
)
SOAK_COLUMNS = ("frames", "resident, MB", "mean trip, ms")

Row = list[str]


class Bench:
    """A camera, and a localiser process that listens to it."""

    def __init__(self, node, process: subprocess.Popen, kind: type, quality: QoSProfile) -> None:
        self.process = process
        self.round_trips: list[float] = []
        self.recognised = 0
        self.reports: list[dict[str, float]] = []
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(node)
        node.create_subscription(PlaceMatch, "place", self._on_answer, 100)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_report, 10)
        self.camera = node.create_publisher(kind, "image", quality)
        self.wait(lambda: self.reports and self.camera.get_subscription_count())

    def send(self, message: bytearray) -> None:
        struct.pack_into("<iI", message, _STAMP_OFFSET, *divmod(time.time_ns(), NANOSECONDS))
        self.camera.publish(bytes(message))

    def wait(self, done: Callable[[], object], seconds: float = 120) -> None:
        deadline = time.monotonic() + seconds
        while not done() and (left := deadline - time.monotonic()) > 0:
            if self.process.poll() is not None:
                raise SystemExit("the localiser ended")
            self.executor.spin_once(timeout_sec=min(left, 0.5))

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def memory(self, kind: str) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return 1024 * int(re.search(rf"{kind}:\s*(\d+)", status)[1])

    def mean_of(self, key: str) -> float:
        """Of a figure in /diagnostics, over the frames."""
        busy = [report for report in self.reports if key in report]
        rates = [report["rate_hz"] for report in busy]
        return np.average([report[key] for report in busy], weights=rates) if busy else np.nan

    def _on_answer(self, answer: PlaceMatch) -> None:
        self.round_trips.append((time.time_ns() - header_stamp(answer)) / 1e6)
        self.recognised += answer.state == PlaceMatch.RECOGNISED

    def _on_report(self, report: DiagnosticArray) -> None:
        self.reports.append({each.key: float(each.value) for each in report.status[0].values})


@contextmanager
def running(map_file: Path, encoding: str, *, best_effort: bool = False) -> Iterator[Bench]:
    command = [sys.executable, LOCALISER, "--ros-args", "-p", f"map:={map_file}"]
    process = subprocess.Popen([*command, "--log-level", "error"], env=NODE_ENVIRONMENT)
    node = rclpy.create_node("camera")
    reliability = ReliabilityPolicy.BEST_EFFORT if best_effort else ReliabilityPolicy.RELIABLE
    kind = CompressedImage if encoding == "jpeg" else Image
    try:
        yield Bench(node, process, kind, QoSProfile(depth=5, reliability=reliability))
    finally:
        process.terminate()
        process.wait()
        node.destroy_node()


def serialised(grey: np.ndarray, encoding: str) -> bytearray:
    pixels = grey if encoding == "mono8" else cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    if encoding == "jpeg":
        data = array("B", cv2.imencode(".jpg", pixels)[1].tobytes())
        return bytearray(serialize_message(CompressedImage(format="jpeg", data=data)))
    height, width = grey.shape
    message = Image(height=height, width=width, encoding=encoding, step=pixels.size // height)
    message.data = array("B", pixels.tobytes())
    return bytearray(serialize_message(message))


def stream(bench: Bench, messages: list[bytearray], seconds: float, map_bytes: int) -> Row:
    count = round(seconds * RATE)
    to_and_fro = itertools.cycle(messages + messages[::-1])
    started, cpu = time.monotonic(), bench.cpu_seconds()
    for number, message in enumerate(itertools.islice(to_and_fro, count), 1):
        bench.send(message)
        bench.wait(lambda: False, started + number / RATE - time.monotonic())
    share = (bench.cpu_seconds() - cpu) / (time.monotonic() - started)
    bench.wait(lambda: False, 1.1)  # for the last report
    locate = bench.mean_of("locate_ms")
    trips = bench.round_trips or [np.nan]
    return [
        f"{len(bench.round_trips)}/{count}",
        str(bench.recognised),
        f"{locate:.1f}",
        f"{bench.mean_of('delay_ms') - locate:.1f}",
        f"{np.mean(trips) - locate:.1f}",
        f"{np.percentile(trips, 99):.1f}",
        f"{share:.0%}",
        *(f"{(bench.memory(kind) - map_bytes) / MEGABYTE:.0f}" for kind in ("VmRSS", "RssAnon")),
    ]


def streams(route: Route, map_file: Path, seconds: float, *, best_effort: bool) -> Iterator[Row]:
    for width, height in SIZES:
        view = View(offset=0.5, size=(width, height))
        frames = list(route.frames(np.arange(20, 32, 0.2), view))
        for encoding in ENCODINGS:
            messages = [serialised(frame.image, encoding) for frame in frames]
            with running(map_file, encoding, best_effort=best_effort) as bench:
                figures = stream(bench, messages, seconds, map_file.stat().st_size)
            yield [f"{width}×{height} {encoding}", *figures]


def soak(route: Route, map_file: Path, count: int) -> Iterator[Row]:
    """Laps at dusk, a quarter of each unmapped, as fast as the node answers."""
    messages = [serialised(frame.image, "mono8") for frame in route.passes()[1]]
    with running(map_file, "mono8") as bench:
        for number, message in enumerate(itertools.islice(itertools.cycle(messages), count), 1):
            answered = len(bench.round_trips)
            bench.send(message)
            bench.wait(lambda answered=answered: len(bench.round_trips) > answered)
            if len(bench.round_trips) == answered:
                raise SystemExit(f"frame {number} was not answered")
            if number % max(count // 10, 1) == 0:
                resident = bench.memory("VmRSS") / MEGABYTE
                yield [f"{number:,}", f"{resident:.1f}", f"{np.mean(bench.round_trips):.1f}"]
                bench.round_trips.clear()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=10, help="of each stream")
    parser.add_argument("--best-effort", action="store_true", help="a best-effort camera")
    parser.add_argument("--default-dds", action="store_true", help="a camera without our profile")
    parser.add_argument("--soak", type=int, metavar="FRAMES", help="watch the node's memory")
    options = parser.parse_args()

    compile_kernels()
    route, builder = Route(), MapBuilder()
    for frame in route.passes()[0]:
        builder.add_frame(frame)
    if not options.default_dds:
        profile = get_package_share_path("ppv_ros") / "config" / "fastdds_large_images.xml"
        os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(profile)
    rclpy.init(args=[])
    with tempfile.TemporaryDirectory() as folder:
        map_, map_file = builder.build(), Path(folder, "route.ppv")
        map_.save(map_file)
        print(f"{len(map_)} keyframes, {map_file.stat().st_size / MEGABYTE:.1f} MB\n")
        if options.soak:
            print_table(SOAK_COLUMNS, soak(route, map_file, options.soak))
        else:
            rows = streams(route, map_file, options.seconds, best_effort=options.best_effort)
            print_table(STREAM_COLUMNS, rows)


if __name__ == "__main__":
    main()
