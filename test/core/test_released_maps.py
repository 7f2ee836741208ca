"""Every released format still opens. released/make.py adds a map when the format changes."""

from pathlib import Path

import cv2
import pytest
from core.released.make import make

from ppv_ros import Localiser, Map, State
from ppv_ros.mapping.mapfile import FORMAT_VERSION

RELEASED = Path(__file__).with_name("released")


def assert_finds_the_bakery(path):
    match = Localiser(Map.load(path)).locate(cv2.imread(str(path.with_suffix(".jpg"))))
    assert (match.state, match.place_id, match.label) == (State.RECOGNISED, 0, "bakery")
    assert match.pose[2:] == ("odom", "base_link")


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_released_map_still_answers(version):
    assert_finds_the_bakery(RELEASED / f"format_{version}.ppv")


def test_the_generator_makes_such_a_map_and_never_replaces_one(tmp_path):
    assert_finds_the_bakery(make(tmp_path))
    with pytest.raises(SystemExit, match="never replaced"):
        make(tmp_path)
