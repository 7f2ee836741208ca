"""The paper's query: vote through the index, then verify the best places by their cliques."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ppv_ros.arrays import Array, Floats, Ints, Longs
from ppv_ros.features.features import SCALE
from ppv_ros.mapping.atlas import VIEWS_A_PASS, Atlas
from ppv_ros.recognition.matching import Crowd
from ppv_ros.recognition.query import Query
from ppv_ros.recognition.verification import Verified, verify
from ppv_ros.recognition.voting import Votes, keyframe_votes, place_votes, vote
from ppv_ros.stopwatch import Stopwatch
from ppv_ros.threads import allowance, in_parallel
from ppv_ros.words.triplets import QUERY_NEIGHBOURS, Pairs

EXPECTED = 8  # keyframes verified on the sequence filter's word alone
FEWEST_PAIRS = 400  # η is at least this, or a bare wall's few chance votes would win
CROWD_STALENESS = 1.15  # a growing map is sampled again once it is this much larger
SEQUEL, LEAD_UP = 5, 16  # keyframes from the limit on, and before it


def shortlist_length(keyframes: int) -> int:
    """Chance votes grow with the map, so more of it is verified: 32 of 200, and 112 of 10,000."""
    return int(32 * max(keyframes / 200, 1) ** 0.32)


class Sequel(NamedTuple):
    """The first keyframes that are too recent to search. They show what never left the view."""

    since: int  # the keyframe from which the way to them counts
    verified: Verified


class Candidates(NamedTuple):
    keyframes: Longs
    places: Ints
    verified: Verified
    trust: Floats  # in each of the query's features
    scales: Floats  # of those features
    searched: int  # how many keyframes they were chosen from
    postings_read: int
    sequel: Sequel | None


class Searcher:
    def __init__(self, atlas: Atlas) -> None:
        self.atlas = atlas
        self._crowd: Crowd | None = None

    def search(
        self, query: Query, limit: int, expected: Sequence[int], stopwatch: Stopwatch
    ) -> Candidates:
        """Search the keyframes below `limit`. The first `expected` ones need no votes."""
        trust = self.trust(query, limit)
        votes = self.vote(query, trust, limit)
        # Where places were learnt from several visits, as many of them still get their turn.
        visits = min(max(len(self.atlas) / len(self.atlas.graph.views) / VIEWS_A_PASS, 1), 2)
        expected = expected[: int(visits * EXPECTED)]
        keyframes = self.shortlist(votes, limit, int(visits * shortlist_length(limit)), expected)
        stopwatch.lap("votes")
        verified = self.verify(query, trust, keyframes)
        sequel = self._sequel(query, trust, limit, int(keyframes.max(initial=-1)))
        stopwatch.lap("cliques")
        places, scales = self.atlas.keyframes["place"][keyframes], query.features.points[:, SCALE]
        read = votes.postings_read
        return Candidates(keyframes, places, verified, trust, scales, limit, read, sequel)

    def trust(self, query: Query, limit: int) -> Floats:
        crowd = self._crowd
        if crowd is None or not crowd.keyframes <= limit <= CROWD_STALENESS * crowd.keyframes:
            mapped = self.atlas.all_observations().rows(slice(self.atlas.rows_of(limit - 1).stop))
            crowd = self._crowd = Crowd(mapped, limit)
        return crowd.trust(query.words, query.probe.lists)

    def vote(self, query: Query, trust: Floats, limit: int) -> Votes:
        pairs = Pairs.of(query.features.points, QUERY_NEIGHBOURS, self.atlas.model)
        segments = self.atlas.index.segments(limit)
        shares = zip(*(np.array_split(column, allowance.cores) for column in pairs), strict=True)
        parts = in_parallel(
            lambda share: vote(
                Pairs(*share), query.words, trust, segments, limit, self.atlas.model
            ),
            shares,
        )
        origins, weights, read = zip(*parts, strict=True)
        return (
            parts[0]
            if len(parts) == 1
            else Votes(np.concatenate(origins), np.concatenate(weights), sum(read))
        )

    def place_scores(self, votes: Votes, keyframes: Array) -> Floats:
        """f(s) of the paper's equation 2, for the place of each keyframe."""
        table = self.atlas.keyframes
        wanted, places = np.zeros(self.atlas.next_place, np.bool_), table["place"][keyframes]
        wanted[places] = True
        sums = place_votes(votes.origins, votes.weights, table["place"], wanted)[places]
        views = np.bincount(places)[places]
        eta = np.bincount(places, table["pairs"][keyframes])[places] / views
        return np.asarray(sums / np.maximum(eta, FEWEST_PAIRS), np.float32)

    def shortlist(
        self, votes: Votes, limit: int, length: int, expected: Sequence[int] = ()
    ) -> Longs:
        """The best-voted views of the best-scored places, place by place, best first."""
        own = keyframe_votes(votes.origins, votes.weights, limit)
        voted = _greatest(own, 4 * length)
        keyframes = np.union1d(voted[own[voted] > 0], np.array(expected, np.int64))
        scores = self.place_scores(votes, keyframes)
        priority = own[keyframes] * scores
        priority[np.searchsorted(keyframes, expected)] = np.inf
        chosen = _greatest(priority, length + len(expected) // 2)
        places = self.atlas.keyframes["place"][keyframes[chosen]]
        return keyframes[chosen[np.lexsort((chosen, places, -scores[chosen]))]]

    def verify(self, query: Query, trust: Floats, keyframes: Longs) -> Verified:
        atlas = self.atlas
        spans, places = (atlas.keyframes[name][keyframes] for name in ("observations", "place"))
        probe = query.probe._replace(trust=trust)
        verified = verify(
            probe, atlas.all_observations(), atlas.observations["landmarks"], spans, places
        )
        query.dismiss_fixtures(verified, lambda view: atlas.view(keyframes[view]))
        return verified

    def _sequel(self, query: Query, trust: Floats, limit: int, latest: int) -> Sequel | None:
        """Where a keyframe up to `latest` is on the way to it, in the same recording."""
        if limit >= len(self.atlas):
            return None
        recordings = self.atlas.keyframes["recording"]
        since = bisect_left(recordings, recordings[limit], max(limit - LEAD_UP, 0), limit)
        if latest < since:
            return None
        keyframes = np.arange(limit, min(limit + SEQUEL, len(self.atlas)))
        return Sequel(since, self.verify(query, trust, keyframes))


def _greatest(values: Array, count: int) -> Longs:
    if len(values) <= count:
        return np.arange(len(values))
    return np.argpartition(values, -count)[-count:]
