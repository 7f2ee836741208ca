"""Every method, with and without bursts, on accuracy, time and bytes.

    python benchmarks/methods.py

Frames are answered singly, and the methods take turns on each one, so that all are timed under the
same load. Times are CPU time on one thread.
"""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, get_args
from unittest.mock import patch

from common import DATA, print_table

from ppv_ros import Config, Frame, Localiser, Map, MapBuilder
from ppv_ros.config import MethodName
from ppv_ros.evaluation import metrics
from ppv_ros.evaluation.replay import Answer, Shot
from ppv_ros.evaluation.truth import IndexTruth
from ppv_ros.mapping.survey import survey
from ppv_ros.retrieval.similarity import InvertedFile
from ppv_ros.sources import open_source
from ppv_ros.threads import limit_threads

WITH_BURSTS = 0.85  # of the descriptors, about what the poster keeps
BEFORE_SEARCH = ("features", "words")  # the paper's times leave these out
STRANGERS = ("corridor/query", "lip6_outdoor/images", "rtabmap_samples/images", "kitti04/images")


class Entrant(NamedTuple):
    method: str
    features: str
    burst_share: float


class Case(NamedTuple):
    mapped: Sequence[Frame]
    played: Sequence[Frame]
    tolerance: int = 3


ENTRANTS = [
    *(Entrant(m, "fast", share) for m in get_args(MethodName) for share in (1, WITH_BURSTS)),
    Entrant("ppv", "sift", 1),
    Entrant("bow-ransac", "sift", 1),
]


def cases() -> dict[str, Case]:
    def frames(name: str) -> list[Frame]:
        return list(open_source(DATA / name))

    left, right, night = (
        frames(f"gardens_point/{name}") for name in ("day_left", "day_right", "night_right")
    )
    # Numbered far past the map's end, so that every guess is wrong.
    strangers = [
        Frame(1_000_000, 0, frame.image)
        for name in STRANGERS
        for frame in frames(name)
        if frame.index % 8 == 0
    ]
    return {
        "day": Case(left, right),
        "night": Case(right, night),
        "corridor": Case(frames("corridor/ref"), frames("corridor/query"), tolerance=2),
        "half": Case(right[:100], left),
        "strangers": Case(left, strangers),
    }


def maps_of(frames: Sequence[Frame]) -> dict[Entrant, Map]:
    surveys = {name: survey(frames, Config(features=name)) for name in ("fast", "sift")}
    maps = {}
    for entrant in ENTRANTS:
        builder = MapBuilder(Config(**entrant._asdict()))
        builder.add_survey(surveys[entrant.features])
        maps[entrant] = builder.build()
    return maps


def play(case: Case, maps: dict[Entrant, Map]) -> dict[Entrant, list[metrics.Outcome]]:
    localisers = {entrant: Localiser(maps[entrant], Config(single_frame=True)) for entrant in maps}
    for localiser in localisers.values():
        localiser.warm_up()
    answers = defaultdict(list)
    for frame in case.played:
        for entrant, localiser in localisers.items():
            start = time.thread_time()
            match = localiser.locate_frame(frame)
            answers[entrant].append(Answer(Shot(frame.index), 0, match, time.thread_time() - start))
    truth = IndexTruth(range(len(case.mapped)), case.tolerance, wrong_beyond=10)
    return {
        entrant: metrics.judged(
            answers[entrant], [Shot(map_.keyframe(k).frame) for k in range(len(map_))], truth
        )
        for entrant, map_ in maps.items()
    }


def index_bytes(map_: Map) -> int:
    """What is searched, without the features that are kept to verify with."""
    atlas = map_.atlas
    if atlas.method == "ppv":
        return sum(array.nbytes for array in atlas.index.whole(atlas.keyframes["place"])[1:])
    return sum(atlas.method_tables[name].nbytes for name in InvertedFile._fields)


def measures(outcomes: dict[str, list[metrics.Outcome]], day_map: Map) -> dict[str, float]:
    scores = {name: metrics.accuracy(outcomes[name]) for name in ("day", "night", "corridor")}
    pooled = metrics.accuracy([outcome for each in outcomes.values() for outcome in each])
    times = metrics.timing([outcome.answer for outcome in outcomes["day"] + outcomes["night"]])
    whole = times.pop("total")["mean"]
    return {
        **{f"R@1 {name}": score["recall_at_1"] for name, score in scores.items()},
        **{f"Recall {name}": scores[name]["recall"] for name in ("day", "night")},
        "Wrong": pooled["recognised"]["wrong"],
        "ECE": pooled["expected_calibration_error"],
        "Search ms": sum(t["mean"] for stage, t in times.items() if stage not in BEFORE_SEARCH),
        "Frame ms": whole,
        "Index kB": index_bytes(day_map) / len(day_map) / 1000,
        "File kB": day_map.info()["bytes"] / len(day_map) / 1000,
    }


def report(rows: dict[Entrant, dict[str, float]]) -> None:
    def cell(name: str, value: float) -> str:
        return f"{value:.{0 if name == 'Wrong' else 1 if name.endswith(('ms', 'kB')) else 2}f}"

    print_table(
        ["Method", "Features", "Bursts", *rows[ENTRANTS[0]]],
        (
            [method, features, "no" if share == 1 else "yes", *map(cell, row, row.values())]
            for (method, features, share), row in rows.items()
        ),
    )
    baseline = rows[Entrant("bow-ransac", "sift", 1)]["Search ms"]
    for features in ("fast", "sift"):
        ratio = baseline / rows[Entrant("ppv", features, 1)]["Search ms"]
        print(f"PPV on {features} searches {ratio:.1f} times as fast as SIFT + BoW + RANSAC.")


def main() -> None:
    every = cases()
    limit_threads(1)
    day_maps, played = maps_of(every["day"].mapped), {}
    with patch("ppv_ros.stopwatch.perf_counter", time.thread_time):
        for name, case in every.items():
            maps = day_maps if case.mapped is every["day"].mapped else maps_of(case.mapped)
            played[name] = play(case, maps)
    report({e: measures({name: played[name][e] for name in played}, day_maps[e]) for e in ENTRANTS})


if __name__ == "__main__":
    main()
