"""Where a map is likely to fail."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ppv_ros.mapping.map import Map
from ppv_ros.recognition.query import Query
from ppv_ros.recognition.search import Searcher

ALIKE = 0.1  # of the weight with which a view matches itself
WEAK = 0.4  # of the map's median count of trusted landmarks
SHORTLIST = 12


def look_alikes(places: Map) -> list[tuple[int, int, float]]:
    """Places that match though they are not near, and how well, from 0 to 1; best first."""
    atlas, searcher, found = places.atlas, Searcher(places.atlas), dict[tuple[int, int], float]()
    for place, keyframe, query in _samples(places):
        trust = searcher.trust(query, len(atlas))
        votes = searcher.vote(query, trust, len(atlas))
        near = atlas.graph.around(keyframe)
        shortlist = searcher.shortlist(votes, len(atlas), SHORTLIST + len(near)).tolist()
        others = [k for k in shortlist if k not in near and atlas.place_of(k) != place]
        weights = searcher.verify(query, trust, np.array([keyframe, *others])).weight
        for other, weight in zip(others, (weights[1:] / (weights[0] + 1e-6)).tolist(), strict=True):
            pair = min(place, atlas.place_of(other)), max(place, atlas.place_of(other))
            found[pair] = max(found.get(pair, 0.0), min(weight, 1.0))
    alike = [(*pair, likeness) for pair, likeness in found.items() if likeness >= ALIKE]
    return sorted(alike, key=lambda entry: -entry[2])


def weak_places(places: Map) -> list[int]:
    """Places with few landmarks, or only such as are found all over the map."""
    searcher = Searcher(places.atlas)
    worth = {
        place: searcher.trust(query, len(places)).sum() for place, _, query in _samples(places)
    }
    typical = np.median(list(worth.values())) if worth else 0
    return [place for place, trusted in worth.items() if trusted < WEAK * typical]


def _samples(places: Map) -> Iterator[tuple[int, int, Query]]:
    """The middle view of each place. Only PPV's maps keep the landmarks to do this with."""
    atlas = places.atlas
    for place, views in atlas.graph.views.items() if atlas.method == "ppv" else ():
        keyframe = views[len(views) // 2]
        yield place, keyframe, Query.recalled(atlas.view(keyframe), atlas.model)
