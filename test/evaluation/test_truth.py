import math

import pytest

from ppv_ros import InputError, Pose
from ppv_ros.evaluation.criteria import Criteria
from ppv_ros.evaluation.pairs import read_pairs
from ppv_ros.evaluation.pose_truth import LoopPoseTruth, PoseTruth, Reach
from ppv_ros.evaluation.replay import Shot
from ppv_ros.evaluation.truth import FolderTruth, PairTruth, Verdict

RIGHT, WRONG, UNDECIDED = Verdict
REACH = Reach(2, 30)


def at(x, degrees=0, frame=0, frame_id="map"):
    half = math.radians(degrees) / 2
    return Shot(frame, Pose((x, 0, 0), (0, 0, math.sin(half), math.cos(half)), frame_id))


@pytest.mark.parametrize(
    ("query", "verdict"),
    [
        (at(2), RIGHT),
        (at(0, 350), RIGHT),
        (at(3), UNDECIDED),
        (at(0, 45), UNDECIDED),
        (at(4.1), WRONG),
        (at(0, 180), WRONG),
        (Shot(0), UNDECIDED),
    ],
)
def test_poses_need_both_the_radius_and_the_angle(query, verdict):
    truth = PoseTruth([at(0), query], [at(0)], REACH, 4)
    assert truth.judge(query, at(0)) is verdict
    assert truth.findable(query) == (verdict is RIGHT)


@pytest.mark.parametrize(
    ("mapped", "cause"), [(at(0, frame_id="odom"), "map, odom"), (Shot(0), "map has no poses")]
)
def test_poses_that_cannot_be_compared_are_refused(mapped, cause):
    with pytest.raises(InputError, match=cause):
        PoseTruth([at(0)], [mapped], REACH, 4)


def test_a_loop_needs_the_robot_to_have_left():
    parked_out_and_back = [0] * 50 + [1, 3, 6, 20, 0.5, 0.5]
    shots = [at(x, frame=n) for n, x in enumerate(parked_out_and_back)]
    truth = LoopPoseTruth(shots, REACH, 4, exclude_recent=None)
    assert [shot.frame for shot in shots if truth.findable(shot)] == [54, 55]
    assert [truth.judge(shots[55], shots[n]) for n in (10, 53, 54)] == [RIGHT, WRONG, UNDECIDED]
    by_count = LoopPoseTruth(shots, REACH, 4, exclude_recent=54)
    assert [shot.frame for shot in shots if by_count.findable(shot)] == [55]


def test_pairs_leave_the_edge_of_a_listed_loop_undecided():
    truth = PairTruth({100: {(0, 10)}}, tolerance=2, same_visit=20)
    asked = (100, 12), (100, 13), (102, 10), (103, 10), (100, 81), (100, 80)
    verdicts = [truth.judge(Shot(frame), Shot(match)) for frame, match in asked]
    assert verdicts == [RIGHT, WRONG, UNDECIDED, WRONG, UNDECIDED, WRONG]
    assert truth.judge(Shot(100), Shot(10, recording=1)) is WRONG


def test_folder_names():
    hall, attic = Shot(0, label="hall"), Shot(1, label="attic")
    truth = FolderTruth([hall, attic], [Shot(0, label="Hall")])
    assert (truth.findable(hall), truth.findable(attic)) == (True, False)
    assert (truth.judge(hall, hall), truth.judge(attic, hall)) == (RIGHT, WRONG)
    with pytest.raises(InputError, match="no folder"):
        FolderTruth([attic], [hall])


@pytest.mark.parametrize(
    "text",
    [
        "frame,match_frame\n40,0\n40,1\n41,2\n",
        "40,0\n40,1\n41,2",
        "4.0e+01 0.0e+00\n4.0e+01 1.0e+00\n4.1e+01 2.0e+00\n",
        "\ufeffLoops of 3 May;\r\n\r\nMatch Frame;FRAME\r\n0;40\r\n1;40\r\n;\r\n2,0;41,0\r\n",
        "note,frame,match_frame\ndoor,40,0\n,40,1\nlost,7,\nlost,8,-1\n,41,2\n",
        "# frame match_frame\n40 0\n40  1\n41 2\n",
    ],
)
def test_pairs_as_people_save_them(tmp_path, text):
    (tmp_path / "truth.csv").write_text(text, encoding="utf-8")
    assert read_pairs(tmp_path / "truth.csv") == {40: {(0, 0), (0, 1)}, 41: {(0, 2)}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("reference,query\n0,40\n", "needs a header"),
        ("", "needs a header"),
        ("frame;match_frame\n1.000;3\n", "line 2: '1.000'"),
        ("frame,match_frame\n1,040,3\n", "line 2: 3 cells"),
        ("frame,match_frame\n4,3\n-4,3\n", "line 3: '-4'"),
        ("frame,match_frame,match_recording\n4,3,1\n", "no recording 1"),
    ],
)
def test_pairs_that_could_be_misread_are_refused(tmp_path, text, cause):
    (tmp_path / "truth.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_pairs(tmp_path / "truth.csv")


def test_loops_read_either_way_round_and_several_recordings_need_naming(tmp_path):
    path = tmp_path / "truth.csv"
    path.write_text("frame,match_frame\n0,40\n40,0\n5,5\n")
    assert read_pairs(path, closes_loops=True) == {40: {(0, 0)}}
    with pytest.raises(InputError, match="match_recording"):
        read_pairs(path, recordings=2)


@pytest.mark.parametrize(
    ("truth", "limits"),
    [
        ("index", {"radius": 2}),
        (None, {"tolerance": 2}),
        ("poses", {"radius": math.nan}),
        ("index", {"tolerance": 5, "wrong_beyond": 4}),
    ],
)
def test_limits_that_make_no_sense_are_refused(truth, limits):
    with pytest.raises(InputError):
        Criteria(truth, **limits)
