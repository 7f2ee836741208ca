"""The manual's commands run as they are written, and its links lead somewhere."""

import json
import math
import re
import shlex
from pathlib import Path

import cv2
import pytest
from cli.running import ppv, rows
from sources import recorded

from ppv_ros.demo.route import Route, View

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
ROUTE, SIZE = Route(length=120), (320, 240)


def localised_drive(positions, view):
    """What a robot records while AMCL runs."""
    for frame in ROUTE.frames(positions, view):
        stamp, (*_, qz, qw) = frame.stamp_ns, frame.pose.orientation
        x, y, _ = frame.pose.position
        odometry = recorded.transform(stamp, "odom", "base_link", x, 2 * math.atan2(qz, qw))
        estimate = recorded.pose("PoseWithCovarianceStamped", stamp, x, 2 * math.atan2(qz, qw))
        odometry.transforms[0].transform.translation.y = estimate.pose.pose.position.y = y
        yield "/tf", stamp, recorded.transform(stamp, "map", "odom", 0.0)
        yield "/tf", stamp, odometry
        yield "/amcl_pose", stamp, estimate
        yield "/camera/image_raw", stamp, recorded.image(frame.image, stamp=stamp)


@pytest.fixture(scope="module")
def bags(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    more_than_a_lap = localised_drive(range(0, 140, 2), View(size=SIZE))
    recorded.write_ros2(folder / "monday_bag", more_than_a_lap)
    part_of_it = localised_drive(range(31, 71, 2), View(offset=0.4, size=SIZE))
    recorded.write_ros2(folder / "tuesday_bag", part_of_it)
    return folder


@pytest.fixture
def follow(bags, tmp_path, monkeypatch):
    """Run a page's `ppv` commands beside the bags, and then its Python."""
    monkeypatch.chdir(tmp_path)
    for bag in bags.iterdir():
        Path(bag.name).symlink_to(bag)

    def run(page):
        text = (ROOT / page).read_text()
        for line in re.findall(r"^ *ppv (.*)", text, re.MULTILINE):
            ppv(*shlex.split(line, comments=True)).done()
        exec("".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})

    return run


def test_the_readme(follow):
    follow("README.md")
    for table, fewest in {"answers.csv": 18, "loops.csv": 8}.items():
        assert sum(row["state"] == "recognised" for row in rows(Path(table).read_text())) >= fewest
    assert Path("report.html").stat().st_size > 10_000


def test_the_page_on_other_methods(follow):
    follow("docs/methods.md")
    assert json.loads(ppv("info", "asmk.ppv", "--json").done().out)["method"] == "asmk"


def test_the_page_on_evaluation(follow, capsys):
    Path("true_loops.csv").write_text("".join(f"{60 + n},{n}\n" for n in range(10)))
    for folder in ("oxbuild_images", "gt_files"):
        Path(folder).mkdir()
    for position in (10, 11, 50, 90):
        cv2.imwrite(f"oxbuild_images/at_{position}.jpg", ROUTE.render(position, View(size=SIZE)))
    lists = {"query": "oxc1_at_10 20 10 300 220", "good": "at_11", "ok": "", "junk": "at_10"}
    for kind, text in lists.items():
        Path(f"gt_files/shop_1_{kind}.txt").write_text(text)
    follow("docs/evaluation.md")
    assert json.loads(Path("figures.json").read_text())["recall"] >= 0.8
    assert json.loads(Path("oxford.json").read_text())["mean_average_precision"] == 1
    assert float(capsys.readouterr().out) >= 0.8


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
