"""Messages and bags of every kind, written by rosbags and by the mcap library."""

import cv2
import numpy as np
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

SECOND = 10**9
START = 1_700_000_000 * SECOND
ROS2 = get_typestore(Stores.ROS2_JAZZY)
ROS1 = get_typestore(Stores.ROS1_NOETIC)
ROS1.register(
    get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage")
)


def picture(seed=0, shape=(48, 64)):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def make(name, *fields, **named):
    return ROS2.types[name.replace("/", "/msg/")](*fields, **named)


def header(stamp, frame="camera"):
    return make("std_msgs/Header", make("builtin_interfaces/Time", *divmod(stamp, SECOND)), frame)


def image(pixels, encoding="mono8", stamp=START, padding=0, **changes):
    rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=255)
    fields = {
        "height": pixels.shape[0],
        "width": pixels.shape[1],
        "encoding": encoding,
        "is_bigendian": int(pixels.dtype.byteorder == ">"),
        "step": rows.shape[1],
        "data": rows.ravel(),
    }
    return make("sensor_msgs/Image", header(stamp), **{**fields, **changes})


def compressed(pixels, suffix=".png", stated="png", stamp=START):
    data = cv2.imencode(suffix, pixels)[1].ravel()
    return make("sensor_msgs/CompressedImage", header(stamp), stated, data)


def heading(yaw):
    return make("geometry_msgs/Quaternion", 0.0, 0.0, np.sin(yaw / 2), np.cos(yaw / 2))


def pose(kind, stamp, x, yaw=0.0):
    plain = make("geometry_msgs/Pose", make("geometry_msgs/Point", x, 0.0, 0.0), heading(yaw))
    uncertain = make("geometry_msgs/PoseWithCovariance", plain, np.zeros(36))
    if kind == "Odometry":
        still = make("geometry_msgs/Vector3", 0.0, 0.0, 0.0)
        twist = make("geometry_msgs/Twist", still, still)
        twist = make("geometry_msgs/TwistWithCovariance", twist, np.zeros(36))
        return make("nav_msgs/Odometry", header(stamp, "odom"), "base_link", uncertain, twist)
    body = plain if kind == "PoseStamped" else uncertain
    return make(f"geometry_msgs/{kind}", header(stamp, "odom"), body)


def transform(stamp, parent, child, x, yaw=0.0):
    move = make("geometry_msgs/Transform", make("geometry_msgs/Vector3", x, 0.0, 0.0), heading(yaw))
    link = make("geometry_msgs/TransformStamped", header(stamp, parent), child, move)
    return make("tf2_msgs/TFMessage", [link])


def walk(count=20, topic="/image", period=SECOND // 10, shape=(48, 64)):
    """Rows of topic, time of recording and message. Frame i shows `picture(i)`."""
    stamps = range(START, START + count * period, period)
    return [(topic, t, image(picture(i, shape), stamp=t)) for i, t in enumerate(stamps)]


def write_ros2(path, rows, storage="MCAP", compression=None):
    """A row may end with bytes to write in place of its message's own."""
    writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    return _write(writer, path, rows, ROS2, _as_cdr)


def write_ros1(path, rows, compression=None):
    writer = rosbag1.Writer(path)
    writer.chunk_threshold = 10_000
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])
    return _write(writer, path, rows, ROS1, _as_ros1)


def write_mcap(path, rows, compression="NONE", profile="ros2", **options):
    """A bare file with no message definitions."""
    encoding, serialise = ("ros1", _as_ros1) if profile == "ros1" else ("cdr", _as_cdr)
    with path.open("wb") as file:
        options = {"chunk_size": 10_000, **options}
        writer = McapWriter(file, compression=CompressionType[compression], **options)
        writer.start(profile)
        channels = {}
        for topic, time, message in rows:
            if topic not in channels:
                name = message.__msgtype__.replace("/msg/", "/" if profile == "ros1" else "/msg/")
                schema = writer.register_schema(name, "", b"")
                channels[topic] = writer.register_channel(topic, encoding, schema)
            writer.add_message(channels[topic], time, serialise(message), time)
        writer.finish()
    return path


def _as_cdr(message):
    return bytes(ROS2.serialize_cdr(message, message.__msgtype__))


def _as_ros1(message):
    return bytes(ROS2.cdr_to_ros1(_as_cdr(message), message.__msgtype__))


def _write(writer, path, rows, store, serialise):
    with writer:
        connections = {}
        for topic, time, message, *raw in rows:
            if topic not in connections:
                kind = message.__msgtype__
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            writer.write(connections[topic], time, raw[0] if raw else serialise(message))
    return path


def write_folder(folder, names):
    """The image with the i-th name shows `picture(i)`."""
    for seed, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(cv2.imencode(".png", picture(seed))[1].tobytes())
    return folder
