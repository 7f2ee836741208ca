"""Real cameras: what the synthetic street is too clean to show."""

from functools import cache

import numpy as np
import pytest
from core.scenes import answers, map_of, recognised

from ppv_ros import Config, LoopCloser
from ppv_ros.mapping.edit import shrunk
from ppv_ros.sources import open_source

DAY, LEFT, NIGHT = (f"gardens_point/{name}" for name in ("day_right", "day_left", "night_right"))
MAPS = [DAY, "corridor/ref", "rtabmap_samples/images"]
TOLERANCE = 3  # frames, between two walks of Gardens Point
CEILING = 0.97  # of recall between the two day walks, which drift further apart than that in places


@cache
def frames_of(folder):
    return list(open_source(folder))


@cache
def mapped(folder):
    return map_of(frames_of(folder))


def recall(places, frames, single_frame=True):
    matches = answers(places, frames, single_frame=single_frame)
    guesses = np.array([match.match_frame for match in matches], float)
    return np.mean(np.abs(guesses - [frame.index for frame in frames]) <= TOLERANCE)


@pytest.mark.parametrize("name", MAPS)
def test_no_data_set_is_recognised_in_the_map_of_another(data, name):
    for other in sorted({*MAPS, "kitti04/images"} - {name}):
        assert not recognised(answers(mapped(data / name), frames_of(data / other)[:80:2])), other


def test_one_pass_with_no_loop_is_a_chain(data):
    for place in mapped(data / DAY).places.values():
        assert set(place.neighbours) <= {place.id - 1, place.id + 1}


def test_a_straight_road_closes_no_loop(data):
    closer = LoopCloser()
    assert not recognised(map(closer.add_frame, frames_of(data / "kitti04/images")[:100]))


@pytest.mark.parametrize("exclude_recent", [None, 10, 20])
@pytest.mark.parametrize(("route", "first"), [("corridor/ref", 0), (LEFT, 120)])
def test_repeating_bays_and_distant_scenery_close_no_loop(data, route, first, exclude_recent):
    closer = LoopCloser(Config(exclude_recent=exclude_recent))
    assert not recognised(map(closer.add_frame, frames_of(data / route)[first:]))


@pytest.mark.parametrize("part", [slice(0, 97), slice(60, 180)])
@pytest.mark.parametrize("single_frame", [False, True])
def test_a_car_is_not_recognised_far_beyond_either_end_of_a_mapped_road(data, part, single_frame):
    road = frames_of(data / "kitti04/images")  # about 1.4 m a frame
    played = road[max(part.start - 15, 0) : part.start + 5] + road[part.stop - 5 : part.stop + 15]
    matches = answers(map_of(road[part]), played, single_frame=single_frame)
    errors = [abs(matches[n].match_frame - played[n].index) for n in recognised(matches)]
    assert len(errors) >= 8
    assert max(errors) <= 6


def test_60_per_cent_of_the_bytes_cost_little_at_night(data):
    full, night = mapped(data / DAY), frames_of(data / NIGHT)
    smaller = shrunk(full, int(0.6 * full.info()["bytes"]))
    assert recall(smaller, night) >= recall(full, night) - 0.03


def test_day_and_night_together_do_as_well_as_either_in_fewer_bytes(data):
    day, night, left = mapped(data / DAY), mapped(data / NIGHT), frames_of(data / LEFT)
    both = map_of(frames_of(data / NIGHT), extend=day)
    assert both.info()["bytes"] < day.info()["bytes"] + night.info()["bytes"]
    together, *alone = (recall(places, left, single_frame=False) for places in (both, day, night))
    assert together >= min(max(alone), CEILING)
