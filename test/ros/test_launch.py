"""The installed launch, parameter and RViz files. `ros2 launch` itself is not run."""

import os
import re
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
import yaml
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from ros.robot import EXECUTABLES

import ppv_ros
from ppv_ros.nodes.settings import LocaliserSettings, MapperSettings

ROOT = Path(__file__).parents[2]
SETTINGS = {"localiser": LocaliserSettings, "mapper": MapperSettings}


@pytest.mark.parametrize("name", sorted(path.name for path in (ROOT / "launch").iterdir()))
def test_all_that_a_launch_file_names_exists(share, name):
    text = (share / "launch" / name).read_text()
    launch = ET.fromstring(text)
    arguments = {argument.get("name"): argument for argument in launch.findall("arg")}
    assert all(argument.get("description") for argument in arguments.values())
    assert {"namespace", "map", "params_file", "log_level"} <= set(arguments)
    assert set(re.findall(r"\$\(var (\w+)\)", text)) <= set(arguments)
    for path in re.findall(r'\$\(find-pkg-share ppv_ros\)/([^"]+)', text):
        assert (share / path).is_file()
    for node in launch.iter("node"):
        assert os.access(EXECUTABLES / node.get("exec"), os.X_OK)
        names = {parameter.get("name") for parameter in node.findall("param[@name]")}
        assert names <= {*SETTINGS[node.get("exec")].names(), "use_sim_time"}


@pytest.mark.parametrize("node", SETTINGS)
@pytest.mark.parametrize("small", [False, True])
def test_the_nodes_start_with_the_parameter_files(robot, share, map_file, tmp_path, node, small):
    file = share / "config" / ("small_board.yaml" if small else f"{node}.yaml")
    given = yaml.safe_load(file.read_text())[f"/**/{node}"]["ros__parameters"]
    robot.start(
        node, "--params-file", file, map=map_file if node == "localiser" else tmp_path / "m"
    )
    assert robot.state() == "active"
    values = robot.call(GetParameters, "get_parameters", names=list(given)).values
    assert list(map(parameter_value_to_python, values)) == list(given.values())
    assert (SETTINGS[node](**given) != SETTINGS[node]()) == small


def test_rviz_shows_topics_that_the_localiser_has(robot, share, map_file):
    manager = yaml.safe_load((share / "config" / "ppv_ros.rviz").read_text())[
        "Visualization Manager"
    ]
    shown = [display for display in manager["Displays"] if "Topic" in display]
    robot.start("localiser", map=map_file)
    assert len(shown) == 3
    for display in shown:
        topic = display["Topic"]["Value"]
        (publisher,) = robot.wait(lambda: robot.node.get_publishers_info_by_topic(topic))  # noqa: B023
        assert display["Class"].partition("/")[2] in publisher.topic_type


def test_the_manifest_has_the_package_version():
    assert ET.parse(ROOT / "package.xml").findtext("version") == ppv_ros.__version__
