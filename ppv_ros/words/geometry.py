"""Pairs of features, and the geometric dictionary that names their layout."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from ppv_ros.arrays import Array, Floats, Ints
from ppv_ros.features.features import ANGLE, SCALE, X, Y
from ppv_ros.jit import NO_KEY, inner, kernel, next_key, padded

MIN_DISTANCE = 14  # in scales; nearer features describe much the same patch
MAX_FEATURES = 2048
CIRCULAR = 2  # the first two geometries are angles
FAINTEST = 0.1  # alternatives weaker than this cost more time than they add votes

_TURN = np.float32(2 * math.pi)


@kernel
def neighbour_pairs(points: Floats, neighbours: int, scale_ratio: float) -> Ints:
    """Each feature with its nearest of similar scale, every pair once. `points` rise in scale."""
    count = len(points)
    xs, ys = np.empty(count, np.float32), np.empty(count, np.float32)
    for u in range(count):
        xs[u], ys[u] = points[u, X], points[u, Y]
    chosen = np.empty((count, neighbours), np.int32)
    pairs, keys = np.empty((count * neighbours, 2), np.int32), np.empty(padded(count), np.int32)
    found = first = end = 0
    for u in range(count):
        scale = points[u, SCALE]
        while first < u and points[first, SCALE] * scale_ratio < scale:
            first += 1
        while end < count and points[end, SCALE] <= scale * scale_ratio:
            end += 1
        _distance_keys(xs[first:end], ys[first:end], xs[u], ys[u], MIN_DISTANCE * scale, keys)
        key, width = np.int32(-1), padded(end - first)
        for spare in range(end - first, width):
            keys[spare] = NO_KEY
        for rank in range(neighbours):
            key = next_key(keys[:width], key)
            v = chosen[u, rank] = -1 if key == NO_KEY else first + key % MAX_FEATURES
            seen = v < 0
            if 0 <= v < u:
                for other in range(neighbours):
                    seen |= chosen[v, other] == u
            pairs[found, 0], pairs[found, 1] = u, v
            found += not seen
    return pairs[:found]


@inner
def _distance_keys(xs: Floats, ys: Floats, x: float, y: float, least: float, keys: Ints) -> None:
    too_near, far = np.float32(least * least), np.float32(1e6)
    for v in range(len(xs)):
        squared = (xs[v] - x) * (xs[v] - x) + (ys[v] - y) * (ys[v] - y)
        key = np.int32(np.int32(min(squared, far)) * MAX_FEATURES + v)
        keys[v] = key if squared > too_near else NO_KEY


@kernel
def pair_geometry(points: Floats, pairs: Ints) -> Floats:
    """ψ, θ, σ and δ of the paper's equation 1, as [geometry, pair, from u or from v].

    The angles are in turns, from 0 to 1.
    """
    geometry = np.empty((4, len(pairs), 2), np.float32)
    for pair in range(len(pairs)):
        first, second = pairs[pair, 0], pairs[pair, 1]
        dx, dy = points[second, X] - points[first, X], points[second, Y] - points[first, Y]
        direction, distance = np.arctan2(dy, dx) / _TURN, np.sqrt(dx * dx + dy * dy)
        for end in range(2):
            u, v = pairs[pair, end], pairs[pair, 1 - end]
            angle = direction + np.float32(0.5 * end) - points[u, ANGLE] / _TURN
            turn = (points[v, ANGLE] - points[u, ANGLE]) / _TURN
            geometry[0, pair, end] = angle - np.floor(angle)
            geometry[1, pair, end] = turn - np.floor(turn)
            geometry[2, pair, end] = points[v, SCALE] / points[u, SCALE]
            geometry[3, pair, end] = distance / points[u, SCALE]
    return geometry


@dataclass(frozen=True)
class GeometricDictionary:
    """A word is one division of each geometry, the angle ψ being its leading digit."""

    divisions: tuple[int, ...]
    boundaries: Floats  # [geometry, most divisions - 1], padded with infinity
    reach: Floats  # how many divisions away 99% of re-observations stay, by geometry

    @classmethod
    def fit(
        cls, divisions: tuple[int, ...], seen: Floats, seen_again: Floats
    ) -> GeometricDictionary:
        """From sampled pairs' geometries, [geometry, pair], and the same pairs' in another view."""
        boundaries = np.full((4, max(divisions) - 1), np.finfo(np.float32).max, np.float32)
        reach = np.empty(4, np.float32)
        for geometry, count in enumerate(divisions):
            even = np.arange(1, count) / count
            edges = even if geometry < CIRCULAR else np.quantile(seen[geometry], even)
            boundaries[geometry, : count - 1] = edges
            before, after = (np.searchsorted(edges, g[geometry]) for g in (seen, seen_again))
            reach[geometry] = np.quantile(_steps(before, after, geometry, count), 0.99)
        return cls(divisions, boundaries, reach)

    def words(self, geometry: Floats) -> Ints:
        """The word of each of `pair_geometry`'s pairs, from either end."""
        words = np.zeros(geometry.shape[1:], np.int32)
        for values, boundaries, count in zip(
            geometry, self.boundaries, self.divisions, strict=True
        ):
            if count > 1:
                _append_digit(values.ravel(), boundaries[: count - 1], words.ravel())
        return words

    @cached_property
    def alternatives(self) -> Floats:
        """[word, word]: Gaussian weights that fall to 1% just past the reach."""
        return np.asarray(reduce(np.kron, self._weights), np.float32)

    @cached_property
    def angle_reach(self) -> int:
        """How many divisions of ψ to either side are worth looking up."""
        return min(int((self._weights[0][0] >= FAINTEST).sum()) // 2, (self.divisions[0] - 1) // 2)

    @cached_property
    def _weights(self) -> list[Array]:
        tables = []
        for geometry, (count, reach) in enumerate(zip(self.divisions, self.reach, strict=True)):
            steps = _steps(np.arange(count)[:, None], np.arange(count), geometry, count)
            tables.append((0.01 ** ((steps / (reach + 0.5)) ** 2)) * (steps <= reach))
        return tables


def _steps(a: Array, b: Array, geometry: int, count: int) -> Array:
    apart = np.abs(a - b)
    return np.asarray(np.minimum(apart, count - apart) if geometry < CIRCULAR else apart)


@kernel
def _append_digit(values: Floats, boundaries: Floats, words: Ints) -> None:
    for index in range(len(words)):
        words[index] *= len(boundaries) + 1
    for boundary in boundaries:
        for index in range(len(words)):
            words[index] += values[index] > boundary
