import csv
import json
import os
import stat
from html.parser import HTMLParser

import pytest

from ppv_ros import Config, InputError, Map
from ppv_ros.evaluation.criteria import Criteria
from ppv_ros.mapping.edit import labelled

LABEL = '</title></svg><script>alert("{{ 7*7 }}")</script> & Café'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = [], [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data

    @property
    def photos(self):
        return sum(address.startswith("data:image/jpeg") for address in self.addresses)


@pytest.fixture
def figures_of(ppv, tmp_path):
    def evaluate(*arguments, status=0):
        assert ppv("eval", *arguments, "--json", tmp_path / "figures.json") == status
        return json.loads((tmp_path / "figures.json").read_text())

    return evaluate


def test_poses_find_the_stretch_that_was_never_mapped(figures_of, street):
    figures = figures_of(street / "day.ppv", street / "dusk", "--poses", "/odom")
    assert (figures["frames"], figures["findable"]) == (40, 30)
    assert figures["recall_at_1"] > 0.9
    assert figures["recognised"]["wrong"] == 0
    stretch = figures["weak_stretches"][-1]
    assert (stretch["first_frame"], stretch["last_frame"], stretch["cause"]) == (30, 39, "unmapped")
    assert figures["config"]["threshold"] == Config().threshold


def test_indices_and_pairs_agree_with_the_answers_of_locate(ppv, figures_of, street, tmp_path):
    played = street / "day.ppv", street / "dusk"
    assert ppv("locate", *played, "--csv", tmp_path / "answers.csv") == 0
    with (tmp_path / "answers.csv").open() as file:
        rows = [row for row in list(csv.DictReader(file))[:30] if row["match_frame"]]
    exact = sum(row["frame"] == row["match_frame"] for row in rows)
    (tmp_path / "truth.csv").write_text("".join(f"{n},{n}\n" for n in range(30)))
    for truth in ("index", tmp_path / "truth.csv"):
        assert figures_of(*played, "--truth", truth, "--tolerance", 0)["recall_at_1"] == exact / 30


def test_no_truth_still_gives_coverage_timing_and_a_report(figures_of, street, tmp_path):
    figures = figures_of(street / "day.ppv", street / "dusk", "--report", tmp_path / "r.html")
    assert 0.5 < figures["coverage"] <= 0.75
    assert len(figures["milliseconds"]) > 1
    assert "recall_at_1" not in figures
    assert "Frames 30 to 39" in Page(tmp_path / "r.html").text


def test_loop_closure(figures_of, street, tmp_path):
    figures = figures_of(street / "laps", "--poses", "/odom", "--report", tmp_path / "r.html")
    assert figures["task"] == "loop_closure"
    assert 20 <= figures["findable"] <= 23
    assert figures["recall"] > 0.7
    assert figures["recognised"]["wrong"] == 0


def test_falling_short_fails_and_still_writes_the_figures(figures_of, street, tmp_path):
    played = street / "day.ppv", street / "dusk"
    figures_of(*played, "--truth", "index", "--min-recall", 0.5, "--max-wrong", 0)
    (tmp_path / "untrue.csv").write_text("5,25\n")
    for gate in (("--min-recall", 0.5), ("--max-wrong", 0)):
        assert (
            figures_of(*played, "--truth", tmp_path / "untrue.csv", *gate, status=3)["recall"] == 0
        )


def test_folder_names(ppv, figures_of, photos, tmp_path):
    assert ppv("map", photos / "mapped", "--places", "folders", "-o", tmp_path / "m.ppv") == 0
    figures = figures_of(tmp_path / "m.ppv", photos / "asked", "--truth", "folders")
    assert (figures["findable"], figures["recall_at_1"]) == (3, 1)


def test_folders_named_one_by_one_are_a_place_each(ppv, figures_of, photos, tmp_path):
    for image in photos.glob("mapped/*/*"):  # as a camera names them, alike in every folder
        (tmp_path / image.parent.name).mkdir(exist_ok=True)
        (tmp_path / image.parent.name / image.name.partition("_")[2]).symlink_to(image)
    rooms, path = sorted(tmp_path.iterdir()), tmp_path / "m.ppv"
    assert ppv("map", *rooms, "--places", "folders", "-o", path) == 0
    assert [place.label for place in Map.load(path).places.values()] == ["dock", "hall", "yard"]
    assert figures_of(path, photos / "asked/yard", "--truth", "folders")["recall_at_1"] == 1


def test_poses_that_cannot_be_the_truth_are_refused_before_a_replay(street):
    with pytest.raises(InputError, match="different frames cannot be compared: map, odom"):
        Criteria("poses").prepare(Map.load(street / "day.ppv"), "map")


def test_the_retrieval_protocol(ppv, figures_of, photos, tmp_path):
    images, lists = tmp_path / "images", tmp_path / "lists"
    images.mkdir()
    lists.mkdir()
    for image in photos.glob("*/*/*.png"):
        (images / image.name).symlink_to(image)
    texts = {"query": "oxc1_hall_0.5 20 10 300 220", "junk": "hall_0.5", "good": "hall_0"}
    for kind, text in (texts | {"ok": "hall_1\nhall_lost"}).items():
        (lists / f"hall_{kind}.txt").write_text(text)
    assert ppv("map", images, "--places", "images", "-o", tmp_path / "m.ppv") == 0
    figures = figures_of(tmp_path / "m.ppv", images, "--truth", lists)
    assert figures["mean_average_precision"] == pytest.approx(2 / 3)
    assert figures["unmapped_images"] == 1


def test_pages_load_nothing_and_keep_labels_as_text(ppv, street, tmp_path):
    day, path = Map.load(street / "day.ppv"), tmp_path / "m.ppv"
    labelled(day, dict.fromkeys(day.places, LABEL)).save(path)
    path.chmod(0o600)
    assert ppv("show", path) == 0
    assert ppv("eval", path, street / "dusk", "--poses", "/odom", "--report", tmp_path / "r") == 0
    for page in (Page(tmp_path / "m.ppv.html"), Page(tmp_path / "r")):
        assert LABEL in page.text
        assert "script" not in page.tags
        assert "line" in page.tags
        assert page.photos
        assert all(address.startswith(("data:", "#")) for address in page.addresses)
    assert {stat.S_IMODE(file.stat().st_mode) for file in tmp_path.iterdir()} == {0o600}


def test_a_name_that_is_not_utf8_is_a_pages_title(ppv, street, tmp_path):
    path, page = tmp_path / os.fsdecode(b"caf\xe9.ppv"), tmp_path / "page.html"
    path.symlink_to(street / "day.ppv")
    for command in (("show", path, "-o"), ("eval", path, street / "dusk", "--end", 1, "--report")):
        assert ppv(*command, page) == 0
        assert "caf\ufffd.ppv" in Page(page).text


def test_a_map_without_thumbnails_or_poses_is_still_drawn(ppv, street, tmp_path):
    assert ppv("map", street / "day", "--no-thumbnails", "-o", tmp_path / "m.ppv") == 0
    assert ppv("show", tmp_path / "m.ppv", "-o", tmp_path / "m.html") == 0
    page = Page(tmp_path / "m.html")
    assert page.photos == 0
    assert page.tags.count("circle") == len(Map.load(tmp_path / "m.ppv").places)


def test_no_output_overwrites_an_input(ppv, street, tmp_path):
    truth, day = tmp_path / "truth.csv", street / "day.ppv"
    truth.write_text("1,1\n")
    before = day.read_bytes()
    assert ppv("eval", day, street / "dusk", "--truth", truth, "--json", truth) == 1
    assert ppv("eval", street / "dusk", "--report", day) == 1
    assert ppv("show", day, "-o", day) == 1
    assert (truth.read_text(), day.read_bytes()) == ("1,1\n", before)


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (("--truth", "pose"), 1, "no file, nor one of poses"),
        (("--truth", "index"), 1, "needs a map"),
        (("--truth", "poses"), 2, "needs --poses"),
        (("--min-recall", 0.5), 2, "need a --truth"),
    ],
)
def test_refusals_name_their_cause(ppv, street, capsys, options, status, cause):
    assert ppv("eval", street / "dusk", *options) == status
    assert cause in capsys.readouterr().err


def test_the_demo(ppv, tmp_path, capsys):
    assert ppv("demo", "-o", tmp_path) == 0
    printed = capsys.readouterr().out
    for words in ("synthetic", "confidence", " 0 wrong", "Never mapped", "demo-report.html"):
        assert words in printed
    assert Page(tmp_path / "demo-report.html").photos
