"""Run the recogniser through trials, against maps of all or a part of each route."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ppv_ros.arrays import Array
from ppv_ros.calibration.runs import Run, play
from ppv_ros.calibration.walks import Trial
from ppv_ros.config import Config
from ppv_ros.features.picture import Picture
from ppv_ros.frame import Frame, Image
from ppv_ros.mapping.atlas import Atlas
from ppv_ros.mapping.builder import MapBuilder
from ppv_ros.mapping.map import Map, starting_atlas
from ppv_ros.mapping.places import PlaceMaker
from ppv_ros.mapping.survey import Survey, survey
from ppv_ros.recognition.query import Query
from ppv_ros.recognition.recency import RECENT
from ppv_ros.recognition.recogniser import Recogniser

STRANGERS = 30  # images of other routes, played after each trial's own
MOST_QUERIES = 240


class Part(NamedTuple):
    """What is mapped of a route. The rest of it must then stay unknown."""

    stretches: tuple[tuple[float, float], ...]  # joined up, so a gap is a turning never taken
    stride: int = 1  # above 1, the map was made at a higher speed


WHOLE = Part(((0, 1),))
PARTS = (
    WHOLE,
    *(Part((stretch,)) for stretch in ((0, 0.5), (0.5, 1), (0.3, 0.42), (0.7, 0.73))),
    Part(((0, 0.2), (0.4, 0.6), (0.8, 1))),
    Part(((0, 0.7),), stride=2),
)


def distractors(photos: Sequence[Image], config: Config) -> Map:
    builder = MapBuilder(config.replace(places="images", thumbnails=False))
    for photo in photos:
        builder.add(photo)
        builder.add(photo[:, ::-1])
    return builder.build()


def drill(trial: Trial, strangers: Sequence[Image], crowd: Map | None, config: Config) -> list[Run]:
    """Each part is played frame by frame, in order, with kidnaps, fast in reverse, and faster."""
    stride = -(-len(trial.queried.images) // MOST_QUERIES)
    images = [*trial.queried.images[::stride], *strangers]
    random, runs = np.random.default_rng(len(images)), []
    positions = np.concatenate([trial.queried.positions[::stride], np.full(STRANGERS, np.inf)])
    walk = survey((Frame(n, n, image) for n, image in enumerate(trial.mapped.images)), config)
    queries: list[Query] = []
    for part, base in [*((part, None) for part in PARTS), *([(PARTS[1], crowd)] if crowd else [])]:
        atlas, before = _mapped(walk, part, base, config), len(base or ())
        own = trial.mapped.positions[atlas.keyframes["frame"][before:]]
        truth = _truth(trial, positions, np.concatenate([np.full(before, -np.inf), own]))
        queries = queries or [_query(image, atlas) for image in images]
        in_order, recogniser = np.arange(len(queries)), Recogniser(atlas)
        if trial.mapped is trial.queried:  # only what it has not mapped, or it would see itself
            in_order = np.flatnonzero((positions < np.nanmin(own)) | (positions > np.nanmax(own)))
        orders = [
            in_order,
            in_order[_erratic(len(in_order), random)],
            in_order[::-2],
            in_order[::4],
        ]
        for order, single_frame in ((in_order, True), *((order, False) for order in orders)):
            played = [queries[number] for number in order]
            runs.append(
                play(trial.data_set, recogniser, played, truth[order], single_frame=single_frame)
            )
        if trial.mapped is trial.queried and part == WHOLE:
            runs += _first_visit(trial, recogniser, queries[:-STRANGERS], truth, stride)
    return runs


def _first_visit(
    trial: Trial, recogniser: Recogniser, queries: Sequence[Query], truth: Array, stride: int
) -> Iterator[Run]:
    """Close loops on a route that has none. In one light, its look-alikes are at their best."""
    frames = stride * np.arange(len(queries))
    limits = (np.searchsorted(recogniser.atlas.keyframes["frame"], frames) - RECENT).clip(0)
    for single_frame in (True, False):
        yield play(
            trial.data_set, recogniser, queries, truth, single_frame=single_frame, limits=limits
        )


def _truth(trial: Trial, positions: Array, mapped_at: Array) -> Array:
    """By frame and keyframe: 1 for right, 0 for wrong, and NaN for too close to call."""
    errors = np.abs(positions[:, None] - mapped_at)
    if np.isfinite(trial.lap):
        errors = np.minimum(errors, np.abs(trial.lap - errors))
    return np.where(errors <= trial.right, 1, np.where(errors > trial.wrong, 0, np.nan))


def _mapped(walk: Survey, part: Part, base: Map | None, config: Config) -> Atlas:
    """Nothing is merged, since that would depend on the model that is being fitted."""
    atlas, config = starting_atlas(config, base)
    places = PlaceMaker(atlas, walk.recording, config)
    for stretch in part.stretches:
        first, last = (round(share * len(walk.sightings)) for share in stretch)
        for sighting in islice(walk.sightings, first, max(last, first + 1), part.stride):
            places.add(sighting, None)
    atlas.usable = walk.usable
    return atlas


def _query(image: Image, atlas: Atlas) -> Query:
    model = atlas.model
    describe = model.front_end.detect(Picture(image, model.front_end.pixels).grey, atlas.usable)
    return Query(model.embed(describe(0.0, 1.0)), model)


def _erratic(count: int, random: Generator) -> Array:
    starts, speeds = (
        random.integers(0, count, count // 16),
        random.choice([-1, 1, 1, 2, 3], count // 16),
    )
    return np.concatenate(
        [
            (start + speed * np.arange(8)) % count
            for start, speed in zip(starts, speeds, strict=True)
        ]
    )
