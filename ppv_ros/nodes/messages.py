"""The core's answers as ROS messages. Numbers are cast, since ROS refuses NumPy's."""

from __future__ import annotations

from array import array

import cv2
import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, PoseWithCovarianceStamped, Quaternion
from geometry_msgs.msg import Pose as PoseMessage
from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import Header

from ppv_ros.frame import NANOSECONDS, Frame, Image, Pose
from ppv_ros.msg import LoopClosure, PlaceMatch, Rival
from ppv_ros.recognition.match import Match, State

STATE_COLOURS = {  # red, green, blue
    State.RECOGNISED: (40, 200, 90),
    State.AMBIGUOUS: (255, 180, 0),
    State.UNKNOWN: (235, 70, 70),
}
_PICTURE_WIDTH = 480


def time_message(stamp_ns: int) -> Time:
    seconds, rest = divmod(int(stamp_ns), NANOSECONDS)
    return Time(sec=seconds, nanosec=rest) if abs(seconds) < 2**31 else Time()


def point(position: tuple[float, float, float]) -> Point:
    x, y, z = map(float, position)
    return Point(x=x, y=y, z=z)


def place_match(header: Header, frame: Frame, match: Match) -> PlaceMatch:
    message = PlaceMatch(
        header=header,
        frame=frame.index,
        stamp=frame.stamp,
        state=getattr(PlaceMatch, match.state.name),
        reason=str(match.reason),
        confidence=float(match.confidence),
        rivals=[Rival(place_id=int(place), confidence=float(p)) for place, p in match.rivals],
        place_id=_number(match.place_id),
        label=match.label,
        match_recording=_number(match.match_recording),
        match_frame=_number(match.match_frame),
        match_header=_match_header(match),
    )
    if match.pose is not None:
        message.has_pose = True
        message.pose.header = Header(stamp=message.match_header.stamp, frame_id=match.pose.frame_id)
        message.pose.pose = _pose(match.pose)
        message.pose_child_frame_id = match.pose.child_frame_id
    return message


def loop_closure(header: Header, frame: Frame, match: Match) -> LoopClosure:
    return LoopClosure(
        header=header,
        match_header=_match_header(match),
        frame=frame.index,
        match_recording=_number(match.match_recording),
        match_frame=_number(match.match_frame),
        place_id=_number(match.place_id),
        confidence=float(match.confidence),
        pixels=array("f", match.pixels.ravel().tolist()),
        match_pixels=array("f", match.match_pixels.ravel().tolist()),
    )


def pose_with_covariance(
    stamp_ns: int, pose: Pose, variances: tuple[float, ...]
) -> PoseWithCovarianceStamped:
    message = PoseWithCovarianceStamped()
    message.header = Header(stamp=time_message(stamp_ns), frame_id=pose.frame_id)
    message.pose.pose = _pose(pose)
    message.pose.covariance = np.diag(variances).ravel()
    return message


def picture(header: Header, image: Image, match: Match) -> ImageMessage:
    """The query, with a ring on each matched landmark and the answer as a caption."""
    scale = _PICTURE_WIDTH / max(image.shape)
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    canvas = cv2.cvtColor(small, cv2.COLOR_GRAY2RGB)
    colour = STATE_COLOURS[match.state]
    for x, y in np.rint(match.pixels * scale).astype(int).tolist():
        cv2.circle(canvas, (x, y), 4, colour, 1, cv2.LINE_AA)
    verdict = str(match.reason) or f"place {match.place_id}"
    canvas[:24] = canvas[:24] // 4
    caption = f"{match.state}: {verdict}  {match.confidence:.2f}"
    cv2.putText(canvas, caption, (6, 17), cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 1, cv2.LINE_AA)
    height, width = small.shape
    data = array("B", canvas.tobytes())
    return ImageMessage(
        header=header, height=height, width=width, encoding="rgb8", step=3 * width, data=data
    )


def _number(value: int | None) -> int:
    return int(PlaceMatch.NONE if value is None else value)


def _match_header(match: Match) -> Header:
    return Header(stamp=time_message(match.match_stamp_ns or 0), frame_id=match.match_camera)


def _pose(pose: Pose) -> PoseMessage:
    x, y, z, w = map(float, pose.orientation)
    return PoseMessage(position=point(pose.position), orientation=Quaternion(x=x, y=y, z=z, w=w))
