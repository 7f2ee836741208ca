"""Training data: the same points of a photo, seen twice."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from ppv_ros.arrays import Array, Floats, Longs
from ppv_ros.features.features import ANGLE, SCALE, Features, FrontEnd
from ppv_ros.features.picture import Picture
from ppv_ros.frame import Image
from ppv_ros.words.geometry import neighbour_pairs, pair_geometry
from ppv_ros.words.training.revisit import moved, relit

PHOTO_SHARE = 0.7  # of the working size: the photos are small, and blur when enlarged
SAME_POSITION = 3.0  # in scales
SAME_SCALE = 2**0.5
SAME_ANGLE = 0.5  # radians
_EVERYWHERE = np.ones((1, 1), np.uint8)


class Sightings(NamedTuple):
    """Row for row, or column for column, in a photo and in its revisit."""

    descriptors: tuple[Floats, Floats]
    geometries: tuple[Floats, Floats]
    photos: Longs  # which photo each descriptor is from


def collect(photos: Iterable[Image], front_end: FrontEnd, random: Generator) -> Sightings:
    descriptors, geometries, origins = [], [], []
    for number, photo in enumerate(photos):
        grey = Picture(photo, int(PHOTO_SHARE * front_end.pixels)).grey
        view, homography = moved(grey, random)
        view = relit(view, random, severity=random.uniform(0.35, 1.7))
        first, second = (front_end.detect(i, _EVERYWHERE)(0.0, 0.7) for i in (grey, view))
        if not (len(first.points) and len(second.points)):
            continue
        partner = _partners(first, second, homography)
        seen = np.flatnonzero(partner >= 0)
        descriptors.append((first.descriptors[seen], second.descriptors[partner[seen]]))
        origins.append(np.full(len(seen), number))
        pairs = neighbour_pairs(first.points, 3, front_end.pair_scale_ratio)
        pairs = pairs[(partner[pairs] >= 0).all(axis=1)]
        again = partner[pairs].astype(np.int32)
        geometries.append((pair_geometry(first.points, pairs), pair_geometry(second.points, again)))
    before, after = (np.concatenate(side) for side in zip(*descriptors, strict=True))
    layout, layout_after = (
        np.hstack(side).reshape(4, -1) for side in zip(*geometries, strict=True)
    )
    return Sightings((before, after), (layout, layout_after), np.concatenate(origins))


def _partners(first: Features, second: Features, homography: Array) -> Array:
    """For each of the first features, the second one at the same point of the scene, or -1."""
    ours, theirs = first.points[:, None], second.points[None]
    landed = cv2.perspectiveTransform(ours[..., :2].astype(np.float64), homography)
    zoom = abs(np.linalg.det(homography[:2, :2] / homography[2, 2])) ** 0.5
    slack = SAME_POSITION * np.maximum(theirs[..., SCALE], 0.7)
    misfit = ((landed - theirs[..., :2]) ** 2).sum(axis=2) / slack**2
    misfit += (np.log(zoom * ours[..., SCALE] / theirs[..., SCALE]) / np.log(SAME_SCALE)) ** 2
    misfit[np.cos(ours[..., ANGLE] - theirs[..., ANGLE]) < np.cos(SAME_ANGLE)] = np.inf
    nearest = misfit.argmin(axis=1)
    mutual = misfit.argmin(axis=0)[nearest] == np.arange(len(nearest))
    return np.where(mutual & (misfit.min(axis=1) < 1), nearest, -1)
