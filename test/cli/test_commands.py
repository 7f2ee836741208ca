import json
import os
import pty
import shutil
import subprocess
import sys
from contextlib import suppress

import cv2
import numpy as np
import pytest
from cli.running import COMMAND, ENVIRONMENT, ppv, ppv_process, rows

from ppv_ros import Localiser, Map
from ppv_ros.cli import COMMANDS
from ppv_ros.sources import open_source


def located(*arguments):
    return rows(ppv("locate", *arguments, "--csv", "-").done().out)


def places(path):
    return {row["place_id"]: row for row in rows(ppv("edit", path, "--export", "-").done().out)}


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)], ids=str)
def test_help_loads_no_heavy_library(command):
    traced = [sys.executable, "-X", "importtime", *COMMAND[1:], *command, "--help"]
    done = subprocess.run(traced, capture_output=True, text=True, env=ENVIRONMENT, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "Usage: ppv" in done.stdout
    assert "typer" in imported
    assert not imported & {"numba", "rclpy", "matplotlib", *(() if command else ("numpy",))}


@pytest.mark.parametrize(
    "line",
    [
        "mop",
        "map first",
        "map first --in-place",
        "map first -o a.ppv --features orb",
        "map first -o a.ppv --budget lots",
        "map first -o a.ppv --rate 0",
        "locate first.ppv first --threshold 2",
        "edit first.ppv",
        "edit first.ppv --label 0=hall",
        "edit first.ppv --label hall -o a.ppv",
        "edit first.ppv --remove 5-2 -o a.ppv",
        "edit first.ppv --remove 1 -o a.ppv --in-place",
    ],
)
def test_wrong_usage_exits_with_2(here, line):
    assert ppv(*line.split()).status == 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("map absent -o a.ppv", "absent: No such file"),
        ("map first absent -o a.ppv", "absent: No such file"),
        ("map first -o absent/a.ppv", "does not exist"),
        ("map first -o a.ppv --topic /odom", "choose from /camera/image_raw"),
        ("map first -o a.ppv --mask absent.png", "absent.png"),
        ("map first -o a.ppv --extend first.ppv --features sift", "features"),
        ("map first -o a.ppv --budget 1kB", "budget"),
        ("locate absent.ppv first", "absent.ppv"),
        ("locate first first.ppv", "first.ppv is a map"),
        ("info first/metadata.yaml", "not a"),
        ("edit first.ppv --remove 999 -o a.ppv", "999"),
        ("edit first.ppv --merge first.ppv -o a.ppv", "the same frames"),
        ("edit first.ppv --label 999=hall -o a.ppv", "999"),
    ],
)
def test_bad_input_exits_with_1_and_one_line(here, line, cause):
    ppv(*line.split()).refused(cause)
    assert not (here / "a.ppv").exists()


@pytest.mark.skipif(cv2.__version__.startswith("4.5."), reason="it cannot quieten FFmpeg")
def test_no_library_adds_its_own_complaints(here):
    (here / "a.mp4").write_text("some words\n" * 50)
    ppv_process("locate", "first.ppv", "a.mp4").refused("not a video")


def test_the_csv_holds_the_librarys_answers_in_full(here):
    result = ppv("locate", "first.ppv", "first", "--csv", "a.csv").done()
    assert result.out.startswith("40 frames")
    assert result.err == ""
    localiser = Localiser(Map.load("first.ppv"))
    answers = rows((here / "a.csv").read_text())
    for row, frame in zip(answers, open_source("first"), strict=True):
        match = localiser.locate_frame(frame)
        assert (int(row["frame"]), float(row["stamp"])) == (frame.index, frame.stamp)
        assert (row["state"], row["reason"]) == (match.state.value, match.reason.value)
        assert float(row["confidence"]) == match.confidence
        assert abs(int(row["match_frame"]) - frame.index) <= 3
    assert sum(row["place_id"] != "" for row in answers) > 30


def test_a_folder_and_a_bag_give_the_same_answers(here):
    assert located("first.ppv", "images") == located("first.ppv", "first")


def test_an_unmapped_stretch_names_no_place(here):
    assert {row["place_id"] for row in located("first.ppv", "second")} == {""}


def test_a_malformed_frame_gets_a_row_and_a_note(here):
    min((here / "images").iterdir()).write_bytes(b"junk")
    result = ppv("locate", "first.ppv", "images", "--csv", "-", "--end", 0.5).done()
    assert [row["reason"] == "bad_image" for row in rows(result.out)] == [True, False, False]
    assert "skipped 1 of 3 frames" in result.err


def test_a_cut_off_bag_is_mapped_with_a_note(here):
    (file,) = (here / "first").glob("*.mcap")
    os.truncate(file, file.stat().st_size // 2)
    assert "cut off" in ppv("map", "first", "-o", "a.ppv").done().err
    assert Map.load("a.ppv").recordings[0].frames in (19, 20)


def test_a_recording_that_adds_nothing_is_reported(here):
    cv2.imwrite("covered.png", np.zeros((240, 320), np.uint8))
    assert "covered.png: no frame" in ppv("map", "first", "covered.png", "-o", "a.ppv").done().err


def test_an_image_that_makes_no_place_is_reported(here):
    cv2.imwrite(str(min((here / "images").iterdir())), np.zeros((240, 320), np.uint8))
    result = ppv("map", "images", "--end", 1, "--places", "images", "-o", "a.ppv").done()
    assert "left out 1 of 5 images: of the first, it is blank" in result.err


@pytest.mark.parametrize("command", ["locate", "eval"])
def test_another_camera_is_recognised_with_a_note(here, command):
    image = cv2.imread(str(min((here / "images").iterdir())))
    cv2.imwrite("larger.png", cv2.resize(image, (640, 480)))
    result = ppv(command, "first.ppv", "larger.png").done()
    assert "1 recognised" in result.out
    assert "larger.png is 640x480, and the map was made at 320x240" in result.err


def test_a_mask_is_applied(here):
    corner = np.zeros((100, 100), np.uint8)
    corner[:2, :2] = 255
    cv2.imwrite("mask.png", corner)
    answers = located("first.ppv", "first", "--mask", "mask.png", "--rate", 1)
    assert {row["reason"] for row in answers} == {"too_few_features"}


def test_places_from_folders_are_named_and_one_image_finds_its_own(here):
    images = sorted((here / "images").iterdir(), key=lambda path: float(path.stem))
    for name, views in {"hall": images[:3], "yard": images[30:33]}.items():
        (here / "rooms" / name).mkdir(parents=True)
        for view in views:
            shutil.copy(view, here / "rooms" / name)
    ppv("map", "rooms", "--places", "folders", "-o", "rooms.ppv").done()
    assert [row["label"] for row in places("rooms.ppv").values()] == ["hall", "yard"]
    assert "(yard)" in ppv("locate", "rooms.ppv", images[31]).done().out


def test_loops_finds_the_second_lap_and_saves_its_map(here):
    for lap in ("1", "2"):
        shutil.copytree("images", here / "laps" / lap)
    result = ppv("loops", "laps", "--exclude-recent", 20, "--csv", "-", "-o", "a.ppv").done()
    closed = [row for row in rows(result.out) if row["state"] == "recognised"]
    assert len(closed) > 25
    assert all(abs(int(row["frame"]) - 40 - int(row["match_frame"])) <= 3 for row in closed)
    assert len(Map.load("a.ppv").places) > 1


def test_info(here):
    facts, first = json.loads(ppv("info", "first.ppv", "--json").done().out), Map.load("first.ppv")
    assert (facts["places"], facts["keyframes"]) == (len(first.places), len(first))
    assert (facts["bytes"], facts["format_version"]) == ((here / "first.ppv").stat().st_size, 1)
    assert ["keyframes", str(len(first))] in map(
        str.split, ppv("info", "first.ppv").out.split("\n")
    )


def test_the_same_input_gives_the_same_map(here):
    ppv_process("map", "first", "--poses", "/odom", "-o", "again.ppv").done()
    assert (here / "again.ppv").read_bytes() == (here / "first.ppv").read_bytes()


def test_extending_keeps_ids_labels_and_the_old_maps_settings(here):
    ppv("map", "first", "--end", 2, "--features", "sift", "--no-thumbnails", "-o", "a.ppv").done()
    ppv("edit", "a.ppv", "--label", "0=hall", "--in-place").done()
    before = places("a.ppv")
    ppv("map", "second", "--end", 2, "--extend", "a.ppv", "--in-place").done()
    after, new = places("a.ppv"), Map.load("a.ppv")
    assert set(after) > set(before)
    assert after["0"]["label"] == "hall"
    assert new.info()["features"] == "sift"
    assert new.thumbnail(len(new) - 1) is None
    assert places("a.ppv.bak") == before


def test_remove_merge_and_export(here):
    first, second = places("first.ppv"), places("second.ppv")
    ppv("edit", "first.ppv", "--remove", "0-1", "--merge", "second.ppv", "-o", "a.ppv").done()
    edited = places("a.ppv")
    assert len(edited) == len(first) + len(second) - 2
    assert not {"0", "1"} & set(edited)
    assert float(edited["2"]["x"]) == Map.load("first.ppv").places[2].pose.position[0]
    assert edited["2"]["child_frame_id"] == "base_link"


def test_shrinking_meets_its_budget(here):
    budget = (here / "first.ppv").stat().st_size * 9 // 10
    ppv("edit", "first.ppv", "--budget", budget, "-o", "a.ppv").done()
    assert (here / "a.ppv").stat().st_size <= budget


def test_labels_stay_text_in_a_spreadsheet_and_on_a_terminal(here):
    formula, markup = '=SUM(1,"2")', "[red]a\x1b[2J"
    ppv("edit", "first.ppv", "--label", f"0={formula}", "-o", "a.ppv").done()
    assert Map.load("a.ppv").places[0].label == formula
    assert places("a.ppv")["0"]["label"] == f"'{formula}"
    assert f"'{formula}" in {row["label"] for row in located("a.ppv", "first")}
    assert "[red]a\\x1b[2J" in ppv("info", markup).err


def test_a_table_on_stdout_is_utf8_in_any_locale(here):
    ppv("edit", "first.ppv", "--label", "0=厨房", "-o", "a.ppv").done()
    command = [*COMMAND, "edit", "a.ppv", "--export", "-"]
    table = subprocess.check_output(command, env={**ENVIRONMENT, "PYTHONIOENCODING": "latin-1"})
    assert rows(table.decode())[0]["label"] == "厨房"


def test_a_terminal_sees_a_progress_bar_and_stdout_stays_clean(here):
    screen, terminal = pty.openpty()
    command = [*COMMAND, "locate", "first.ppv", "first", "--csv", "-"]
    environment = {**ENVIRONMENT, "TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=environment) as run:
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
        os.close(screen)
        assert len(rows(run.stdout.read().decode())) == 40
    assert b"40/40" in shown
