"""Real node processes, watched by a real rclpy node in this one."""

import itertools
import os
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from ppv_ros.demo.route import Route, View

SIZE = (320, 240)
MAPPED = [1.2 * step for step in range(50)]  # metres along the route

if not (find_spec("rclpy") and find_spec("ppv_ros.msg")):
    collect_ignore_glob = ["test_*.py"]
    print("The ROS tests need ROS 2 and the built package: use scripts/test.", file=sys.stderr)

_numbers = itertools.count()


def new_domain():
    return str(40 + (os.getpid() + next(_numbers)) % 60)


def pytest_itemcollected(item):
    item.add_marker("ros")


@pytest.fixture(scope="session")
def compiled():
    from ppv_ros.warm_up import compile_kernels

    compile_kernels()  # once, and not in every node against a time limit


@pytest.fixture
def new_robot(compiled, tmp_path, monkeypatch):
    from ros.robot import Robot

    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    if os.environ.get("ROS_DISTRO") == "humble":
        monkeypatch.setenv("ROS_LOCALHOST_ONLY", "1")
    monkeypatch.delenv("ROS_STATIC_PEERS", raising=False)
    monkeypatch.delenv("ROS_DISCOVERY_SERVER", raising=False)
    monkeypatch.setenv("ROS_DOMAIN_ID", new_domain())
    monkeypatch.setenv("ROS_PYTHON_CHECK_FIELDS", "1")
    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path / "log"))
    robots = []

    def make(namespace=None):
        if namespace:  # which other robots may have had, so it needs a domain of its own
            monkeypatch.setenv("ROS_DOMAIN_ID", new_domain())
        robots.append(Robot(namespace or f"/robot_{next(_numbers)}", tmp_path))
        return robots[-1]

    yield make
    for robot in robots:
        robot.close()


@pytest.fixture
def robot(new_robot):
    return new_robot()


@pytest.fixture(scope="session")
def walk():
    """Makes frames at these metres along one synthetic route, from a given second on."""
    route = Route(seed=3, length=120)

    def frames(positions, start=1000.0, size=SIZE, offset=0.3):
        view = View(offset=offset, size=size)
        return list(route.frames(positions, view, start=start))

    return frames


@pytest.fixture(scope="session")
def mapped(walk):
    return walk(MAPPED, start=100.0, offset=0.0)


@pytest.fixture(scope="session")
def make_map(mapped, tmp_path_factory):
    """Maps the first half of the route, with poses of `child` in `frame`, or with none."""
    from dataclasses import replace

    from ppv_ros import MapBuilder

    def make(frame="map", child="base_link", frames=mapped):
        builder = MapBuilder()
        for each in frames:
            pose = each.pose._replace(frame_id=frame, child_frame_id=child) if frame else None
            builder.add_frame(replace(each, pose=pose))
        path = tmp_path_factory.mktemp("map") / "route.ppv"
        builder.build().save(path)
        return path

    return make


@pytest.fixture(scope="session")
def map_file(make_map):
    return make_map()


@pytest.fixture(scope="session")
def share():
    from ament_index_python import get_package_share_directory

    return Path(get_package_share_directory("ppv_ros"))
