import os

import cv2
import numpy as np
import pytest
from sources.recorded import SECOND, picture, walk, write_folder, write_ros2

from ppv_ros import InputError
from ppv_ros.sources import SourceSpec, open_source


def assert_in_order(frames, count):
    assert len(frames) == count
    assert all(np.array_equal(frame.image, picture(i)) for i, frame in enumerate(frames))


def test_natural_order_among_stray_files(tmp_path):
    write_folder(tmp_path, ["img1.png", "IMG2.PNG", "img10.Png", "._img1.png", ".cache/a.png"])
    for stray in ("notes.txt", "Thumbs.db", "old.bag"):
        (tmp_path / stray).write_text("stray")
    source = open_source(tmp_path)
    frames = list(source)
    assert_in_order(frames, 3)
    assert [(f.stamp, f.label) for f in frames] == [(0, "img1"), (1, "IMG2"), (2, "img10")]
    assert source.notes == []


def test_subfolders_give_labels_and_a_link_back_is_not_followed(tmp_path):
    write_folder(tmp_path, ["room 2/b.png", "room 2/more/a.png", "room 10/a.png"])
    (tmp_path / "room 2" / "up").symlink_to(tmp_path)
    frames = list(open_source(tmp_path))
    assert_in_order(frames, 3)
    assert [frame.label for frame in frames] == ["room 2", "room 2", "room 10"]


def test_a_name_that_is_not_utf8_gives_a_valid_label(tmp_path):
    (frame,) = open_source(write_folder(tmp_path, [os.fsdecode(b"caf\xe9.png")]))
    assert frame.label == "caf\ufffd"


@pytest.mark.parametrize(
    ("stems", "stamps"),
    [
        (["1305031230.029991", "1305031230.1"], [1305031230029991000, 1305031230100000000]),
        (
            ["1403636579763555584", "1403636579813555456"],
            [1403636579763555584, 1403636579813555456],
        ),
        (["1418381798086020", "1418381798148511"], [1418381798086020000, 1418381798148511000]),
        (["0.250000", "0.500"], [SECOND // 4, SECOND // 2]),
        (["0000000007", "0000000009"], [0, SECOND]),
        (["1.9", "1.10"], [0, SECOND]),
    ],
)
def test_names_that_are_stamps(tmp_path, stems, stamps):
    frames = list(open_source(write_folder(tmp_path, [f"{stem}.png" for stem in stems])))
    assert_in_order(frames, 2)
    assert [frame.stamp_ns for frame in frames] == stamps


def test_kitti_times_are_used_only_when_they_fit(tmp_path):
    folder = write_folder(tmp_path / "image_0", ["0.png", "1.png"])
    (tmp_path / "times.txt").write_text("0.000000e+00\n1.041284e-01\n")
    assert [frame.stamp_ns for frame in open_source(folder)] == [0, 104_128_400]
    (tmp_path / "times.txt").write_text("0.5\n")
    source = open_source(folder)
    assert [frame.stamp for frame in source] == [0, 1]
    assert "1 stamps for 2 images" in source.notes[0]


def test_a_mask_kept_among_the_images_is_no_frame(tmp_path):
    write_folder(tmp_path, ["a.png", "mask.png"])
    assert_in_order(list(SourceSpec(tmp_path, ignore=tmp_path / "mask.png").open()), 1)


def test_an_unreadable_image_keeps_its_position(tmp_path):
    write_folder(tmp_path, ["1.png", "2.png", "3.png"])
    (tmp_path / "2.png").write_bytes(b"")
    source = open_source(tmp_path)
    assert [frame.image is None for frame in source] == [False, True, False]
    assert "frame 1: 2.png" in source.notes[0]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("absent", "No such file"),
        ("empty", "no bag and no image"),
        ("videos", "folder of videos: name each one"),
        ("notes.txt", "not a bag, a folder"),
        ("text.mp4", "not a video"),
        ("text.bag", "not a bag file"),
        ("text.png", "not a JPEG"),
        ("pipe.png", "not a file or a folder"),
    ],
)
def test_what_is_no_source_is_refused(tmp_path, name, cause):
    for folder in ("empty", "videos"):
        (tmp_path / folder).mkdir()
    os.mkfifo(tmp_path / "pipe.png")
    for file in ("notes.txt", "text.mp4", "text.bag", "text.png", "videos/a.mp4"):
        (tmp_path / file).write_text("some words\n" * 50)
    with pytest.raises(InputError, match=cause):
        list(open_source(tmp_path / name))


@pytest.fixture
def video(tmp_path):
    path = tmp_path / "walk.AVI"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 10, (64, 48))
    for i in range(30):
        writer.write(np.dstack([picture(i) // 8 + 7 * i] * 3))
    writer.release()
    return path


def test_a_video_has_its_own_stamps(video):
    source = open_source(video, rate=2)
    frames = list(source)
    assert [(f.index, f.stamp) for f in frames] == [(i, i / 10) for i in range(0, 30, 5)]
    assert [f.image.mean() for f in frames] == pytest.approx(np.arange(15.5, 200, 35), abs=3)
    assert (source.total, source.notes) == (30, [])


def test_a_cut_off_video_says_so(video):
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 2 // 3])
    source = open_source(video)
    assert f"stops after {len(list(source))} of its 30 frames" in source.notes[0]


@pytest.mark.parametrize(
    ("picking", "indices"),
    [
        ({"start": 1, "end": 1.1}, [30, 31, 32]),
        ({"rate": 10, "end": 0.35}, [0, 3, 6, 9]),
        ({"rate": 1, "start": 0.5}, [15, 45]),
        ({"rate": 30}, list(range(60))),
        ({"rate": 500}, list(range(60))),
    ],
)
def test_start_end_and_rate_keep_each_frames_index(tmp_path, picking, indices):
    bag = write_ros2(tmp_path / "bag", walk(60, period=SECOND // 30))
    assert [frame.index for frame in open_source(bag, **picking)] == indices


def test_frames_that_are_not_picked_are_not_decoded(tmp_path):
    write_folder(tmp_path, ["0.png", "1.png", "2.png"])
    os.mkfifo(tmp_path / "1b.png")  # opening it would never return
    assert [frame.index for frame in open_source(tmp_path, rate=1 / 3)] == [0, 3]


@pytest.mark.parametrize(
    ("picking", "cause"),
    [
        ({"start": 1700000000}, "run from 0 to 1 s"),
        ({"start": -1}, "--start"),
        ({"start": 2, "end": 1}, "--end"),
        ({"rate": 0}, "--rate"),
        ({"rate": float("nan")}, "--rate"),
    ],
)
def test_picking_nothing_is_refused(tmp_path, picking, cause):
    with pytest.raises(InputError, match=cause):
        list(open_source(write_folder(tmp_path, ["a.png", "b.png"]), **picking))
