"""Where a recording passes places that it, or the map, has seen before."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from ppv_ros.config import Config
from ppv_ros.mapping.atlas import Atlas, Recording
from ppv_ros.mapping.places import PlaceMaker
from ppv_ros.mapping.spool import Spool
from ppv_ros.recognition.match import Reason
from ppv_ros.recognition.query import Query
from ppv_ros.recognition.recency import Recency
from ppv_ros.recognition.recogniser import Recogniser
from ppv_ros.stopwatch import Stopwatch
from ppv_ros.words.model import Model

LONGEST_GAP = 6  # unrecognised keyframes within one stretch
SHORTEST_LAP = 6  # keyframes
ENDS = 4  # keyframes that count as a recording's start, or its end


class _Revisit(NamedTuple):
    sighting: int
    earlier: int
    near_last: bool  # its keyframe is near that of the revisit before
    confirmed: bool  # by the poses


def own_revisits(sightings: Spool, model: Model) -> dict[int, int]:
    """Each sighting that revisits an earlier one of its recording, and that one.

    No image tells a revisited corridor from its identical twin, so a stretch counts only with
    other grounds: the poses agree, it goes on for a whole lap, it retraces the way just
    come, or it joins the end to the start.
    """
    revisits, oldest_recent = _loop_closures(sightings, model)
    accepted = {}
    for stretch in _stretches(revisits):
        earlier = [revisit.earlier for revisit in stretch]
        confirmed = sum(revisit.confirmed for revisit in stretch) > len(stretch) / 2
        whole_lap = max(earlier) >= stretch[0].sighting - ENDS
        turned_back = earlier[0] >= oldest_recent[stretch[0].sighting] - ENDS >= earlier[-1]
        round_trip = min(earlier) < ENDS and stretch[-1].sighting >= len(sightings) - ENDS
        if confirmed or round_trip or (len(stretch) >= SHORTEST_LAP and (whole_lap or turned_back)):
            accepted.update({revisit.sighting: revisit.earlier for revisit in stretch})
    return accepted


def known_views(queries: Iterator[Query], atlas: Atlas) -> dict[int, int]:
    """Each query of a route that shows a keyframe of the atlas, and that keyframe."""
    recogniser, guesses, known = Recogniser(atlas), {}, {}
    for number, query in enumerate(queries):
        verdict = recogniser.recognise_query(query, len(atlas), Stopwatch())
        if verdict.guesses:
            guesses[number] = verdict.ranking[0]
        if verdict.is_certain:
            known[number] = guesses[number]
    # A doubtful guess between two certain ones, and on the way from one to the other, is right.
    certain = sorted(known)
    for before, after in pairwise(certain):
        if after - before <= LONGEST_GAP + 1:
            between = atlas.graph.around(known[before]).keys() & atlas.graph.around(known[after])
            known.update(
                {n: guesses[n] for n in range(before + 1, after) if guesses.get(n) in between}
            )
    return known


def _loop_closures(sightings: Spool, model: Model) -> tuple[list[_Revisit], list[int]]:
    """Also, for each sighting, the oldest one that was still too recent to be searched."""
    atlas = Atlas.empty(model)
    recogniser, recency = Recogniser(atlas), Recency(atlas)
    places = PlaceMaker(atlas, Recording(""), Config(burst_share=1))
    revisits, oldest_recent, origins = [], [], list[int]()
    last_seen = -1
    for number, sighting in enumerate(sightings):
        query = Query(sighting.features(), model)
        recency.follow(sighting.frame)
        limit = recency.limit()
        oldest_recent.append(origins[limit] if limit < len(origins) else number)
        verdict, seen = recogniser.recognise_query(query, limit, Stopwatch()), None
        if verdict.is_certain and recency.objection(verdict) is Reason.NONE:
            seen = verdict.ranking[0]
            near_last, last_seen = last_seen in atlas.graph.around(seen), seen
            revisits.append(
                _Revisit(number, origins[seen], near_last, recency.odometry_confirms(seen))
            )
        recency.step()
        if places.add(sighting, seen) == len(origins):
            origins.append(number)
    return revisits, oldest_recent


def _goes_on(last: _Revisit, revisit: _Revisit) -> bool:
    return revisit.sighting - last.sighting <= LONGEST_GAP + 1 and revisit.near_last


def _stretches(revisits: list[_Revisit]) -> list[list[_Revisit]]:
    stretches: list[list[_Revisit]] = []
    for revisit in revisits:
        last = stretches[-1][-1] if stretches else None
        if last is None or not _goes_on(last, revisit):
            stretches.append([])
        stretches[-1].append(revisit)
    return stretches
