"""A long recording's sightings wait on disk."""

import tempfile
import tracemalloc

import pytest
from core.scenes import first_walk, short_map

from ppv_ros import Config, MapBuilder
from ppv_ros.mapping import spool
from ppv_ros.mapping.survey import survey


@pytest.fixture
def little_memory(monkeypatch):
    short_map()  # made as usual, before the limit falls
    monkeypatch.setattr(spool, "MOST_IN_MEMORY", 100_000)


def test_a_map_is_the_same_when_its_sightings_waited_on_disk(little_memory, tmp_path):
    builder = MapBuilder()
    builder.add_survey(survey(first_walk()[:18], Config(), name="walk 0"))
    builder.build().save(tmp_path / "a.ppv")
    short_map().save(tmp_path / "b.ppv")
    assert (tmp_path / "a.ppv").read_bytes() == (tmp_path / "b.ppv").read_bytes()


def test_many_sightings_take_little_memory(little_memory):
    (sighting,) = survey(first_walk()[:1], Config()).sightings
    tracemalloc.start()
    waiting = spool.Spool([sighting] * 500)
    count = sum(each.size == sighting.size for each in waiting)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 500
    assert peak < 20 * sighting.descriptors.nbytes


def test_a_temporary_folder_that_cannot_be_written_is_named(little_memory, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(OSError, match=r"TMPDIR.*gone"):
        survey(first_walk()[:18], Config())
