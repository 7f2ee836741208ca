"""Run the recogniser through trials, and note each frame's clues and which contender was right."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ppv_ros.arrays import Array
from ppv_ros.calibration.walks import Trial
from ppv_ros.config import Config
from ppv_ros.features.picture import Picture
from ppv_ros.frame import Frame, Image
from ppv_ros.mapping.atlas import Atlas
from ppv_ros.mapping.builder import MapBuilder
from ppv_ros.mapping.map import Map, starting_atlas
from ppv_ros.mapping.places import PlaceMaker
from ppv_ros.mapping.survey import Survey, survey
from ppv_ros.recognition.contenders import CONTENDERS, Clues
from ppv_ros.recognition.query import Query
from ppv_ros.recognition.recogniser import Recogniser
from ppv_ros.stopwatch import Stopwatch

# The parts of a route that are mapped in turn. The rest of it must then stay unknown.
PARTS = ((0.0, 1.0), (0.0, 0.5), (0.5, 1.0), (0.3, 0.42), (0.7, 0.73))
STRANGERS = 30  # images of other routes, played after each trial's own
MOST_QUERIES = 240


class Sample(NamedTuple):
    data_set: str
    clues: Array  # [contender, clue], NaN where there were fewer contenders
    right: Array  # by contender: 1, 0, or NaN for too close to call


def distractors(photos: Sequence[Image]) -> Map:
    builder = MapBuilder(Config(places="images", thumbnails=False))
    for photo in photos:
        builder.add(photo)
        builder.add(photo[:, ::-1])
    return builder.build()


def drill(
    trial: Trial, strangers: Sequence[Image], crowd: Map | None, random: Generator
) -> Iterator[Sample]:
    """Each part is played frame by frame, in order, and with stops, reversals and kidnaps."""
    stride = -(-len(trial.queried.images) // MOST_QUERIES)
    others = [strangers[n] for n in np.sort(random.choice(len(strangers), STRANGERS))]
    images = [*trial.queried.images[::stride], *others]
    positions = np.concatenate([trial.queried.positions[::stride], np.full(STRANGERS, np.inf)])
    walk = survey((Frame(n, n, image) for n, image in enumerate(trial.mapped.images)), Config())
    queries: list[Query] = []
    for part, base in [*((part, None) for part in PARTS), *([(PARTS[1], crowd)] if crowd else [])]:
        atlas, before = _mapped(walk, part, base), len(base or ())
        own = trial.mapped.positions[atlas.keyframes["frame"][before:]]
        mapped_at = np.concatenate([np.full(before, -np.inf), own])
        queries = queries or [_query(image, atlas) for image in images]
        recogniser = Recogniser(atlas)
        in_order = np.arange(len(queries))
        if trial.mapped is trial.queried:  # only what it has not mapped, or it would see itself
            in_order = np.flatnonzero((positions < np.nanmin(own)) | (positions > np.nanmax(own)))
        for order, single_frame in (
            (in_order, True),
            (in_order, False),
            (in_order[_erratic(len(in_order), random)], False),
        ):
            recogniser.forget()
            for number in order:
                if single_frame:
                    recogniser.forget()
                verdict = recogniser.recognise_query(queries[number], len(atlas), Stopwatch())
                guesses = sorted(verdict.guesses, key=lambda guess: guess.rank)
                clues, right = (
                    np.full((CONTENDERS, len(Clues._fields)), np.nan),
                    np.zeros(CONTENDERS),
                )
                for slot, guess in enumerate(guesses):
                    error = abs(mapped_at[guess.keyframe] - positions[number])
                    error = min(error, abs(trial.lap - error)) if np.isfinite(error) else error
                    clues[slot] = guess.clues
                    right[slot] = (
                        1 if error <= trial.right else 0 if error > trial.wrong else np.nan
                    )
                if guesses:
                    yield Sample(trial.data_set, clues, right)


def _mapped(walk: Survey, part: tuple[float, float], base: Map | None) -> Atlas:
    """Nothing is merged, since that would depend on the model that is being fitted."""
    atlas, config = starting_atlas(Config(), base)
    first, last = (round(share * len(walk.sightings)) for share in part)
    places = PlaceMaker(atlas, walk.recording, config)
    for sighting in walk.sightings[first : max(last, first + 1)]:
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
