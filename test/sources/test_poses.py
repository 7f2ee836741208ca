import math

import pytest
from sources.recorded import (
    SECOND,
    START,
    pose,
    transform,
    walk,
    write_folder,
    write_ros1,
    write_ros2,
)

from ppv_ros import InputError, Pose
from ppv_ros.sources import open_source
from ppv_ros.sources.poses import PoseTrack, pose_of

TICK = SECOND // 10
QUARTER_TURN = (0, 0, math.sqrt(0.5), math.sqrt(0.5))


def xs(source):
    return [frame.pose and round(frame.pose.position[0], 6) for frame in source]


def by_time(rows):
    return sorted(rows, key=lambda row: row[1])


def test_a_track_interpolates_the_short_way_round_and_keeps_to_its_tolerance():
    track = PoseTrack()
    track.add(TICK, Pose((2, 0, 0), tuple(-q for q in QUARTER_TURN)))
    track.add(0, Pose((0, 0, 0), (0, 0, 0, 1)))
    track.add(10 * TICK, Pose((9, 0, 0), (0, 0, 0, 1)))
    halfway = track.at(TICK // 2)
    assert halfway.position == (1, 0, 0)
    assert halfway.orientation == pytest.approx(
        (0, 0, math.sin(math.pi / 8), math.cos(math.pi / 8))
    )
    assert track.at(2 * TICK).position == (2, 0, 0)
    assert track.at(2 * TICK + 1) is None
    assert PoseTrack().at(0) is None


def test_a_live_track_is_bounded_and_forgets_an_old_clock():
    track = PoseTrack(capacity=5)
    for i in range(50):
        track.add(i * TICK, Pose((i, 0, 0), (0, 0, 0, 1)))
    assert (len(track), track.at(49 * TICK).position[0]) == (5, 49)
    track.add(0, Pose((0, 0, 0), (0, 0, 0, 1)))
    assert track.at(49 * TICK) is None


def test_a_pose_that_is_not_finite_is_refused():
    with pytest.raises(InputError, match="not finite"):
        pose_of(pose("Odometry", 0, math.nan))


@pytest.mark.parametrize("write", [write_ros1, write_ros2])
@pytest.mark.parametrize("kind", ["Odometry", "PoseStamped", "PoseWithCovarianceStamped"])
def test_pose_topics(tmp_path, kind, write):
    stamps = [START + i * TICK - TICK // 2 for i in range(4)]
    poses = [("/odom", t, pose(kind, t, float(i))) for i, t in enumerate(stamps)]
    source = open_source(write(tmp_path / "a.bag", by_time(walk(5) + poses)), poses="odom")
    assert xs(source) == [0.5, 1.5, 2.5, 3, None]
    assert source.notes == ["1 of 5 frames have no pose"]
    assert next(iter(source)).pose[2:] == ("odom", "base_link" if kind == "Odometry" else "")


def test_after_a_reset_of_the_clock_frames_get_the_poses_of_their_own_run(tmp_path):
    rows = []
    for i, row in enumerate(walk(30) + walk(30)):
        rows += [row, ("/odom", row[1], pose("Odometry", row[1], float(i)))]
    assert xs(open_source(write_ros2(tmp_path / "bag", rows), poses="/odom")) == list(range(60))


def test_poses_on_another_clock_are_refused_at_once_with_both_stamps(tmp_path):
    poses = [("/odom", START, pose("Odometry", 5 * SECOND, 0.0))]
    bag = write_ros2(tmp_path / "bag", poses + walk(3))
    with pytest.raises(InputError, match=r"0\.1 s.*1700000000\.000 to .*/odom 5\.000 to 5\.000"):
        open_source(bag, poses="/odom")


def test_poses_need_only_meet_the_frames_that_are_picked(tmp_path):
    last = START + 9 * TICK
    bag = write_ros2(tmp_path / "bag", [*walk(10), ("/odom", last, pose("Odometry", last, 7.0))])
    assert xs(open_source(bag, poses="/odom", start=0.7)) == [None, 7, 7]
    with pytest.raises(InputError, match=r"1700000000\.000 to 1700000000\.400"):
        open_source(bag, poses="/odom", end=0.5)


def robot(tmp_path, write=write_ros2, localised=True):
    rows = [("/tf_static", START, transform(0, "base_link", "camera", 0.25)), *walk(8)]
    for i in range(8):
        t = START + i * TICK
        rows.append(("/tf", t, transform(t, "odom", "base_link", float(i))))
        rows.append(("/tf", t, transform(t, "base_link", "wheel", 0.0, yaw=i)))
    if localised:  # seldom, and dated ahead, as AMCL does
        rows.append(("/tf", START, transform(START + SECOND, "/map", "odom", 10.0, math.pi / 2)))
    return write(tmp_path / "robot.bag", by_time(rows))


@pytest.mark.parametrize("write", [write_ros1, write_ros2])
def test_tf_gives_the_base_in_the_map(tmp_path, write):
    last = list(open_source(robot(tmp_path, write), poses="/tf"))[-1].pose
    assert last.position == pytest.approx((10, 7, 0))
    assert last.orientation == pytest.approx(QUARTER_TURN)
    assert last[2:] == ("map", "base_link")


def test_tf_with_no_map_gives_odometry(tmp_path):
    last = list(open_source(robot(tmp_path, localised=False), poses="/tf"))[-1].pose
    assert last == Pose((7, 0, 0), (0, 0, 0, 1), "odom", "base_link")


def test_tf_between_chosen_frames(tmp_path):
    assert xs(open_source(robot(tmp_path), poses="/tf:odom:camera"))[:2] == [0.25, 1.25]


@pytest.mark.parametrize(
    ("poses", "cause"),
    [
        ("/odom", "no pose topic /odom: choose from /tf"),
        ("/tf:earth:camera", "moving links are odom:base_link, map:odom"),
        ("/tf:map", "such as /tf:map:base_link"),
        ("absent.txt", "No such file"),
    ],
)
def test_poses_that_the_bag_lacks(tmp_path, poses, cause):
    with pytest.raises(InputError, match=cause):
        open_source(robot(tmp_path), poses=poses)


def from_file(tmp_path, text, names=("1700000000.0.png", "1700000001.5.png")):
    (tmp_path / "poses.txt").write_bytes(text.encode())
    return open_source(write_folder(tmp_path / "images", names), poses=tmp_path / "poses.txt")


TUM = "1700000000.0 1.5 2 3 0 0 0.6 0.8\n1700000001.5 4.5 5 6 0 0 0.6 0.8\n"


@pytest.mark.parametrize(
    "text",
    [
        TUM,
        "# ground truth\n# timestamp tx ty tz qx qy qz qw\n" + TUM + "# 1700000000 0 0 0 0 0 0 1",
        "\ufeff" + TUM.replace("\n", "\r\n\r\n"),
        TUM.replace(" ", "   "),
        "# t x y z qw qx qy qz\n" + TUM.replace("0 0 0.6 0.8", "0.8 0 0 0.6").replace(" ", ","),
        "t x y z qx qy qz qw\ns m m m - - - -\n" + TUM,
        "time (s) x y z qx qy qz qw remark\n" + TUM.replace("\n", " checked\n", 1),
        TUM.replace(" ", "\t"),
        TUM.replace(" ", ", "),
        TUM.replace(".", ","),
        "Run 7;;;\n;;;\n" + TUM.replace(" ", ";").replace(".", ",").replace("\n", ";;\n"),
        "".join(reversed(TUM.splitlines(keepends=True))) + "1700000009 nan nan nan nan nan nan nan",
        "Time,QW,QX,QY,QZ,X,Y,Z\n1700000000,.8,0,0,.6,1.5,2,3\n1700000001.5,.8,0,0,.6,4.5,5,6",
        (
            "#timestamp [ns],p_RS_R_x [m],p_RS_R_y [m],p_RS_R_z [m],q_RS_w [],q_RS_x [],q_RS_y [],"
            "q_RS_z [],v_RS_R_x [m s^-1]\n"
            "1700000000000000000,1.5,2,3,.8,0,0,.6,9\n1700000001500000000,4.5,5,6,.8,0,0,.6,9"
        ),
    ],
)
def test_a_tum_file_as_people_save_it(tmp_path, text):
    poses = [frame.pose for frame in from_file(tmp_path, text)]
    assert [pose.position for pose in poses] == [(1.5, 2, 3), (4.5, 5, 6)]
    assert poses[1].orientation == pytest.approx((0, 0, 0.6, 0.8))


def test_a_kitti_file_goes_by_position(tmp_path):
    _, second = from_file(tmp_path, "1 0 0 0 0 1 0 0 0 0 1 0\n0 -1 0 4 1 0 0 5 0 0 1 6\n")
    assert second.pose.position == (4, 5, 6)
    assert second.pose.orientation == pytest.approx(QUARTER_TURN)


def test_images_with_no_stamps_take_a_row_each_or_go_by_frame_number(tmp_path):
    names = ("a.png", "b.png")
    assert xs(from_file(tmp_path, TUM, names)) == [1.5, 4.5]
    assert xs(from_file(tmp_path, "1 7 0 0 0 0 0 1", names)) == [None, 7]
    with pytest.raises(InputError, match="3 poses for 2 frames"):
        from_file(tmp_path, "0 1 0 0 0 0 0 1\n0.5 2 0 0 0 0 0 1\n1 3 0 0 0 0 0 1", names)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no row of numbers"),
        (TUM + "#REF! 1 2 3 0 0 0 1", "line 3: '#REF!' is not a number"),
        ("1700000000" + " nan" * 7, "no pose for any"),
        (("nan " * 11 + "0\n") * 2, "no pose for any"),
        ("1 2 3", "3 numbers a row"),
        (TUM + "1700000002 1 2", "line 3: 3 numbers"),
        (TUM.replace("4.5", "far"), "line 2: 'far' is not a number"),
        (TUM.replace("0.8", "8"), "line 1: the pose's quaternion"),
        ("1 0 0 0 0 1 0 0 0 0 1 0", "1 poses for 2 frames"),
        ("1 2 3 4 5 6 7 8 9 10 11 12", "not a rotation"),
        ("\0".join(TUM), "not UTF-8"),
    ],
)
def test_a_bad_pose_file_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        from_file(tmp_path, text)


def test_the_real_tum_and_kitti_files(data):
    tum, kitti = data / "tum_fr1_rpy", data / "kitti04"
    first = next(iter(open_source(tum / "rgb", poses=tum / "groundtruth.txt")))
    assert first.pose.position == pytest.approx((1.3, 0.66, 1.57), abs=0.06)
    (second,) = open_source(kitti / "images", poses=kitti / "poses.txt", start=0.1, end=0.2)
    assert (second.stamp_ns, second.pose.position[2]) == (104_128_400, 1.310643)
