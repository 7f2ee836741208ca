"""The rest of a robot, in a namespace of its own: it starts nodes, feeds them and listens."""

import signal
import subprocess
import sys
import time
from array import array
from pathlib import Path

import rclpy
from ament_index_python import get_package_prefix
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from ppv_ros.msg import PlaceMatch
from ppv_ros.nodes.messages import time_message

PATIENCE = 60  # seconds: only a failing test waits so long
EXECUTABLES = Path(get_package_prefix("ppv_ros"), "lib", "ppv_ros")
BEST_EFFORT = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)


def header_of(frame):
    return Header(stamp=time_message(frame.stamp_ns), frame_id=frame.camera)


def image_of(frame, pixels=None, encoding="mono8", **changes):
    pixels = frame.image if pixels is None else pixels
    height, width = pixels.shape[:2]
    fields = {"height": height, "width": width, "step": pixels.nbytes // height, **changes}
    data = array("B", pixels.tobytes())
    return Image(header=header_of(frame), encoding=encoding, data=data, **fields)


def ppv(*arguments):
    command = [sys.executable, EXECUTABLES / "ppv", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)


class Robot:
    def __init__(self, namespace, folder):
        self.namespace, self.folder = namespace, folder
        # A context of its own: Fast DDS is slow to discover a process on a port that another left.
        self.context = rclpy.Context()
        rclpy.init(args=[], context=self.context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node("robot", namespace=namespace, context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self.processes, self.clients = [], {}
        self.camera = None
        self.answers = self.listen(PlaceMatch, "place")
        self.diagnostics = self.listen(DiagnosticArray, "/diagnostics")

    def start(self, name, *arguments, prefix=(), **parameters):
        self.name = name
        command = [*prefix, sys.executable, EXECUTABLES / name, "--ros-args", *arguments]
        command += ["-r", f"__ns:={self.namespace}"]
        for key, value in parameters.items():
            command += ["-p", f"{key}:={value}"]
        self.spawn(command)

    def spawn(self, command):
        self.log_file = self.folder / f"{self.namespace[1:]}.{len(self.processes)}.log"
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        self.processes.append(self.process)

    def run(self, name, *arguments, **parameters):
        """Start a node that is meant to end, and return its exit status."""
        self.start(name, *arguments, **parameters)
        return self.process.wait(PATIENCE)

    def play(self, *arguments):
        """`ppv play`, while the robot goes on listening. Returns what was printed."""
        output = self.folder / "played.txt"
        with output.open("w") as file:
            command = [sys.executable, EXECUTABLES / "ppv", "play", *arguments]
            player = subprocess.Popen(command, stdout=file)
        self.processes.append(player)
        while player.poll() is None:
            self.executor.spin_once(timeout_sec=0.02)
        assert player.returncode == 0
        return output.read_text().splitlines()

    def stop(self, number=signal.SIGINT):
        self.process.send_signal(number)
        return self.process.wait(PATIENCE)

    def close(self):
        for process in self.processes:
            process.terminate()
            try:
                process.wait(10)
            finally:
                process.kill()
        self.executor.shutdown()
        self.node.destroy_node()
        self.context.shutdown()

    @property
    def log(self):
        return self.log_file.read_text()

    def wait(self, condition, patience=PATIENCE):
        deadline = time.monotonic() + patience
        while not (result := condition()):
            assert self.process.poll() is None, f"the node ended:\n{self.log}"
            assert time.monotonic() < deadline, f"waited in vain:\n{self.log}"
            self.executor.spin_once(timeout_sec=0.02)
        return result

    def idle(self, seconds):
        end = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() > end)

    def listen(self, kind, topic):
        heard = []
        self.node.create_subscription(kind, topic, heard.append, 500)
        return heard

    def publisher(self, kind, topic, quality=10):
        """Returns once the node listens."""
        publisher = self.node.create_publisher(kind, topic, quality)
        self.wait(publisher.get_subscription_count)
        self.call(GetState, "get_state")  # by its answer, the node has discovered us too
        self.idle(0.1)
        return publisher

    def plug_in(self, kind=Image, topic="image", quality=10):
        if self.camera:
            self.node.destroy_publisher(self.camera)
        self.camera = self.publisher(kind, topic, quality)

    def ask(self, message):
        if not self.camera:
            self.plug_in()
        before = len(self.answers)
        self.camera.publish(message)
        return self.wait(lambda: self.answers[before:])[0]

    def show(self, frames):
        return [self.ask(image_of(frame)) for frame in frames]

    def request(self, kind, service, **fields):
        name = f"{self.name}/{service}"
        if name not in self.clients:
            self.clients[name] = self.node.create_client(kind, name)
        self.wait(self.clients[name].service_is_ready)
        return self.clients[name].call_async(kind.Request(**fields))

    def call(self, kind, service, **fields):
        future = self.request(kind, service, **fields)
        self.wait(future.done)
        return future.result()

    def set(self, name, value):
        parameter = Parameter(name, value=value).to_parameter_msg()
        return self.call(SetParameters, "set_parameters", parameters=[parameter]).results[0]

    def transit(self, **transition):
        return self.call(ChangeState, "change_state", transition=Transition(**transition)).success

    def state(self):
        return self.call(GetState, "get_state").current_state.label

    def status(self, wanted=lambda status: True):
        """The node's next report that is wanted, as a dictionary."""
        self.diagnostics.clear()

        def reports():
            for report in self.diagnostics:
                (status,) = report.status
                if status.name == f"{self.namespace}/{self.name}":
                    values = {each.key: float(each.value) for each in status.values}
                    yield {**values, "level": status.level, "message": status.message}

        return self.wait(lambda: next(filter(wanted, reports()), None))
