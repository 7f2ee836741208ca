"""Mean average precision by the protocol of the Oxford and Paris Buildings data sets."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ppv_ros.errors import InputError
from ppv_ros.frame import Frame, Image
from ppv_ros.sources.tables import read_rows, to_number

if TYPE_CHECKING:
    from ppv_ros.recognition.localiser import Localiser


class Query(NamedTuple):
    name: str
    image: str  # its file's name, without the extension
    box: tuple[float, ...]  # left, top, right, bottom
    relevant: frozenset[str]  # the good and the ok lists
    junk: frozenset[str]


def read_queries(folder: Path) -> list[Query]:
    """Each NAME_query.txt, with its NAME_good.txt, NAME_ok.txt and NAME_junk.txt."""
    queries = [_read_query(path) for path in sorted(folder.glob("[!.]*_query.txt"))]
    if not queries:
        raise InputError(f"{folder} holds no NAME_query.txt, as Oxford's and Paris's lists do")
    return queries


def average_precision(ranking: Iterable[str], query: Query) -> float:
    """The area under the precision-recall curve by trapezoids, with junk left out of the list."""
    area, found, before = 0.0, 0, 1.0
    for rank, name in enumerate((name for name in ranking if name not in query.junk), 1):
        if name in query.relevant:
            found += 1
            area += (before + found / rank) / 2
        before = found / rank
    return area / len(query.relevant)


def score_queries(
    queries: Sequence[Query], frames: Iterable[Frame], rank: Callable[[Image], Iterable[str]]
) -> dict[str, float]:
    """The average precision of each query, whose image is the frame with that label."""
    scores = {}
    for frame in frames:
        for query in queries:
            if query.image == frame.label and frame.image is not None:
                ranking = dict.fromkeys(rank(_cropped(frame.image, query)))
                scores[query.name] = average_precision(ranking, query)
    if absent := [query for query in queries if query.name not in scores]:
        raise InputError(f"the source has no image {absent[0].image} for query {absent[0].name}")
    return {query.name: scores[query.name] for query in queries}


def _cropped(image: Image, query: Query) -> Image:
    left, top, right, bottom = (max(round(edge), 0) for edge in query.box)
    crop = image[top:bottom, left:right]
    if not crop.size:
        raise InputError(f"the box of query {query.name} lies outside {query.image}")
    return crop.copy()


def _read_query(path: Path) -> Query:
    name = path.name.removesuffix("_query.txt")

    def listed(kind: str) -> frozenset[str]:
        rows = read_rows(path.with_name(f"{name}_{kind}.txt"))
        return frozenset(cell for row in rows for cell in row.cells)

    cells = [cell for row in read_rows(path) for cell in row.cells]
    numbers = (to_number(cell) for cell in cells[1:])
    box = tuple(float(edge) for edge in numbers if edge is not None and abs(float(edge)) < 1e9)
    if len(cells) != 5 or len(box) != 4:
        raise InputError(f"{path}: expected an image's name, then left, top, right and bottom")
    relevant = listed("good") | listed("ok")
    if not relevant:
        raise InputError(f"{path}: its good and ok lists are both empty")
    # Oxford's query files alone put this before the name.
    return Query(name, cells[0].removeprefix("oxc1_"), box, relevant, listed("junk"))


def retrieval_figures(
    localiser: Localiser, queries: Sequence[Query], frames: Iterable[Frame]
) -> dict[str, Any]:
    """The protocol's figures, ready for JSON, for a map with one place an image."""
    map_ = localiser.map
    names = [map_.places[map_.keyframe(number).place_id].label for number in range(len(map_))]
    relevant = {name for query in queries for name in query.relevant}
    if relevant.isdisjoint(names):
        raise InputError(
            "no listed image is a place of the map: "
            "build it with --places images, from a folder with no subfolders"
        )

    def rank(crop: Image) -> list[str]:
        localiser.reset()
        return [names[number] for number in localiser.locate(crop).candidates]

    scores = score_queries(queries, frames, rank)
    return {
        "task": "retrieval",
        "mean_average_precision": sum(scores.values()) / len(scores),
        "average_precisions": scores,
        "unmapped_images": len(relevant.difference(names)),
        "config": localiser.config.model_dump(mode="json"),
        "map": map_.info(),
    }
