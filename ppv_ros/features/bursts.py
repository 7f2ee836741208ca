"""Early burst detection: features that repeat within one image share one descriptor."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ppv_ros.arrays import Floats, Ints
from ppv_ros.features.features import ANGLE, SCALE, Features
from ppv_ros.jit import inner, kernel
from ppv_ros.threads import product

SCALE_SHARPNESS = 1.0  # λ
ANGLE_SHARPNESS = 4.0  # κ
SAME_BURST = 0.5


class BurstKernel(NamedTuple):
    """k_u: p(same burst | similarity), for two Gaussian classes of equal spread."""

    midpoint: float
    slope: float

    @classmethod
    def fit(cls, same: Floats, different: Floats, prior: float) -> BurstKernel:
        """From the descriptor similarities of both classes, and the share of pairs that repeat."""
        slope = (same.mean() - different.mean()) / ((same.var() + different.var()) / 2)
        midpoint = (same.mean() + different.mean()) / 2 - math.log(prior / (1 - prior)) / slope
        return cls(float(midpoint), float(slope))


def affinities(features: Features, classifier: BurstKernel, floor: float) -> tuple[Ints, Floats]:
    """The pairs whose k = k_u·k_s·k_θ may reach `floor`, and their k."""
    similarity = product(features.descriptors, features.descriptors.T)
    least = classifier.midpoint + math.log(floor / (1 - floor)) / classifier.slope
    first, second = np.divmod(np.flatnonzero(similarity >= least), len(similarity))
    first, second = first[first < second], second[first < second]
    k_u = 1 / (1 + np.exp(classifier.slope * (classifier.midpoint - similarity[first, second])))
    f, g = features.points[first], features.points[second]
    k_s = np.exp(-SCALE_SHARPNESS * np.log(f[:, SCALE] / g[:, SCALE]) ** 2)
    alignment = np.exp(ANGLE_SHARPNESS * np.cos(f[:, ANGLE] - g[:, ANGLE]))
    k_theta = (alignment - math.exp(-ANGLE_SHARPNESS)) / (2 * math.sinh(ANGLE_SHARPNESS))
    return np.stack([first, second], axis=1).astype(np.int32), k_u * k_s * k_theta


def find_bursts(features: Features, classifier: BurstKernel, share: float | None) -> Ints:
    """Number each feature's burst from 0: the connected components of the strongest affinities.

    With a `share`, as many are joined as leave that many bursts a feature.
    """
    count = len(features.points)
    if share == 1:
        return np.arange(count, dtype=np.int32)
    pairs, strengths = affinities(features, classifier, SAME_BURST if share is None else 1e-5)
    order = np.argsort(-strengths, kind="stable")
    if share is None:
        order = order[strengths[order] >= SAME_BURST]
    return _components(pairs[order], count, math.ceil((share or 0) * count))


def aggregate(descriptors: Floats, bursts: Ints) -> Floats:
    """Each burst's meta-descriptor: its members' average, of unit length."""
    order = np.argsort(bursts, kind="stable")
    sums = np.add.reduceat(descriptors[order], np.flatnonzero(np.diff(bursts[order], prepend=-1)))
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True), np.float32)


@inner
def _root(parents: Ints, member: int) -> int:
    while parents[member] != member:
        parents[member] = parents[parents[member]]
        member = parents[member]
    return member


@kernel
def _components(edges: Ints, count: int, fewest: int) -> Ints:
    """Union-find that can stop at `fewest` components, which SciPy's cannot."""
    parents, labels = np.empty(count, np.int32), np.empty(count, np.int32)
    for member in range(count):
        parents[member] = member
    left = count
    for edge in range(len(edges)):
        a, b = _root(parents, int(edges[edge, 0])), _root(parents, int(edges[edge, 1]))
        if a != b and left > fewest:
            parents[max(a, b)] = min(a, b)
            left -= 1
    found = 0
    for member in range(count):
        root = _root(parents, member)
        labels[member] = found if root == member else labels[root]
        found += root == member
    return labels
