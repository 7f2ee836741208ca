"""Starting, stopping and setting a node."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from lifecycle_msgs.msg import Transition
from rcl_interfaces.srv import DescribeParameters
from ros.robot import EXECUTABLES, image_of
from std_srvs.srv import Trigger

from ppv_ros.msg import PlaceMatch
from ppv_ros.nodes.settings import LocaliserSettings, MapperSettings

KNOWN = [12, 13, 14, 15]


def test_a_node_without_autostart_follows_its_manager(robot, map_file, walk):
    robot.start("localiser", autostart=False)
    assert robot.state() == "unconfigured"
    assert not robot.transit(id=Transition.TRANSITION_ACTIVATE)
    assert not robot.transit(label="configure")
    assert "set the parameter `map`" in robot.log
    assert "not configured" in robot.call(Trigger, "reset").message

    assert robot.set("map", str(map_file)).successful
    for start in (1000, 2000):
        assert robot.transit(label="configure")
        assert robot.transit(label="activate")
        robot.plug_in()
        assert robot.show(walk(KNOWN, start))[-1].state == PlaceMatch.RECOGNISED
        assert robot.transit(label="deactivate")
        robot.answers.clear()
        robot.camera.publish(image_of(walk([16], start + 1)[0]))
        robot.idle(0.2)
        assert not robot.answers
        assert robot.transit(label="cleanup")
    assert robot.transit(label="shutdown")
    assert robot.state() == "finalized"
    assert robot.stop(signal.SIGTERM) == 0


def test_the_threshold_changes_while_running_and_bad_values_are_refused(robot, map_file, walk):
    robot.start("localiser", map=map_file)
    assert robot.show(walk(KNOWN))[-1].state == PlaceMatch.RECOGNISED
    for name, value in [
        ("threshold", 1.5),
        ("threshold", 2),
        ("threshold", float("nan")),
        ("threshold", "high"),
        ("max_rate", -1.0),
        ("reliability", "best_effort"),
        ("map", "other.ppv"),
    ]:
        result = robot.set(name, value)
        assert not result.successful
        assert name in result.reason
    assert robot.set("max_rate", 100).successful
    assert robot.set("threshold", 1.0).successful
    assert robot.show(walk(KNOWN, 2000))[-1].reason == "low_confidence"


@pytest.mark.parametrize(
    ("node", "settings"), [("localiser", LocaliserSettings), ("mapper", MapperSettings)]
)
def test_every_parameter_is_described_and_documented(robot, node, settings):
    robot.start(node, autostart=False)
    names = settings.names()
    descriptors = robot.call(DescribeParameters, "describe_parameters", names=names).descriptors
    page = (Path(__file__).parents[2] / "docs" / "nodes.md").read_text()
    for name, descriptor in zip(names, descriptors, strict=True):
        assert descriptor.description
        assert f"`{name}`" in page
        if type(default := settings.model_fields[name].default) in (int, float):
            assert f"| `{name}` | {default:g} |" in page
            assert descriptor.integer_range or descriptor.floating_point_range


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"map": "/no/such.ppv"}, "/no/such.ppv"),
        ({"map": "x.ppv", "threshold": 7.0}, "threshold must be from 0.5 to 1"),
        ({"map": "x.ppv", "reliability": "always"}, "'reliable' or 'best_effort'"),
    ],
)
def test_a_bad_start_ends_with_one_line(robot, parameters, cause):
    assert robot.run("localiser", **parameters) == 1
    (line,) = robot.log.splitlines()
    assert cause in line


def test_it_runs_from_a_read_only_install_with_no_home(
    robot, map_file, walk, monkeypatch, tmp_path
):
    prefix = EXECUTABLES.parents[1]
    freeze = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"'
    read_only = ["unshare", "-rm", "sh", "-c", freeze, prefix]
    if not shutil.which("unshare") or subprocess.call([*read_only, "true"]):
        pytest.skip("this machine allows no mount namespace")
    paths = os.environ["PYTHONPATH"].split(os.pathsep)
    installed = [path for path in paths if Path(path) != Path(__file__).parents[2]]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(installed))
    monkeypatch.setenv("HOME", "/proc/nobody")
    for name in ("ROS_LOG_DIR", "ROS_HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"):
        monkeypatch.delenv(name, raising=False)

    robot.start("localiser", prefix=read_only, map=map_file)
    robot.wait(lambda: "loaded" in robot.log, patience=600)  # it compiles, with nowhere to cache
    assert robot.show(walk(KNOWN))[-1].state == PlaceMatch.RECOGNISED
    assert "/scipy/linalg/" not in Path(f"/proc/{robot.process.pid}/maps").read_text()
    assert robot.stop() == 0
