"""What each part of the method gives, as in the paper's Table 1, and accuracy against budget.

    python benchmarks/ablation.py [--plot OUT.png]

Frames are answered singly, by the search alone. Times leave out features and words.
"""

import argparse
from contextlib import nullcontext
from dataclasses import replace
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from common import DATA, cpu_time, images, mapped, plot, print_table, recall, walk

from ppv_ros import Config, Localiser, MapBuilder
from ppv_ros.features.picture import Picture
from ppv_ros.mapping.edit import shrunk
from ppv_ros.recognition.query import Query
from ppv_ros.recognition.recogniser import Recogniser
from ppv_ros.recognition.voting import keyframe_votes
from ppv_ros.sources import open_source
from ppv_ros.stopwatch import Stopwatch
from ppv_ros.threads import limit_threads


class Parts(NamedTuple):
    smoothing: bool = True
    cliques: bool = True
    tracks: bool = True
    burst_share: float | None = None


ROWS = {
    "plain votes": Parts(False, False, False, 1),
    "+ smoothing": Parts(True, False, False, 1),
    "+ cliques": Parts(False, True, False, 1),
    "+ both": Parts(True, True, False, 1),
    "+ tracks": Parts(burst_share=1),
    "+ bursts (the default)": Parts(),
    "bursts down to 85%": Parts(burst_share=0.85),
}
ROUTES = {
    "left→right": ("gardens_point/day_left", "gardens_point/day_right", 3),
    "day→night": ("gardens_point/day_right", "gardens_point/night_right", 3),
    "left→night": ("gardens_point/day_left", "gardens_point/night_right", 3),
    "corridor": ("corridor/ref", "corridor/query", 2),
}


def tracking(parts):
    """With no view to match to, every observation is a landmark of its own."""
    return nullcontext() if parts.tracks else patch("ppv_ros.mapping.tracks.FEWEST_INLIERS", np.inf)


def best_keyframes(place_map, frames, parts):
    """Each frame's best guess, and the mean time of its search."""
    atlas = place_map.atlas.copy()
    if not parts.smoothing:
        exact = replace(atlas.model.geometry, reach=np.zeros(4, np.float32))
        atlas.model = replace(atlas.model, geometry=exact, word_reach=1e-6)
    model, recogniser = atlas.model, Recogniser(atlas)
    atlas.index.whole(atlas.keyframes["place"])

    def search(query):
        if parts.cliques:
            recogniser.forget()
            return (*recogniser.recognise_query(query, len(atlas), Stopwatch()).ranking, 0)[0]
        searcher = recogniser.searcher
        votes = searcher.vote(query, searcher.trust(query, len(atlas)), len(atlas))
        scores = searcher.place_scores(votes, np.arange(len(atlas)))
        return np.lexsort((keyframe_votes(votes.origins, votes.weights, len(atlas)), scores))[-1]

    pictures = (Picture(frame, model.front_end.pixels).grey for frame in frames)
    features = (model.front_end.detect(grey, atlas.usable)(0.0, 1.0) for grey in pictures)
    queries = [Query(model.embed(found), model) for found in features]
    search(queries[0])
    seconds, guesses = zip(*(cpu_time(search, query) for query in queries), strict=True)
    return [place_map.keyframe(guess) for guess in guesses], np.mean(seconds)


def buildings(parts, features):
    """Each crop against places learnt from the others: five maps, with one of each left out."""
    crops = [
        (f.label.rsplit("_", 2)[:2], f.image)
        for f in open_source(DATA / "oxford_buildings" / "queries")
    ]
    right = 0
    for held_out in "12345":
        builder = MapBuilder(
            Config(places="folders", features=features, burst_share=parts.burst_share)
        )
        for (building, number), image in crops:
            if number != held_out:
                builder.add(image, label=building)
        place_map = builder.build()
        asked = [(building, image) for (building, number), image in crops if number == held_out]
        guesses, _ = best_keyframes(place_map, [image for _, image in asked], parts)
        right += sum(
            place_map.places[g.place_id].label == b
            for g, (b, _) in zip(guesses, asked, strict=True)
        )
    return right / len(crops)


def ablation():
    rows, maps = [], {}
    for name, parts in ROWS.items():
        recalls, times = [], []
        with tracking(parts):
            for source, queried, tolerance in ROUTES.values():
                key = source, parts.tracks, parts.burst_share
                maps[key] = maps.get(key) or mapped(images(source), burst_share=parts.burst_share)
                guesses, seconds = best_keyframes(maps[key], images(queried), parts)
                recalls.append(
                    np.mean([abs(g.frame - n) <= tolerance for n, g in enumerate(guesses)])
                )
                times.append(seconds)
            recalls += [buildings(parts, features) for features in ("fast", "sift")]
        info = maps["gardens_point/day_right", parts.tracks, parts.burst_share].info()
        rows.append(
            (name, *recalls, 1e3 * np.mean(times), info["bytes"] // 1000, info["burst_share"])
        )
    print_table(("", *ROUTES, "buildings", "with SIFT", "ms", "map, kB", "descriptors kept"), rows)


def single_frames(place_map, frames):
    return list(map(Localiser(place_map, Config(single_frame=True)).locate, frames))


def budgets(path):
    shares, full = (1, 0.8, 0.6, 0.5, 0.4, 0.3, 0.2), mapped(walk("day_right"))
    maps = [full, *(shrunk(full, int(share * full.info()["bytes"])) for share in shares[1:])]
    curves = {
        n: [recall(single_frames(m, walk(n))) for m in maps] for n in ("day_left", "night_right")
    }
    sizes = [place_map.info()["bytes"] / len(full) / 1e3 for place_map in maps]
    print_table(
        ("share", "kB a keyframe", *curves), zip(shares, sizes, *curves.values(), strict=True)
    )
    if path:
        plot(path, sizes, curves, xlabel="budget, kB a keyframe", ylabel="single-frame R@1")


def recordings():
    rows = []
    for names in (["day_right"], ["night_right"], ["day_right", "night_right"]):
        place_map = mapped(*map(walk, names))
        figures = []
        for config in (Config(), Config(single_frame=True)):
            matches = list(map(Localiser(place_map, config).locate, walk("day_left")))
            right = np.array([abs(m.match_frame - n) <= 3 for n, m in enumerate(matches)])
            figures += [right.mean(), (right & [m.place_id is not None for m in matches]).mean()]
        size = place_map.info()["bytes"] // 1000
        rows.append((" + ".join(names), *figures, len(place_map.places), size))
    print_table(("map", "R@1", "recognised", "single R@1", "recognised", "places", "kB"), rows)


def turned():
    place_map = mapped(walk("day_left"), features="sift")
    turns = [[np.rot90(image, quarters) for image in walk("day_right")] for quarters in range(3)]
    print_table(
        ("SIFT, upright", "90°", "180°"), [[recall(single_frames(place_map, t)) for t in turns]]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot")
    path = parser.parse_args().plot
    limit_threads(1)
    ablation()
    budgets(path)
    recordings()
    turned()
