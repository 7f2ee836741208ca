"""Changes to a map. Each gives a new one, in which the places that stay keep their IDs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from ppv_ros.errors import InputError
from ppv_ros.limits import MAX_KEYFRAMES, MAX_PLACE_ID
from ppv_ros.mapping.atlas import Atlas
from ppv_ros.mapping.copies import Copies
from ppv_ros.mapping.map import Map
from ppv_ros.mapping.revisits import known_views
from ppv_ros.mapping.selection import within_budget
from ppv_ros.recognition.index import Index, Segment
from ppv_ros.recognition.query import Query
from ppv_ros.words.triplets import keyframes_of, with_keyframes


def labelled(old: Map, labels: Mapping[int, str]) -> Map:
    atlas = old.atlas.copy()
    for place, text in labels.items():
        atlas.label(place, text)
    return Map(atlas)


def shrunk(old: Map, budget: int) -> Map:
    return Map(within_budget(old.atlas, budget))


def without_places(old: Map, places: Iterable[int]) -> Map:
    old.atlas.require_ppv("cut down")
    gone = {old.atlas.existing(place) for place in places}
    stays = ~np.isin(old.atlas.keyframes["place"], list(gone))
    if not stays.any():
        raise InputError("that would remove every place of the map")
    atlas, numbers = old.atlas.copy(), (np.cumsum(stays) - 1).astype(np.int32)
    atlas.keyframes = atlas.keyframes.rows(stays)
    for name in ("observations", "thumbnails"):
        lengths = np.diff(old.atlas.keyframes[name])[:, 0]
        atlas.keep_rows(name, np.repeat(stays, lengths), lengths[stays])
    links = atlas.links["keyframes"]
    atlas.links = atlas.links.copy(keyframes=numbers[links[stays[links].all(axis=1)]])
    keys, postings = atlas.index.triplets()
    kept = stays[keyframes_of(postings)]
    renumbered = with_keyframes(postings[kept], numbers[keyframes_of(postings[kept])])
    atlas.index = Index(
        atlas.index.key_count, Segment.of(keys[kept], renumbered, atlas.index.key_count)
    )
    atlas.labels = {place: text for place, text in atlas.labels.items() if place not in gone}
    return Map(atlas)


def merged(old: Map, other: Map) -> Map:
    """The other map's IDs follow the first's. Places that both have seen become neighbours."""
    theirs = other.atlas
    _check_mergeable(old.atlas, theirs)
    queries = (Query.recalled(theirs.view(k), theirs.model) for k in range(len(theirs)))
    atlas = _joined(old.atlas, theirs)
    for keyframe, known in known_views(queries, old.atlas).items():
        atlas.link(len(old) + keyframe, known)
    return Map(atlas)


def _joined(ours: Atlas, theirs: Atlas) -> Atlas:
    atlas, first = ours.copy(), len(ours)
    offsets = {
        "recording": len(atlas.recordings),
        "place": atlas.next_place,
        "observations": len(atlas.observations),
        "thumbnails": len(atlas.thumbnails),
    }
    columns = theirs.keyframes.columns()
    atlas.keyframes.append(len(theirs), **{n: c + offsets.get(n, 0) for n, c in columns.items()})
    atlas.observations.append(len(theirs.observations), **theirs.observations.columns())
    atlas.thumbnails.append(len(theirs.thumbnails), **theirs.thumbnails.columns())
    atlas.links.append(len(theirs.links), keyframes=theirs.links["keyframes"] + first)
    keys, postings = theirs.index.triplets()
    atlas.index.add(first, keys, with_keyframes(postings, keyframes_of(postings) + first))
    for recording in theirs.recordings:
        atlas.describe_recording(len(atlas.recordings), recording)
    atlas.labels.update({place + atlas.next_place: text for place, text in theirs.labels.items()})
    atlas.next_place += theirs.next_place
    atlas.usable = atlas.usable | theirs.usable
    atlas.features_seen += theirs.features_seen
    atlas.descriptors_kept += theirs.descriptors_kept
    return atlas


def _check_mergeable(ours: Atlas, theirs: Atlas) -> None:
    for atlas in (ours, theirs):
        atlas.require_ppv("merged")
    if ours.model.features != theirs.model.features:
        raise InputError(
            f"the maps' front ends differ: {ours.model.features} and {theirs.model.features}"
        )
    if not ours.model.same_as(theirs.model):
        raise InputError("the maps' vocabularies differ: extend one with the other's recordings")
    if (
        len(ours) + len(theirs) > MAX_KEYFRAMES
        or ours.next_place + theirs.next_place > MAX_PLACE_ID
    ):
        raise InputError(
            f"together the maps are over the limit of {MAX_KEYFRAMES:,} keyframes, "
            f"or of {MAX_PLACE_ID:,} place IDs"
        )
    if doubled := _doubled_places(ours, theirs):
        raise InputError(
            f"the maps hold the same frames, which would double {len(doubled):,} of the other's "
            f"places, from ID {min(doubled)} to {max(doubled)}: remove those from it, "
            "or extend one map with the recordings that it lacks"
        )


def _doubled_places(ours: Atlas, theirs: Atlas) -> list[int]:
    """Their places that are made of our frames. Stamps alone cannot tell: folders count from 0."""
    stamped = defaultdict(list)
    for keyframe, stamp in enumerate(ours.keyframes["stamp_ns"].tolist()):
        stamped[stamp].append(keyframe)

    def is_ours(keyframe: int) -> bool:
        twins = stamped.get(int(theirs.keyframes["stamp_ns"][keyframe]), ())
        return bool(twins) and Copies(ours, twins).find(theirs.view(keyframe)) is not None

    places = theirs.graph.views.items()
    return [place for place, views in places if 2 * sum(map(is_ours, views)) >= len(views)]
