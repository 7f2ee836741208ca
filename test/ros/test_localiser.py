"""The localiser's answers, outputs and services."""

import itertools
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from geometry_msgs.msg import PoseWithCovarianceStamped
from rcl_interfaces.srv import GetParameters
from ros.robot import header_of, image_of
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker, MarkerArray

from ppv_ros import InputError, Localiser, Map
from ppv_ros.msg import PlaceMatch
from ppv_ros.nodes.markers import PlaceMarkers
from ppv_ros.nodes.relocalisation import check_can_relocalise
from ppv_ros.nodes.settings import LocaliserSettings
from ppv_ros.sources.stamps import header_stamp
from ppv_ros.srv import LabelPlace, LoadMap

KNOWN = [12, 13, 14, 15, 16]
UNMAPPED = [75, 76, 77]


def metres_apart(pose, frame):
    return np.hypot(
        pose.position.x - frame.pose.position[0], pose.position.y - frame.pose.position[1]
    )


def test_an_answer_names_the_image_the_place_and_the_mapped_frame(robot, map_file, walk, mapped):
    robot.start("localiser", map=map_file)
    frames = walk(KNOWN)
    answer = robot.show(frames)[-1]

    localiser = Localiser(Map.load(map_file))
    expected = [localiser.locate_frame(frame) for frame in frames][-1]
    assert (answer.header, answer.frame) == (header_of(frames[-1]), 4)
    assert answer.stamp == frames[-1].stamp
    assert (answer.state, answer.reason) == (PlaceMatch.RECOGNISED, "")
    assert (answer.place_id, answer.match_frame) == (expected.place_id, expected.match_frame)
    assert answer.confidence == pytest.approx(expected.confidence)
    assert answer.match_header == header_of(mapped[answer.match_frame])
    assert answer.has_pose
    assert (answer.pose.header.frame_id, answer.pose_child_frame_id) == ("map", "base_link")
    assert metres_apart(answer.pose.pose, frames[-1]) < 3


def test_it_starts_lost_and_never_names_the_old_place_after_being_carried(robot, map_file, walk):
    robot.start("localiser", map=map_file)
    frames = walk([*UNMAPPED, *KNOWN, 45, 46, 47])
    answers = robot.show(frames)

    for answer in answers[:3]:
        assert answer.state != PlaceMatch.RECOGNISED
        assert (answer.place_id, answer.has_pose) == (PlaceMatch.NONE, False)
        assert answer.reason
    assert answers[7].state == answers[-1].state == PlaceMatch.RECOGNISED
    for answer, frame in zip(answers[8:], frames[8:], strict=True):
        assert not answer.has_pose or metres_apart(answer.pose.pose, frame) < 5


def test_the_pose_picture_and_markers_go_to_those_who_subscribe(robot, map_file, walk):
    poses = robot.listen(PoseWithCovarianceStamped, "place_pose")
    pictures = robot.listen(Image, "place_image")
    markers = robot.listen(MarkerArray, "place_markers")
    robot.start("localiser", map=map_file)
    frames = walk([*KNOWN, 17])
    robot.show(frames[:-1])
    robot.idle(0.1)
    answer = robot.show(frames[-1:])[0]
    robot.wait(lambda: pictures and pictures[-1].header == answer.header)
    robot.wait(lambda: poses and poses[-1].header.stamp == answer.header.stamp)

    assert (poses[-1].header.frame_id, poses[-1].pose.pose) == ("map", answer.pose.pose)
    assert (np.linalg.eigvalsh(poses[-1].pose.covariance.reshape(6, 6)) > 0).all()
    picture = np.reshape(pictures[-1].data, (pictures[-1].height, pictures[-1].width, 3))[24:]
    assert (picture[..., 1] > picture[..., 0].astype(int) + 80).sum() > 50  # green rings
    graph = {marker.ns: marker for marker in markers[0].markers}
    assert len(graph["places"].points) == len(Map.load(map_file).places)
    assert graph["links"].points
    (current,) = markers[-1].markers
    assert current.ns == "current"
    assert current.points[0] in graph["places"].points
    topics = dict(robot.node.get_publisher_names_and_types_by_node("localiser", robot.namespace))
    assert not [topic for topic in topics if topic.endswith(("/tf", "/tf_static"))]


def test_a_map_without_poses_is_drawn_as_a_ring(make_map):
    map_ = Map.load(make_map(frame=None))
    markers = PlaceMarkers(map_, "map").graph().markers
    (dots,) = (marker for marker in markers if marker.type == Marker.SPHERE_LIST)
    assert dots.header.frame_id == "map"
    assert len({(point.x, point.y) for point in dots.points}) == len(map_.places)


def test_another_map_loads_with_no_gap_in_the_answers(robot, map_file, make_map, walk):
    other = make_map(frames=walk(np.arange(70, 90, 1.2), offset=0))
    robot.start("localiser", map=map_file)
    frames = itertools.cycle(walk(range(20), start=1500))
    assert robot.show(walk(KNOWN))[-1].state == PlaceMatch.RECOGNISED

    refusal = robot.call(LoadMap, "load_map", path=__file__)
    assert not refusal.success
    assert __file__ in refusal.message
    assert robot.show(walk(KNOWN, start=1001))[-1].state == PlaceMatch.RECOGNISED

    loading = robot.request(LoadMap, "load_map", path=str(other))
    while not loading.done():
        robot.show([next(frames)])  # fails unless it is answered
    assert loading.result().success
    assert robot.show(walk([75, 76, 77, 78], start=2000))[-1].state == PlaceMatch.RECOGNISED
    (value,) = robot.call(GetParameters, "get_parameters", names=["map"]).values
    assert value.string_value == str(other)


def test_a_label_is_saved_but_never_over_a_newer_map(robot, map_file, make_map, walk, tmp_path):
    path = shutil.copy(map_file, tmp_path / "mine.ppv")
    robot.start("localiser", map=path)
    robot.plug_in()
    assert not robot.call(LabelPlace, "label_place", label="nowhere").success

    place = robot.show(walk(KNOWN))[-1].place_id
    assert robot.call(LabelPlace, "label_place", label="Café <b>").success
    assert Map.load(path).places[place].label == "Café <b>"
    assert robot.show(walk(KNOWN, start=2000))[-1].label == "Café <b>"

    newer = make_map(frame="odom").read_bytes()
    path.write_bytes(newer)  # in place, under the running node
    assert robot.show(walk(KNOWN, start=3000))[-1].label == "Café <b>"
    assert "has changed" in robot.call(LabelPlace, "label_place", label="other").message
    assert path.read_bytes() == newer

    assert robot.call(Trigger, "reset").success
    assert "no place" in robot.call(LabelPlace, "label_place", label="other").message


def test_relocalise_sends_one_initial_pose_on_the_next_recognised_frame(robot, map_file, walk):
    poses = robot.listen(PoseWithCovarianceStamped, "initialpose")
    robot.start("localiser", map=map_file)
    frames = walk([*KNOWN, *UNMAPPED, 40, 41, 42, 43, 44])
    robot.show(frames[:5])
    assert robot.call(Trigger, "relocalise").success
    answers = robot.show(frames[5:])
    robot.wait(lambda: poses)
    robot.idle(0.2)

    first = next(answer for answer in answers if answer.state == PlaceMatch.RECOGNISED)
    (pose,) = poses
    assert header_stamp(pose) == header_stamp(first) >= frames[8].stamp_ns
    assert pose.header.frame_id == "map"
    assert metres_apart(pose.pose.pose, frames[first.frame]) < 3


def test_relocalise_refuses_a_map_with_only_odometry_poses(robot, make_map):
    robot.start("localiser", map=make_map(frame="odom"))
    response = robot.call(Trigger, "relocalise")
    assert not response.success
    assert "`odom`, not `map`" in response.message


@pytest.mark.parametrize(
    ("frame", "child", "cause"), [(None, "", "no poses"), ("map", "camera", "those of `camera`")]
)
def test_relocalise_needs_the_poses_of_the_base(make_map, mapped, frame, child, cause):
    map_ = Map.load(make_map(frame, child, mapped[:5]))
    with pytest.raises(InputError, match=cause):
        check_can_relocalise(map_, LocaliserSettings())


def test_two_cameras_share_a_map_in_two_namespaces(new_robot, map_file, walk):
    front, rear = new_robot(), new_robot()
    for robot in (front, rear):
        robot.start("localiser", map=map_file)
    larger = [replace(frame, camera="rear") for frame in walk([40, 41, 42, 43], size=(480, 360))]

    here, there = front.show(walk(KNOWN))[-1], rear.show(larger)[-1]
    assert here.state == there.state == PlaceMatch.RECOGNISED
    assert here.place_id != there.place_id
    assert (len(front.answers), len(rear.answers), there.header.frame_id) == (5, 4, "rear")
    assert "480x360 and the map was made at 320x240" in rear.log
    assert "was made at" not in front.log


def test_a_mask_hides_part_of_the_view(robot, map_file, walk, tmp_path):
    mask = np.zeros((24, 32), np.uint8)
    mask[:, :16] = 255
    cv2.imwrite(str(tmp_path / "mask.png"), mask)
    robot.start("localiser", map=map_file, mask=tmp_path / "mask.png", single_frame=True)
    (frame,) = walk([14.4], offset=0)
    halves = [frame.image.copy(), frame.image.copy()]
    halves[0][:, 140:] = halves[1][:, :180] = 128
    seen, hidden = (robot.ask(image_of(frame, half)) for half in halves)
    assert seen.state == PlaceMatch.RECOGNISED
    assert hidden.reason == "too_few_features"
