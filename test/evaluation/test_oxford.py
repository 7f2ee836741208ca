import numpy as np
import pytest

from ppv_ros import Frame, InputError
from ppv_ros.evaluation.oxford import Query, average_precision, read_queries, score_queries

QUERY = Query("tower_1", "a", (10.2, 20.0, 59.8, 60.0), frozenset("ab"), frozenset("j"))


@pytest.mark.parametrize(
    ("ranking", "expected"),
    [("abx", 1), ("jajb", 1), ("axb", (1 + (1 / 2 + 2 / 3) / 2) / 2), ("xa", 1 / 8), ("x", 0)],
)
def test_average_precision_by_trapezoids_without_junk(ranking, expected):
    assert average_precision(ranking, QUERY) == pytest.approx(expected)


def test_only_the_box_is_searched_for():
    frames = [Frame(0, 0, np.zeros((100, 100), np.uint8), label="a")]
    scores = score_queries([QUERY], frames, lambda crop: "aab" if crop.shape == (40, 50) else "")
    assert scores == {"tower_1": 1}
    with pytest.raises(InputError, match="no image a for query tower_1"):
        score_queries([QUERY], [], list)


def test_the_official_lists(data):
    queries = read_queries(data / "oxford_buildings" / "groundtruth")
    assert len(queries) == 55
    assert (queries[0].image, queries[0].box) == ("all_souls_000013", (136.5, 34.1, 648.5, 955.7))
    assert len(queries[0].relevant) == 78
