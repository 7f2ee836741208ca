"""Streets, maps and features that the core's tests share. What is cached must not be changed."""

import math
from functools import cache

import numpy as np
from hypothesis import strategies as st

from ppv_ros import Config, Localiser, MapBuilder, State
from ppv_ros.demo.route import Route, View
from ppv_ros.features.fixtures import EVERYWHERE
from ppv_ros.features.picture import Picture
from ppv_ros.recognition.query import Query
from ppv_ros.words.model import default_model

SIZE = (400, 300)
STEP = 1.2  # metres between mapped frames
MAPPED = 96  # metres of the street that `street_map` covers
SAME_PLACE = 6.0  # metres; an answer further off than this is wrong
STREET, ELSEWHERE = Route(seed=11), Route(seed=12)

seeds = st.integers(0, 2**32 - 1)


def walk(positions, route=STREET, *, rate=5.0, start=1000.0, **view):
    return list(route.frames(positions, View(**{"size": SIZE, **view}), rate=rate, start=start))


def return_walk(positions, route=STREET, *, rate=5.0, **view):
    """A later visit, a little to one side."""
    return walk(positions, route, rate=rate, start=9000.0, **{"offset": 0.3, **view})


@cache
def first_walk():
    return walk(np.arange(0, MAPPED, STEP))


def map_of(*recordings, mask=None, extend=None, **settings):
    builder = MapBuilder(Config(**settings), mask=mask, extend=extend)
    for number, frames in enumerate(recordings):
        builder.start_recording(f"walk {number}")
        for frame in frames:
            builder.add_frame(frame)
    return builder.build()


@cache
def street_map():
    return map_of(first_walk())


@cache
def short_map():
    return map_of(first_walk()[:18])


def answers(places, frames, *, mask=None, **settings):
    localiser = Localiser(places, Config(**settings), mask=mask)
    return [localiser.locate_frame(frame) for frame in frames]


def tally(frames, matches):
    """The share of frames that are rightly recognised, and the numbers of those wrongly so."""
    errors = {
        number: math.dist(frame.pose.position, match.pose.position)
        for number, (frame, match) in enumerate(zip(frames, matches, strict=True))
        if match.state is State.RECOGNISED
    }
    wrong = [number for number, error in errors.items() if error > SAME_PLACE]
    return (len(errors) - len(wrong)) / len(frames), wrong


def assert_found(places, frames, share=0.9, **settings):
    right, wrong = tally(frames, answers(places, frames, **settings))
    assert wrong == []
    assert right >= share


def recognised(matches):
    return [number for number, match in enumerate(matches) if match.state is State.RECOGNISED]


def query_of(image, features="fast"):
    model = default_model(features)
    describe = model.front_end.detect(Picture(image, model.front_end.pixels).grey, EVERYWHERE)
    return Query(model.embed(describe(0.0, 1.0)), model)


def random_points(random, count):
    """Rows of x, y, scale and angle, rising in scale."""
    points = random.uniform((0, 0, 0.5, 0), (400, 300, 4, math.tau), (count, 4))
    return points[points[:, 2].argsort()].astype(np.float32)


def unit_rows(vectors):
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
