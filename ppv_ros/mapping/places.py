"""Keyframes become the views of places."""

from __future__ import annotations

from collections import defaultdict
from functools import lru_cache

import numpy as np

from ppv_ros.config import Config
from ppv_ros.errors import InputError
from ppv_ros.features.bursts import aggregate, find_bursts
from ppv_ros.limits import MAX_KEYFRAMES, MAX_PLACE_ID
from ppv_ros.mapping.atlas import VIEWS_A_PASS, Atlas, Recording, checked_label
from ppv_ros.mapping.copies import Copies
from ppv_ros.mapping.keyframes import Sighting
from ppv_ros.mapping.tracks import track
from ppv_ros.recognition.query import FEWEST_INLIERS, Query
from ppv_ros.words.observations import Observations
from ppv_ros.words.triplets import STORED_NEIGHBOURS, Pairs, view_triplets

MOST_VIEWS = 24  # of a route's place, over all visits
SAME_PLACE = 0.008  # the least agreement of a view with its place's first


class PlaceMaker:
    """Adds one recording's keyframes to an atlas, in order."""

    def __init__(self, atlas: Atlas, recording: Recording, config: Config) -> None:
        self._atlas, self._config, self.recording = atlas, config, len(atlas.recordings)
        atlas.describe_recording(self.recording, recording)
        self.here: int | None = None  # the keyframe that stands for the latest sighting
        self._opened: int | None = None  # the place that this pass is still filling
        namesakes = defaultdict[str, list[int]](list)  # the keyframes under each label so far
        for place, label in atlas.labels.items() if config.places != "route" else ():
            namesakes[label] += atlas.graph.views[place]
        self._namesakes = lru_cache(1)(
            lambda label: Copies(atlas, namesakes[label]) if label in namesakes else None
        )

    def add(self, sighting: Sighting, revisited: int | None) -> int:
        """Learn a sighting, perhaps of a `revisited` keyframe. Returns the keyframe it became."""
        atlas, view = self._atlas, self._stored(sighting)
        previous, namesakes = self.here, self._namesakes(sighting.frame.label)
        # A folder that has grown is given again, whole, to extend its own map.
        if namesakes and (copy := namesakes.find(view.view)) is not None:
            self.here = copy
            return copy
        if revisited is not None and self._adds_nothing(view, revisited):
            self.here, self._opened = revisited, None
        else:
            self.here = self._append(sighting, view, self._place_for(sighting, view, revisited))
        for other in (revisited, previous if self._follows(previous, view) else None):
            if other is not None:
                atlas.link(self.here, other)
        return self.here

    def _stored(self, sighting: Sighting) -> Query:
        """The features that the map keeps. A burst's members keep their positions."""
        atlas = self._atlas
        features = sighting.features().best(atlas.model.front_end.stored_share)
        bursts = find_bursts(features, atlas.model.bursts, self._config.burst_share)
        merged = aggregate(features.descriptors, bursts)
        atlas.features_seen += len(bursts)
        atlas.descriptors_kept += len(merged)
        return Query(features._replace(descriptors=merged[bursts]), atlas.model)

    def _adds_nothing(self, view: Query, revisited: int) -> bool:
        atlas = self._atlas
        views = atlas.graph.views[atlas.place_of(revisited)]
        return len(views) >= MOST_VIEWS or any(
            view.overlap(atlas.view(v)).is_same_view for v in views
        )

    def _follows(self, previous: int | None, view: Query) -> bool:
        """A route's keyframes are neighbours by driving; loose images only by what they show."""
        if previous is None or self._config.places == "folders":
            return False
        return self._config.places == "route" or self._overlaps(view, previous)

    def _overlaps(self, view: Query, keyframe: int) -> bool:
        overlap = view.overlap(self._atlas.view(keyframe))
        return overlap.inliers >= FEWEST_INLIERS and overlap.agreement >= SAME_PLACE

    def _place_for(self, sighting: Sighting, view: Query, revisited: int | None) -> int:
        atlas, grouping, label = self._atlas, self._config.places, sighting.frame.label
        if revisited is not None:
            self._opened = None
            return atlas.place_of(revisited)
        if grouping == "folders" and label:
            named = (place for place, name in reversed(atlas.labels.items()) if name == label)
            if (place := next(named, None)) is not None:
                return place
        if grouping == "route" and self._opened is not None:
            views = atlas.graph.views[self._opened]
            if len(views) < VIEWS_A_PASS and self._overlaps(view, views[0]):
                return self._opened
        if atlas.next_place > MAX_PLACE_ID:
            raise InputError(f"the map has used up its {MAX_PLACE_ID + 1:,} place IDs")
        if grouping != "route" and label:
            atlas.labels[atlas.next_place] = checked_label(label)
        self._opened = atlas.next_place
        atlas.next_place += 1
        return self._opened

    def _append(self, sighting: Sighting, view: Query, place: int) -> int:
        atlas, number, frame = self._atlas, len(self._atlas), sighting.frame
        if number >= MAX_KEYFRAMES:
            raise InputError(f"the map is over the limit of {MAX_KEYFRAMES:,} keyframes")
        points, words = view.features.points, view.words
        seen = Observations.of(points, view.features.ranks, words)
        landmarks = track(atlas, atlas.graph.views[place], view.probe, seen)
        pairs = Pairs.of(points, STORED_NEIGHBOURS, atlas.model)
        atlas.index.add(number, *view_triplets(pairs, words, landmarks, number, atlas.model))
        atlas.graph.add(place)
        atlas.keyframes.append(
            1,
            recording=self.recording,
            frame=frame.index,
            stamp_ns=frame.stamp_ns,
            place=place,
            size=sighting.size,
            pose=(*frame.pose.position, *frame.pose.orientation) if frame.pose else np.nan,
            pairs=len(pairs.features),
            observations=len(atlas.observations) + np.array([0, len(points)]),
            thumbnails=len(atlas.thumbnails) + np.array([0, len(sighting.thumbnail)]),
        )
        atlas.observations.append(len(points), landmarks=landmarks, **seen._asdict())
        atlas.thumbnails.append(len(sighting.thumbnail), jpeg=sighting.thumbnail)
        return number
