"""docs/robot.md, followed from top to bottom.

The `ros2` program is not at hand, so `Terminal` does what each of its commands asks for.
"""

import re
import shlex
import xml.etree.ElementTree as ET
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import PoseWithCovarianceStamped
from ros.robot import EXECUTABLES, ppv
from sources import recorded

from ppv_ros import Map

PAGE = (Path(__file__).parents[2] / "docs" / "robot.md").read_text()
CAMERA = "/camera/image_raw"


class Terminal:
    def __init__(self, share):
        self.share, self.printed = share, []
        blocks = "".join(re.findall(r"(?s)```bash\n(.*?)```", PAGE))
        self.left = [*blocks.splitlines(), *re.findall(r"`(ros2 .*?)`", PAGE)]

    def take(self, start):
        """The remaining words of the page's first unused command that starts so."""
        line = next(line for line in self.left if line.startswith(start))
        self.left.remove(line)
        return self.words(line.removeprefix(start))

    def words(self, text):
        return shlex.split(text.replace("$(ros2 pkg prefix --share ppv_ros)", str(self.share)))

    def launch(self, robot, name, *more):
        given = dict(
            word.split(":=") for word in (*self.take(f"ros2 launch ppv_ros {name}"), *more)
        )
        assert set(given) <= {each.get("name") for each in self._read(name).findall("arg")}
        self._include(robot, name, given)

    def echo(self, robot, topic):
        assert not self.take(f"ros2 topic echo {topic}")
        (publisher,) = robot.wait(lambda: robot.node.get_publishers_info_by_topic(topic))
        return robot.listen(interface(publisher.topic_type), topic)

    def call(self, robot):
        name, kind, *fields = self.take("ros2 service call")
        service = name.removeprefix(f"/{robot.name}/")
        return robot.call(interface(kind), service, **yaml.safe_load(fields[0] if fields else "{}"))

    def _read(self, name):
        text = (self.share / "launch" / name).read_text()
        text = text.replace("$(find-pkg-share ppv_ros)", str(self.share))
        return ET.fromstring(text.replace("$(exec-in-pkg ppv ppv_ros)", str(EXECUTABLES / "ppv")))

    def _include(self, robot, name, given):
        launch = self._read(name)
        values = {each.get("name"): each.get("default") for each in launch.findall("arg")} | given
        assert None not in values.values()

        def fill(element, attribute):
            return re.sub(r"\$\(var (\w+)\)", lambda var: values[var[1]], element.get(attribute))

        for include in launch.findall("include"):
            passed = {each.get("name"): fill(each, "value") for each in include}
            self._include(robot, Path(include.get("file")).name, values | passed)
        for node in launch.findall("node"):
            words = fill(node, "ros_args").split()
            for file in node.findall("param[@from]"):
                words += ["--params-file", fill(file, "from")]
            for each in node.findall("param[@name]"):
                quote = "'" if each.get("type") == "str" else ""
                words += ["-p", f"{each.get('name')}:={quote}{fill(each, 'value')}{quote}"]
            for each in node.findall("remap"):
                words += ["-r", f"{each.get('from')}:={fill(each, 'to')}"]
            robot.start(node.get("exec"), *words)
        for executable in launch.findall("executable"):
            self.printed = robot.play(*fill(executable, "cmd").split()[2:])


def interface(name):
    module, _, kind = name.rpartition("/")
    return getattr(import_module(module.replace("/", ".")), kind)


def record(name, topics, frames):
    rows = [("/tf_static", 0, recorded.transform(0, "base_link", "camera", 0.2))]
    for frame in frames:
        stamp, x = frame.stamp_ns, frame.pose.position[0]
        rows += [
            ("/tf", stamp, recorded.transform(stamp, "map", "odom", 1.0)),
            ("/tf", stamp, recorded.transform(stamp, "odom", "base_link", x)),
            (CAMERA, stamp, recorded.image(frame.image, stamp=stamp)),
        ]
    recorded.write_ros2(Path(name), [row for row in rows if row[0] in topics])


@pytest.fixture
def terminal(share, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Terminal(share)


def test_the_guide_leads_from_a_recording_to_answers(terminal, new_robot, mapped, walk, capsys):
    name, _, *topics = terminal.take("ros2 bag record -o")
    record(name, topics, mapped[:25])
    record("tuesday", topics, walk(np.arange(10, 16)))
    for command in ("map", "show"):
        assert ppv(command, *terminal.take(f"ppv {command}")).returncode == 0
    by_command = Path("office.ppv").read_bytes()
    Path("office.ppv").unlink()
    robot = new_robot("/")
    terminal.launch(robot, "mapper.launch.xml")
    assert robot.process.wait() == 0
    assert Path("office.ppv").read_bytes() == by_command

    robot = new_robot("/")
    terminal.launch(robot, "replay.launch.xml", "namespace:=/")
    assert " place " in terminal.printed[-1]

    robot = new_robot("/")
    options = re.findall(r"`((?:use_respawn|params_file):=.+?)`", PAGE)
    terminal.launch(robot, "localiser.launch.xml", *terminal.words(" ".join(options)))
    answers = terminal.echo(robot, "/place")
    exec(re.search(r"(?s)```python\n(.*?)```", PAGE)[1], {"node": robot.node})
    poses = robot.listen(PoseWithCovarianceStamped, "/initialpose")
    robot.plug_in(topic=CAMERA)
    *frames, last = walk([12, 13, 14, 14])
    robot.show(frames)
    assert terminal.call(robot).success
    assert terminal.call(robot).success
    robot.show([last])
    robot.wait(lambda: poses and len(answers) == 4)
    robot.idle(0.1)
    assert f"{answers[-1].place_id} kitchen" in capsys.readouterr().out

    robot = new_robot("/")
    terminal.launch(robot, "loop_closure.launch.xml")
    events = terminal.echo(robot, "/loop_closure")
    robot.plug_in(topic=CAMERA)
    robot.show(walk([*range(0, 60, 2), *range(0, 12, 2)]))
    assert robot.wait(lambda: events)[0].match_frame < 8
    assert robot.stop() == 0
    assert len(Map.load("site.ppv").places) > 3

    for start in ("rviz2 -d", "export FASTRTPS_DEFAULT_PROFILES_FILE="):
        assert Path(*terminal.take(start)).is_file()
    assert not terminal.left
