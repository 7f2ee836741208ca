"""The page of a map."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ppv_ros.evaluation.layout import floor_plan, winding_rows
from ppv_ros.evaluation.page import image_address, page
from ppv_ros.mapping.map import Map
from ppv_ros.recognition.audit import look_alikes, weak_places

CANVAS = np.array([1100, 460])
MARGIN = 24
LOOK_ALIKES_SHOWN = 24
MOST_THUMBNAILS = 5000  # about 30 MB of page


def map_page(map_: Map, title: str) -> str:
    places = list(map_.places.values())
    alike = sorted(look_alikes(map_), key=lambda pair: -pair[2])
    weak = weak_places(map_)
    plan = floor_plan([place.pose for place in places])
    if plan is not None and np.isnan(plan).any():
        plan = None  # every place needs its spot
    points = winding_rows(len(places)) if plan is None else plan
    spots, height, scale = _fitted(points)
    of_note = [place_id for pair in alike[:LOOK_ALIKES_SHOWN] for place_id in pair[:2]] + weak
    pictured = list(dict.fromkeys([*of_note, *map_.places]))[:MOST_THUMBNAILS]
    return page(
        "map.html",
        title=title,
        info=map_.info(),
        recordings=map_.recordings,
        places=map_.places,
        weak=dict.fromkeys(weak),
        alike=alike,
        alike_shown=LOOK_ALIKES_SHOWN,
        most_thumbnails=MOST_THUMBNAILS,
        pictures={place_id: _thumbnail(map_, place_id) for place_id in pictured},
        spots=dict(zip(map_.places, spots.round(1).tolist(), strict=True)),
        canvas=(CANVAS[0], height),
        radius=float(np.clip(75 / np.sqrt(len(places)), 1.5, 11)),
        ruler=None if plan is None else _ruler(scale),
    )


def _thumbnail(map_: Map, place_id: int) -> str | None:
    keyframes = map_.places[place_id].keyframes
    return image_address(map_.thumbnail(keyframes[len(keyframes) // 2]), width=200)


def _fitted(points: NDArray[np.float64]) -> tuple[NDArray[np.float64], float, float]:
    """The points in the middle of the canvas, its height, and the scale that took them there."""
    low, high = points.min(axis=0), points.max(axis=0)
    scale = float(((CANVAS - 2 * MARGIN) / np.maximum(high - low, 1e-9)).min())
    height = scale * float(high[1] - low[1]) + 2 * MARGIN
    centred = (points - (low + high) / 2) * (scale, -scale)
    return centred + np.array([CANVAS[0], height]) / 2, height, scale


def _ruler(pixels_per_metre: float) -> tuple[float, float]:
    """A round length, in metres and on the canvas."""
    metres = 10.0 ** np.floor(np.log10(200 / pixels_per_metre))
    return metres, metres * pixels_per_metre
