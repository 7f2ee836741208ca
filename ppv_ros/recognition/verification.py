"""Verify shortlisted places: match densely, find the cliques, and stop early."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ppv_ros.arrays import Floats, Ints, Longs, Scalar, Signatures
from ppv_ros.jit import inner, kernel, padded
from ppv_ros.recognition.cliques import (
    MAX_MATCHES,
    QUERY_X,
    QUERY_Y,
    SIZE,
    VIEW_X,
    VIEW_Y,
    Verdicts,
    breadth,
    cohesion,
    find_clique,
    forget,
    judge,
    lay_out,
)
from ppv_ros.recognition.matching import UNIT, Probe, match_view
from ppv_ros.words.geometry import MAX_FEATURES
from ppv_ros.words.observations import Observations, Spots

MAX_LANDMARKS = 1 << 16  # of one place
CLIQUE_CANDIDATES = 128
# The early stop. A clique weighs no more than its place's matches do, so a place whose matches
# weigh less than this share of the best clique so far can neither win nor rival it.
RIVAL_SHARE = 1 / 8

MEASURES = 9  # the rows of a `Verified`, in its order
_LIKENESS, _WEIGHT, _PLACE_WEIGHT, _BREADTH, _COHESION, _SIZE, _SHAPE = range(7)
_FEATURE, _ROW, _WORTH = range(3)  # the rows of a list of matches
_BINS = 256

Landmarks = NDArray[np.uint16]


class Verified(NamedTuple):
    """A column a view. All but the likeness are 0 for a view that the early stop spared."""

    likeness: Floats  # the summed weights of its own matches, before any geometry
    weight: Floats  # of its clique
    place_weight: Floats  # of the clique over all the views of its place
    breadth: Floats
    cohesion: Floats
    size: Floats  # matches in the clique
    zoom: Floats  # the logarithm of how much larger the clique is in the query
    roll: Floats  # how far it is turned there
    shift: Floats  # how far its matches have moved, as root mean square
    members: Ints  # [view, feature or observation, match]

    def dismiss(self, view: int) -> None:
        for measure in self[:MEASURES]:
            measure[view] = 0

    def matches(self, view: int) -> tuple[Ints, Ints]:
        """The clique's features in the query, and its observations in the view."""
        features, observations = self.members[view, :, : int(self.size[view])]
        return features, observations


def verify(
    probe: Probe, observations: Observations, landmarks: Landmarks, spans: Longs, places: Ints
) -> Verified:
    """`spans` are the views' rows of observations. A place's views are next to each other."""
    measures, members = _verify(
        probe, *observations, landmarks, spans, places, CLIQUE_CANDIDATES, RIVAL_SHARE
    )
    return Verified(*measures, members)  # type: ignore[call-arg]


def compare(probe: Probe, view: Observations) -> Verified:
    """Verify one view by itself, with as many matches as a clique can hold."""
    count = len(view.spots)
    alone = np.arange(count, dtype=np.uint16), np.array([[0, count]]), np.zeros(1, np.int32)
    measures, members = _verify(probe, *view, *alone, MAX_MATCHES, 0.0)
    return Verified(*measures, members)  # type: ignore[call-arg]


class _Scratch(NamedTuple):
    of_landmark: Ints  # its best match in any view; all 0 between places
    of_feature: Ints  # its best match's weight; all 0 between uses
    of_row: Ints
    histogram: Ints
    matches: Ints
    support: Ints
    layout: Floats
    verdicts: Verdicts


@kernel
def _verify(
    probe: Probe,
    signatures: Signatures,
    spots: Spots,
    kinds: NDArray[np.uint8],
    landmarks: Landmarks,
    spans: Longs,
    places: Ints,
    most: int,
    rival_share: float,
) -> tuple[Floats, Ints]:
    highest = 0
    for view in range(len(spans)):
        for row in range(np.uint64(spans[view, 0]), np.uint64(spans[view, 1])):
            highest = max(highest, landmarks[row])
    work = _Scratch(
        np.zeros(highest + 1, np.int32),
        np.zeros(MAX_FEATURES, np.int32),
        np.zeros(max(MAX_FEATURES, highest + 1), np.int32),
        np.zeros(_BINS, np.int32),
        np.zeros((3, MAX_MATCHES + 1), np.int32),
        np.zeros(MAX_MATCHES, np.int32),
        np.zeros((SIZE + 1, MAX_MATCHES), np.float32),
        np.empty((MAX_MATCHES, MAX_MATCHES), np.uint8),
    )
    measures = np.zeros((MEASURES, len(spans)), np.float32)
    members = np.empty((len(spans), 2, most), np.int32)
    best, first = np.float32(0), 0
    while first < len(spans):
        end, bound = first, np.float32(0)
        while end < len(spans) and places[end] == places[first]:
            rows = slice(spans[end, 0], spans[end, 1])
            measures[_LIKENESS, end] = _match(
                probe, signatures[rows], kinds[rows], landmarks[rows], work
            )
            end += 1
        for view in range(first, end):
            bound += measures[_LIKENESS, view]
        if bound >= rival_share * best:
            for view in range(first, end):
                rows = slice(spans[view, 0], spans[view, 1])
                _view_clique(
                    probe.points, spots[rows], landmarks[rows], work, members[view], measures, view
                )
                best = max(best, measures[_WEIGHT, view])
            weight = measures[_WEIGHT, first]
            if end - first > 1:
                sizes = measures[_SIZE, first:end]
                weight = _place_clique(
                    probe.points,
                    spots,
                    landmarks,
                    spans[first:end],
                    members[first:end],
                    sizes,
                    work,
                )
            for view in range(first, end):
                measures[_PLACE_WEIGHT, view] = weight
        for view in range(first, end):
            for row in range(np.uint64(spans[view, 0]), np.uint64(spans[view, 1])):
                work.of_landmark[landmarks[row]] = 0
        first = end
    return measures, members


@inner
def _match(
    probe: Probe,
    signatures: Signatures,
    kinds: NDArray[np.uint8],
    landmarks: Landmarks,
    work: _Scratch,
) -> np.float32:
    """Let each landmark keep its best match from any view. Returns this view's likeness."""
    match_view(probe, signatures, kinds, work.of_row)
    total: Scalar = 0
    for row in range(len(landmarks)):
        match: Scalar = np.uint32(work.of_row[row])
        work.of_landmark[landmarks[row]] = max(work.of_landmark[landmarks[row]], match)
        feature, weight = np.uint32(match % MAX_FEATURES), np.int32(match // MAX_FEATURES)
        total += max(weight - work.of_feature[feature], 0)
        work.of_feature[feature] = max(weight, work.of_feature[feature])
    for used in range(len(probe.points)):
        work.of_feature[used] = 0
    return np.float32(total / UNIT)


@inner
def _choose(candidates: Ints, most: Scalar, work: _Scratch) -> Scalar:
    """List the heaviest `most` of the matches that are their feature's best."""
    of_feature, histogram, matches = work.of_feature, work.histogram, work.matches
    for row in range(len(candidates)):
        match: Scalar = np.uint32(candidates[row])
        feature = np.uint32(match % MAX_FEATURES)
        of_feature[feature] = max(of_feature[feature], match // MAX_FEATURES)
    for emptied in range(_BINS):
        histogram[emptied] = 0
    for row in range(len(candidates)):
        match = np.uint32(candidates[row])
        is_best = match // MAX_FEATURES == of_feature[np.uint32(match % MAX_FEATURES)]
        candidates[row] = match if is_best else 0
        histogram[np.uint32(min(match // MAX_FEATURES >> 1, _BINS - 1))] += is_best & (match > 0)
    level: Scalar = _BINS - 1
    room: Scalar = most
    while level > 0 and histogram[level] < room:
        room -= histogram[level]
        level -= 1
    count: Scalar = 0
    for row in range(len(candidates)):
        match, slot = np.uint32(candidates[row]), np.uint32(count)
        own = min(match // MAX_FEATURES >> 1, _BINS - 1)
        matches[_FEATURE, slot], matches[_ROW, slot] = match % MAX_FEATURES, row
        matches[_WORTH, slot] = match // MAX_FEATURES
        tie = (own == level) & (match > 0) & (room > 0)
        room -= tie
        count += (own > level) | tie
    for used in range(MAX_FEATURES):
        of_feature[used] = 0
    return count


@inner
def _view_clique(
    points: Floats,
    spots: Spots,
    landmarks: Landmarks,
    work: _Scratch,
    members: Ints,
    measures: Floats,
    view: int,
) -> None:
    for row in range(len(landmarks)):
        work.of_row[row] = work.of_landmark[landmarks[row]]
    count, matches = _choose(work.of_row[: len(landmarks)], members.shape[1], work), work.matches
    forget(work.layout, work.verdicts, count)
    for match in range(count):
        lay_out(
            work.layout,
            match,
            points,
            np.int64(matches[_FEATURE, match]),
            spots[matches[_ROW, match]],
        )
    judge(work.layout, work.verdicts, count)
    measures[_COHESION, view] = cohesion(work.verdicts, matches[_WORTH], count) / UNIT
    weight = find_clique(work.verdicts, matches[_WORTH], count, work.support)
    measures[_BREADTH, view] = breadth(work.verdicts, matches[_WORTH], count) / UNIT
    size = 0
    for match in range(count):
        if matches[_WORTH, match]:
            members[_FEATURE, size], members[_ROW, size] = (
                matches[_FEATURE, match],
                matches[_ROW, match],
            )
            size += 1
    measures[_WEIGHT, view], measures[_SIZE, view] = weight / UNIT, size
    if size:
        shape = _shape(work.layout, matches[_WORTH, :count], weight)
        for measure in range(len(shape)):
            measures[_SHAPE + measure, view] = shape[measure]


@inner
def _shape(layout: Floats, weights: Ints, total: int) -> tuple[float, float, float]:
    """The clique's zoom, roll and shift."""
    qx = qy = mx = my = qq = mm = dot = cross = 0.0
    for match in range(len(weights)):
        share = weights[match] / total
        x, y = float(layout[QUERY_X, match]), float(layout[QUERY_Y, match])
        u, v = float(layout[VIEW_X, match]), float(layout[VIEW_Y, match])
        qx, qy, mx, my = qx + share * x, qy + share * y, mx + share * u, my + share * v
        qq, mm = qq + share * (x * x + y * y), mm + share * (u * u + v * v)
        dot, cross = dot + share * (u * x + v * y), cross + share * (u * y - v * x)
    shift = np.sqrt(max(qq + mm - 2 * dot, 0.0))
    ours, theirs = max(qq - qx * qx - qy * qy, 1.0), max(mm - mx * mx - my * my, 1.0)
    roll = np.arctan2(cross - (mx * qy - my * qx), dot - (mx * qx + my * qy))
    return 0.5 * np.log(ours / theirs), roll, shift


@inner
def _place_clique(
    points: Floats,
    spots: Spots,
    landmarks: Landmarks,
    spans: Longs,
    members: Ints,
    sizes: Floats,
    work: _Scratch,
) -> np.float32:
    """The clique over the landmarks that survived in any view, judged in every view."""
    by_landmark, matches = work.of_row[: len(work.of_landmark)], work.matches
    for landmark in range(len(by_landmark)):
        by_landmark[landmark] = 0
    for view in range(len(spans)):
        for member in range(int(sizes[view])):
            landmark = landmarks[spans[view, 0] + members[view, _ROW, member]]
            by_landmark[landmark] = work.of_landmark[landmark]
    count = _choose(by_landmark, np.int64(MAX_MATCHES), work)
    for landmark in range(len(by_landmark)):
        by_landmark[landmark] = -1
    match: Scalar
    for match in range(count):
        by_landmark[matches[_ROW, match]] = match
    forget(work.layout, work.verdicts, count)
    for view in range(len(spans)):
        for match in range(padded(count)):
            work.layout[SIZE, match] = 0
        for row in range(np.uint64(spans[view, 0]), np.uint64(spans[view, 1])):
            match = np.int64(by_landmark[landmarks[row]])
            if match >= 0:
                lay_out(work.layout, match, points, np.int64(matches[_FEATURE, match]), spots[row])
        judge(work.layout, work.verdicts, count)
    return np.float32(find_clique(work.verdicts, matches[_WORTH], count, work.support) / UNIT)
