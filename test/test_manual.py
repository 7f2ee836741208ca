"""The README's commands run as they are written, and the pages' links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
from cli.running import ppv, rows

from ppv_ros.demo.record import write_bag
from ppv_ros.demo.route import Route, View

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def test_the_commands_on_ones_own_bag_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    route, size = Route(), (320, 240)
    write_bag("monday_bag", route.frames(range(70), View(size=size)))
    write_bag("tuesday_bag", route.frames(range(10, 50, 2), View(offset=0.4, size=size)))
    for page in ("README.md", "docs/methods.md"):
        for line in re.findall(r"^ *ppv (.*)", (ROOT / page).read_text(), re.MULTILINE):
            ppv(*shlex.split(line.replace("/amcl_pose", "/odom"))).done()
    answers = rows(Path("answers.csv").read_text())
    assert sum(answer["state"] == "recognised" for answer in answers) >= 18
    assert Path("report.html").stat().st_size > 10_000


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
