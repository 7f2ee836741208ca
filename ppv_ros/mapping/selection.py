"""Triplet selection: keep the triplets that say most about the place, within a budget."""

from __future__ import annotations

from bisect import bisect_right

import numpy as np

from ppv_ros.arrays import Array
from ppv_ros.errors import InputError
from ppv_ros.features.features import SCALE
from ppv_ros.mapping.atlas import Atlas
from ppv_ros.mapping.mapfile import most_bytes
from ppv_ros.recognition.index import Index, Segment, segment_bytes
from ppv_ros.words.geometry import neighbour_pairs
from ppv_ros.words.observations import unpack
from ppv_ros.words.triplets import (
    STORED_NEIGHBOURS,
    TAG_BITS,
    TAG_SHIFT,
    counts_of,
    keyframes_of,
    pair_tags,
)
from ppv_ros.words.vocabulary import BRANCHES

FEWEST_TRIPLETS = 30  # a keyframe's, or its place could not be found at all
# The chance that a landmark is seen on another visit, by the grade of its feature's rank.
SEEN_AGAIN = np.array([0.4, 0.3, 0.22, 0.16])
COARSE_ADVANTAGE = 0.25  # an exponent of the scale: large features outlast a change of light
TRACK_ADVANTAGE = 0.5  # an exponent of the number of views that saw the landmark


def information(triplets: Array, present: Array, places: int) -> Array:
    """Each posting's share of H(S) - H(S|T), given its triplet and p(T=1|s) for its place.

    The least conditional entropy, in the paper's equation 6, is the most information.
    """
    _, triplet, sharers = np.unique(triplets, return_inverse=True, return_counts=True)
    anywhere = np.minimum(np.bincount(triplet, present) / places, 1 - 1e-9)[triplet]
    absent = np.maximum(1 - present, 1e-12)
    own = present * np.log(present / anywhere) + absent * np.log(absent / (1 - anywhere))
    elsewhere = -np.log1p(-anywhere) * np.maximum(places - sharers[triplet], 0) / sharers[triplet]
    return np.asarray((own + elsewhere) / places)


def within_budget(atlas: Atlas, budget: int) -> Atlas:
    """A landmark that is left in no triplet goes too. Raises `InputError` if too few stay."""
    full = most_bytes(atlas)
    if full <= budget:
        return atlas
    if atlas.method != "ppv":
        raise _refusal(budget, full)
    segment = atlas.index.whole(atlas.keyframes["place"])
    keys, postings = segment.keys(), segment.postings
    origins, rows, stability = _landmark_pairs(atlas)
    pair_of = np.searchsorted(origins, postings >> np.uint64(TAG_SHIFT)).clip(0, len(origins) - 1)
    present = np.minimum(stability[pair_of] * counts_of(postings), 0.95)
    # A query's alternatives blur the finer geometry, so triplets that differ only there are one.
    coarse_keys = keys // (
        len(atlas.model.geometry.alternatives) // atlas.model.geometry.divisions[0]
    )
    places = max(len(atlas.graph.views), 2)
    ranks, fewest = _ranks(information(coarse_keys, present, places), keyframes_of(postings))
    needed_from = np.full(len(atlas.observations), len(postings))
    for end in rows[pair_of].T:
        np.minimum.at(needed_from, end, ranks)
    needs, row_bytes = np.sort(needed_from), atlas.observations.row_bytes()
    fixed = full - segment_bytes(len(postings), atlas.index.key_count) - row_bytes * len(needs)

    def size(kept: int) -> int:
        return (
            fixed
            + segment_bytes(kept, atlas.index.key_count)
            + row_bytes * int(np.searchsorted(needs, kept))
        )

    if size(fewest) > budget:
        raise _refusal(budget, size(fewest))
    kept = bisect_right(range(len(postings) + 1), budget, lo=fewest, key=size) - 1
    smaller = atlas.with_observations(needed_from < kept)
    chosen = Segment.of(keys[ranks < kept], postings[ranks < kept], atlas.index.key_count)
    smaller.index = Index(atlas.index.key_count, chosen)
    return smaller


def _refusal(budget: int, smallest: int) -> InputError:
    return InputError(
        f"a budget of {budget} bytes cannot be met: the smallest that can is {smallest}"
    )


def _landmark_pairs(atlas: Atlas) -> tuple[Array, Array, Array]:
    """Every keyframe's pairs: their postings' origins, in order; their rows; p(seen again)."""
    origins, rows, stability = [], [], []
    for views in atlas.graph.views.values():
        track_lengths = np.bincount(np.concatenate([atlas.landmarks(view) for view in views]))
        for view in views:
            seen, landmarks = atlas.view(view), atlas.landmarks(view)
            points = unpack(seen.spots)
            pairs = neighbour_pairs(
                points, STORED_NEIGHBOURS, atlas.model.front_end.pair_scale_ratio
            )
            chance = SEEN_AGAIN[seen.kinds // BRANCHES] * points[:, SCALE] ** COARSE_ADVANTAGE
            chance *= (
                track_lengths[landmarks] / track_lengths[landmarks].mean()
            ) ** TRACK_ADVANTAGE
            origins.append(view << TAG_BITS | pair_tags(landmarks[pairs]).astype(np.uint64))
            rows.append(pairs + atlas.rows_of(view).start)
            stability.append(chance[pairs].prod(axis=1))
    all_origins, all_stability = np.concatenate(origins), np.concatenate(stability)
    order = np.lexsort((-all_stability, all_origins))
    return all_origins[order], np.concatenate(rows)[order], all_stability[order]


def _ranks(worth: Array, keyframes: Array) -> tuple[Array, int]:
    """Rank by worth, after every keyframe's best few. Also counts those."""
    by_keyframe = np.lexsort((-worth, keyframes))
    in_order = keyframes[by_keyframe]
    essential = np.empty(len(worth), np.bool_)
    essential[by_keyframe] = (
        np.arange(len(worth)) - np.searchsorted(in_order, in_order) < FEWEST_TRIPLETS
    )
    ranks = np.empty(len(worth), np.int64)
    ranks[np.lexsort((-worth, ~essential))] = np.arange(len(worth))
    return ranks, int(essential.sum())
