import os
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
from cli.running import COMMAND, ENVIRONMENT
from threadpoolctl import threadpool_limits

from ppv_ros import Config, InputError, MapBuilder, fleet
from ppv_ros.demo.record import write_bag
from ppv_ros.demo.route import Route, View
from ppv_ros.fleet import build_map
from ppv_ros.sources import SourceSpec


@pytest.fixture(scope="module")
def specs(tmp_path_factory):
    folder, route = tmp_path_factory.mktemp("fleet"), Route(seed=5)
    for name, start in (("a", 0), ("b", 15), ("c", 120)):
        write_bag(
            folder / name, route.frames(np.arange(start, start + 24, 1.2), View(size=(320, 240)))
        )
    return [SourceSpec(folder / name, poses="/odom") for name in "abc"]


def as_bytes(built, folder):
    built.save(folder / "saved.ppv")
    return (folder / "saved.ppv").read_bytes()


def by_hand(specs):
    builder = MapBuilder()
    with threadpool_limits(1):
        for spec in specs:
            source = spec.open()
            builder.start_recording(source.name)
            for frame in source:
                builder.add_frame(frame)
        return builder.build()


@pytest.mark.parametrize(("count", "steps"), [(1, 20), (3, 3)])
def test_threads_and_processes_give_the_map_that_the_builder_does(specs, tmp_path, count, steps):
    progress = []
    mapped = build_map(specs[:count], Config(), on_progress=lambda *done: progress.append(done))
    assert as_bytes(mapped.map, tmp_path) == as_bytes(by_hand(specs[:count]), tmp_path)
    assert progress[-2:] == [(steps - 1, steps), (steps, steps)]


def test_a_workers_refusal_arrives_as_it_was_given(specs):
    with pytest.raises(InputError, match="pick no frame"):
        build_map([specs[0], SourceSpec(specs[1].path, start=99)], Config())


@pytest.fixture
def gate(tmp_path):
    """A folder whose only image is a pipe, so that a test can hold a worker at work."""
    (tmp_path / "gate").mkdir()
    os.mkfifo(tmp_path / "gate" / "0.png")
    return tmp_path / "gate" / "0.png"


def test_a_cluster_gives_the_same_map_though_a_worker_is_lost(specs, tmp_path, gate):
    distributed = pytest.importorskip("distributed")

    cv2.imwrite(str(gate.with_name("1.png")), next(iter(specs[2].open())).image)
    sources = [specs[0], SourceSpec(gate.parent), specs[1]]
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            local_directory=tmp_path,
        ) as cluster,
        ThreadPoolExecutor() as background,
    ):
        job = background.submit(build_map, sources, Config(), scheduler=cluster.scheduler_address)
        with gate.open("wb"):  # returns once a worker is reading it
            victim = wait_for(
                lambda: [w.pid for w in cluster.workers.values() if reads(w.pid, gate)]
            )
            gate.unlink()
            gate.touch()
            os.kill(victim[0], signal.SIGKILL)
            on_cluster = job.result(timeout=120)
    assert as_bytes(on_cluster.map, tmp_path) == as_bytes(by_hand(sources), tmp_path)
    (note,) = on_cluster.notes
    assert note.startswith("gate: skipped 1 of 2 frames")


def test_a_scheduler_that_is_not_there(specs, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(fleet, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="cannot reach a Dask scheduler"):
            build_map(specs, Config(), scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_workers_do_not_outlive_the_command(specs, tmp_path, gate, stop):
    command = [*COMMAND, "map", specs[0].path, gate.parent, "-o", tmp_path / "a.ppv"]
    with subprocess.Popen(command, env=ENVIRONMENT, stderr=subprocess.PIPE) as run, gate.open("wb"):
        run.send_signal(stop)
        _, errors = run.communicate(timeout=60)  # ends when the last holder of stderr has gone
    assert run.returncode != 0
    assert b"Traceback" not in errors


def reads(pid, path):
    return any(os.path.realpath(link) == str(path) for link in Path(f"/proc/{pid}/fd").iterdir())


def wait_for(condition):
    for _ in range(600):
        if found := condition():
            return found
        time.sleep(0.05)
    raise TimeoutError
