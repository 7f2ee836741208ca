import shutil
import sqlite3
from contextlib import closing
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sources.recorded import (
    ROS2,
    SECOND,
    START,
    compressed,
    image,
    picture,
    walk,
    write_mcap,
    write_ros1,
    write_ros2,
)

from ppv_ros import InputError
from ppv_ros.sources import open_source
from ppv_ros.sources.bags import Bag

KINDS = {
    "mcap": write_ros2,
    "sqlite": partial(write_ros2, storage="SQLITE3"),
    "mcap_by_file": partial(write_ros2, compression="FILE"),
    "mcap_by_message": partial(write_ros2, compression="MESSAGE"),
    "mcap_by_chunk": partial(write_ros2, compression="STORAGE"),
    "sqlite_by_file": partial(write_ros2, storage="SQLITE3", compression="FILE"),
    "sqlite_by_message": partial(write_ros2, storage="SQLITE3", compression="MESSAGE"),
    "plain.mcap": write_mcap,
    "unchunked.mcap": partial(write_mcap, use_chunking=False),
    "uncounted.mcap": partial(write_mcap, use_statistics=False),
    "lz4.mcap": partial(write_mcap, compression="LZ4"),
    "zstd.mcap": partial(write_mcap, compression="ZSTD"),
    "ros1.mcap": partial(write_mcap, profile="ros1"),
    "plain.bag": write_ros1,
    "lz4.bag": partial(write_ros1, compression="LZ4"),
    "bz2.bag": partial(write_ros1, compression="BZ2"),
}


def storage_file(bag):
    return next(f for f in bag.iterdir() if f.suffix != ".yaml") if bag.is_dir() else bag


def assert_is_walk(frames, count, shape=(48, 64)):
    assert [frame.index for frame in frames] == list(range(count))
    for frame in frames:
        assert frame.stamp_ns == START + frame.index * SECOND // 10
        assert np.array_equal(frame.image, picture(frame.index, shape))


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_bag_is_read_as_a_folder_a_bare_file_and_without_metadata(tmp_path, kind):
    bag = KINDS[kind](tmp_path / kind, walk())
    for path in (bag, storage_file(bag), bag):
        source = open_source(path)
        frames = list(source)
        assert_is_walk(frames, 20)
        assert (source.total, source.notes, frames[0].camera) == (20, [], "camera")
        if bag.is_dir():
            (bag / "metadata.yaml").unlink(missing_ok=True)


@pytest.mark.parametrize("tail", [b"", bytes(5000)], ids=["cut", "zero_filled"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_off_bag_gives_what_is_intact_and_says_where_it_stopped(tmp_path, kind, tail):
    shape = (160, 200)
    file = storage_file(KINDS[kind](tmp_path / kind, walk(40, shape=shape)))
    whole = file.read_bytes()
    file.write_bytes(whole[: len(whole) * 6 // 10] + tail)
    source = open_source(tmp_path / kind)
    frames = list(source)
    assert 19 <= len(frames) <= 25
    assert_is_walk(frames[:-1], len(frames) - 1, shape)  # zeros may complete the last one
    assert any(f"it stops after {len(frames)} messages" in note for note in source.notes)


@pytest.fixture(scope="module")
def small_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bags")
    files = [storage_file(write(folder / kind, walk(4))) for kind, write in KINDS.items()]
    return {folder / f"damaged_{file.name}": file.read_bytes() for file in files}


@given(st.data())
def test_damage_anywhere_gives_frames_or_a_cause(small_files, data):
    for path, whole in small_files.items():
        position = data.draw(st.integers(0, 300) | st.integers(0, len(whole)))
        damage = data.draw(st.binary(min_size=1, max_size=8))
        path.write_bytes(whole[:position] + damage + whole[position + len(damage) :])
        try:
            frames = list(open_source(path))
        except InputError:
            continue
        assert any(frame.image is not None for frame in frames)


def test_the_parts_of_a_split_bag_go_in_natural_order(tmp_path):
    rows = walk(12)
    for part, row in enumerate(rows):
        write_mcap(tmp_path / f"drive_{part}.mcap", [row])
    (tmp_path / "drive_12.mcap").touch()  # the power went just after the split
    source = open_source(tmp_path)
    assert_is_walk(list(source), 12)
    assert source.notes == ["drive_12.mcap is empty"]


def test_a_missing_part_is_reported(tmp_path):
    for part in (0, 2):
        write_mcap(tmp_path / f"drive_{part}.mcap", walk(2))
    assert open_source(tmp_path).notes == ["part 1 is missing"]


def test_an_unpacked_copy_is_not_read_twice(tmp_path):
    bag = KINDS["sqlite_by_file"](tmp_path / "drive", walk())
    (tmp_path / "other").mkdir()
    shutil.copy(storage_file(KINDS["sqlite"](tmp_path / "other" / "drive", walk())), bag)
    assert_is_walk(list(open_source(bag)), 20)


@pytest.mark.parametrize(
    "names",
    [
        ("monday.mcap", "tuesday.mcap"),
        ("run_1.mcap", "run_2.mcap"),
        ("left_0.mcap", "right_0.mcap"),
        ("run_2024-05-01-09-00-00.bag", "run_2024-05-02-09-00-00.bag"),
        ("monday/metadata.yaml", "tuesday/metadata.yaml"),
    ],
)
def test_unrelated_bags_are_not_taken_for_one_recording(tmp_path, names):
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    with pytest.raises(InputError, match="bags: name each one"):
        open_source(tmp_path)


def test_a_split_ros_1_bag(tmp_path):
    for part, row in enumerate(walk(2)):
        write_ros1(tmp_path / f"run_2024-05-01-09-0{part}-00_{part}.bag", [row])
    assert_is_walk(list(open_source(tmp_path)), 2)


def test_a_humble_database_with_no_definitions_and_an_odd_name(tmp_path):
    file = storage_file(KINDS["sqlite"](tmp_path / "bag", walk())).rename(tmp_path / "a?b #%.db3")
    with closing(sqlite3.connect(file)) as database:
        database.executescript("DROP TABLE message_definitions; DROP TABLE schema;")
    assert_is_walk(list(open_source(file)), 20)


def test_messages_left_in_the_write_ahead_log_are_read(tmp_path):
    file = storage_file(KINDS["sqlite"](tmp_path / "bag", walk(3)))
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode=WAL")
        database.execute("INSERT INTO messages SELECT id + 9, topic_id, 0, data FROM messages")
        crashed = shutil.copytree(file.parent, tmp_path / "crashed")
    assert len(list(open_source(crashed))) == 6


def test_a_zero_stamp_becomes_the_time_of_recording(tmp_path):
    rows = [(topic, time, image(picture(i), stamp=0)) for i, (topic, time, _) in enumerate(walk())]
    assert_is_walk(list(open_source(write_ros2(tmp_path / "bag", rows))), 20)


@pytest.mark.parametrize("kind", ["mcap", "sqlite", "plain.bag"])
def test_a_reset_clock_does_not_shuffle_the_frames(tmp_path, kind):
    bag = KINDS[kind](tmp_path / kind, walk(20) + walk(20))
    assert [f.stamp_ns for f in open_source(bag)] == [row[1] for row in walk(20)] * 2
    assert next(iter(open_source(bag, start=2.5))).index == 26


def test_malformed_frames_keep_their_rows_and_are_counted(tmp_path):
    rows = walk(5)
    rows[1] = (*rows[1], b"\0\1\0\0junk")
    rows[3] = (*rows[3][:2], image(picture(), "rgb8"))
    source = open_source(write_ros2(tmp_path / "bag", rows))
    assert [frame.image is None for frame in source] == [False, True, False, True, False]
    assert source.notes == [
        "skipped 2 of 5 frames, first frame 1: a malformed sensor_msgs/msg/Image message"
    ]


DEEP = picture().astype(np.uint16)


@pytest.mark.parametrize(
    ("topic", "message"),
    [
        ("/camera/depth/image_rect_raw", image(DEEP, "16UC1")),
        ("/camera/range", image(DEEP.astype(np.float32), "32FC1")),
        ("/camera/aligned_depth_to_color/image_raw", image(DEEP, "mono16")),
        ("/camera/depth/coloured", image(picture(9))),
        ("/camera/packed", compressed(DEEP, stated="16UC1; compressedDepth png")),
    ],
)
def test_a_depth_topic_is_never_picked(tmp_path, topic, message):
    depth = [(topic, START, message)]
    colour = walk(3, "/depth_camera/colour")
    assert_is_walk(list(open_source(write_ros2(tmp_path / "both", depth + colour))), 3)
    with pytest.raises(InputError, match="only depth"):
        open_source(write_ros2(tmp_path / "alone", depth))


def test_a_thermal_camera_is_not_depth(tmp_path):
    bag = write_ros2(tmp_path / "bag", [("/thermal/image_raw", START, image(DEEP, "16UC1"))])
    assert len(list(open_source(bag))) == 1


def test_raw_and_compressed_are_one_camera(tmp_path):
    packed = [("/image/compressed", START, compressed(picture(7)))]
    bag = write_ros2(tmp_path / "bag", walk(1) + packed)
    assert_is_walk(list(open_source(bag)), 1)
    (frame,) = open_source(bag, topic="image/compressed")
    assert np.array_equal(frame.image, picture(7))
    with pytest.raises(InputError, match="choose from /image, /image/compressed"):
        open_source(bag, topic="/picture")


@pytest.mark.parametrize("kind", ["sqlite_by_message", "plain.bag"])
def test_records_can_be_published_as_ros_2_messages(tmp_path, kind):
    (record,) = Bag(KINDS[kind](tmp_path / kind, walk(1))).messages(["/image"])
    message = ROS2.deserialize_cdr(record.cdr(), record.msgtype)
    assert (message.header.frame_id, message.data.tobytes()) == ("camera", picture().tobytes())


def test_a_bag_from_ros_1s_own_recorder(data):
    frames = list(open_source(data / "bags/one_camera.bag"))
    assert [frame.image.shape for frame in frames] == [(480, 752)] * 10


def test_the_ros_1_profile_of_mcap_equals_its_bag(data):
    paths = (data / "bags/two_cameras.bag", data / "bags/ros1_profile.mcap")
    first, second = (list(open_source(path, topic="/dvs1/image_raw")) for path in paths)
    for a, b in zip(first, second, strict=True):
        assert a.stamp_ns == b.stamp_ns
        assert np.array_equal(a.image, b.image)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("two_cameras.bag", "--topic from /dvs/image_raw, /dvs1/image_raw"),
        ("tiny_images.bag", "2x2 image is too small"),
        ("no_images", "no image topic.*/rosout.*/topic"),
        ("split_mcap", "no image topic.*/chatter"),
        ("service_events", "no image topic.*/test_topic1"),
    ],
)
def test_other_programs_bags_that_cannot_be_used(data, name, cause):
    with pytest.raises(InputError, match=cause):
        list(open_source(data / "bags" / name))
