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

_names = itertools.count()


def pytest_itemcollected(item):
    item.add_marker("ros")


@pytest.fixture(scope="session")
def context():
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    from ppv_ros.warm_up import compile_kernels

    compile_kernels()  # once, and not in every node against a time limit
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
        if os.environ.get("ROS_DISTRO") == "humble":
            patch.setenv("ROS_LOCALHOST_ONLY", "1")
        patch.setenv("ROS_DOMAIN_ID", str(40 + os.getpid() % 60))
        patch.setenv("ROS_PYTHON_CHECK_FIELDS", "1")
        patch.delenv("ROS_STATIC_PEERS", raising=False)
        patch.delenv("ROS_DISCOVERY_SERVER", raising=False)
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        yield
        rclpy.shutdown()


@pytest.fixture
def new_robot(context, tmp_path, monkeypatch):
    from ros.robot import Robot

    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path / "log"))
    robots = []

    def make():
        robots.append(Robot(f"/robot_{next(_names)}", tmp_path))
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
