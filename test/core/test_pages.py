"""docs/python.md and docs/format.md say what is so."""

import json
import re
from dataclasses import fields
from pathlib import Path

import pytest
from core.scenes import short_map
from safetensors.numpy import load_file

import ppv_ros
from ppv_ros import Match, limits
from ppv_ros.mapping.mapfile import FORMAT_VERSION
from ppv_ros.words.geometry import MAX_FEATURES

DOCS = Path(__file__).parents[2] / "docs"
PYTHON, FORMAT = ((DOCS / f"{name}.md").read_text("utf-8") for name in ("python", "format"))


def test_the_examples_run_as_one_script(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("".join(re.findall(r"```python\n(.*?)```", PYTHON, re.DOTALL)), {})
    printed = capsys.readouterr().out
    for expected in ("at place ", " revisits ", "dock (", "uint8 values, not float64"):
        assert expected in printed


def members_listed(name):
    rows = re.search(rf"^\| `{name}[(`].*\n.*\n((?:\|.*\n)+)", PYTHON, re.MULTILINE)[1]
    return {m for row in rows.splitlines() for m in re.findall(r"`(\w+)", row.split("|")[1])}


@pytest.mark.parametrize("name", ["MapBuilder", "Localiser", "LoopCloser", "Map"])
def test_every_listed_member_exists(name):
    assert set() < members_listed(name) <= set(dir(getattr(ppv_ros, name)))


def test_every_field_of_a_match_is_listed():
    assert members_listed("Match") == {field.name for field in fields(Match)}


def test_the_listed_arrays_and_keys_are_those_of_a_file(tmp_path):
    short_map().save(tmp_path / "map.ppv")
    arrays = load_file(tmp_path / "map.ppv")
    listed = dict(re.findall(r"^\| `([\w.]+)` \| (\w+\d) \|", FORMAT, re.MULTILINE))
    assert listed == {n: a.dtype.name for n, a in arrays.items() if not n.startswith("model.")}
    assert all(f"`{key}`" in FORMAT for key in json.loads(arrays["description"].tobytes()))


def test_the_listed_version_and_limits_are_the_real_ones():
    assert f'{{"ppv_map": "{FORMAT_VERSION}"}}' in FORMAT
    stated = re.findall(r"\| ([\d,]+) \|$", FORMAT, re.MULTILINE)
    assert [int(number.replace(",", "")) for number in stated] == [
        limits.MAX_MAP_BYTES,
        limits.MAX_KEYFRAMES,
        limits.MAX_PLACE_ID,
        MAX_FEATURES,
        limits.MAX_LABEL_LENGTH,
    ]
