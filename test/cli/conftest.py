import shutil
import signal

import cv2
import numpy as np
import pytest
from cli.running import ppv

from ppv_ros.demo.record import write_bag
from ppv_ros.demo.route import Route, View

SMALL = View(size=(320, 240))


@pytest.fixture(autouse=True)
def _own_signals():
    before = signal.getsignal(signal.SIGTERM)
    yield
    signal.signal(signal.SIGTERM, before)


@pytest.fixture(scope="session")
def recordings(tmp_path_factory):
    """Two stretches of one route as bags, the first also as a folder, and a map of each."""
    folder, route = tmp_path_factory.mktemp("recordings"), Route(seed=3)
    first = list(route.frames(np.arange(0, 48, 1.2), SMALL))
    write_bag(folder / "first", first)
    write_bag(folder / "second", route.frames(np.arange(120, 150, 1.2), SMALL, start=500))
    (folder / "images").mkdir()
    for frame in first:
        name = f"{frame.stamp_ns // 10**9}.{frame.stamp_ns % 10**9:09}.png"
        cv2.imwrite(str(folder / "images" / name), frame.image)
    for name in ("first", "second"):
        ppv("map", folder / name, "--poses", "/odom", "-o", folder / f"{name}.ppv").done()
    return folder


@pytest.fixture
def here(recordings, tmp_path, monkeypatch):
    """A working folder with a copy of the recordings."""
    shutil.copytree(recordings, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path
