"""Photos -> a model."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.random import Generator

from ppv_ros.arrays import Floats
from ppv_ros.features.bursts import BurstKernel
from ppv_ros.features.front_ends import FRONT_ENDS
from ppv_ros.frame import Image
from ppv_ros.words.clustering import kmeans
from ppv_ros.words.geometry import GeometricDictionary
from ppv_ros.words.model import Model
from ppv_ros.words.training.projection import learn_projection, rotation
from ppv_ros.words.training.sightings import collect
from ppv_ros.words.vocabulary import BRANCHES, DIMENSIONS, LEAVES, SIGNATURE_BITS, Vocabulary

CLUSTERED = 200_000  # descriptors


def train(photos: Iterable[Image], features: str, steps: int = 3000) -> Model:
    random, front_end = np.random.default_rng(0), FRONT_ENDS[features]
    sightings = collect(photos, front_end, random)
    projection, offset = learn_projection(*sightings.descriptors, steps, random)
    nothing = np.empty(0, np.float32)
    embed = Vocabulary(projection, offset, nothing, nothing, nothing).embed
    seen, again = map(embed, sightings.descriptors)
    sample = random.permutation(np.vstack([seen, again]))[:CLUSTERED]
    vocabulary = Vocabulary(projection, offset, _planes(random), *_tree(sample))

    # A burst's members look as alike as two sights of one point; a photo's other features do not.
    shuffled = np.lexsort((random.random(len(seen)), sightings.photos))
    others = (seen * seen[shuffled]).sum(axis=1)[shuffled != np.arange(len(seen))]
    bursts = BurstKernel.fit((seen * again).sum(axis=1), others, front_end.burst_prior)
    geometry = GeometricDictionary.fit(front_end.divisions, *sightings.geometries)
    return Model(features, vocabulary, geometry, _word_reach(vocabulary, seen, again), bursts)


def _planes(random: Generator) -> Floats:
    turns = [rotation(DIMENSIONS, random) for _ in range(SIGNATURE_BITS // DIMENSIONS)]
    return np.hstack(turns).astype(np.float32)


def _tree(sample: Floats) -> tuple[Floats, Floats]:
    branches, branch_of = kmeans(sample, BRANCHES)
    leaves = [kmeans(sample[branch_of == branch], LEAVES)[0] for branch in range(BRANCHES)]
    return branches, np.vstack(leaves)


def _word_reach(vocabulary: Vocabulary, seen: Floats, again: Floats) -> float:
    """The paper's 99% rule: how much further than its own word a point's earlier word may lie."""
    earlier, own = (vocabulary.centres[vocabulary.encode(e).words[:, 0]] for e in (seen, again))
    excess = ((again - earlier) ** 2).sum(axis=1) - ((again - own) ** 2).sum(axis=1)
    return float(np.quantile(excess, 0.99))
