import numpy as np
import pytest

from ppv_ros import Config, InputError, Localiser, Map, MapBuilder, State
from ppv_ros.demo.route import Route, View
from ppv_ros.mapping.survey import survey
from ppv_ros.retrieval.encodings import ENCODINGS
from ppv_ros.retrieval.grounds import guesses
from ppv_ros.sources import open_source

SMALL = View(size=(400, 300))
LATER = View(offset=0.3, dusk=True, size=(320, 240))
each_method = pytest.mark.parametrize("method", ENCODINGS)


@pytest.fixture(scope="module")
def street():
    return survey(Route().frames(np.arange(0, 180, 2.5), SMALL), Config())


def built(surveyed, **settings):
    builder = MapBuilder(Config(**settings))
    builder.add_survey(surveyed)
    return builder.build()


@each_method
def test_a_saved_map_recognises_its_own_street_and_no_other(method, street, tmp_path):
    built(street, method=method).save(tmp_path / "street.ppv")
    localiser = Localiser(Map.load(tmp_path / "street.ppv"))
    positions = np.arange(3, 175, 17)
    matches = [localiser.locate_frame(frame) for frame in Route().frames(positions, LATER)]
    assert np.abs([2.5 * match.match_frame for match in matches] - positions).max() <= 5
    assert sum(match.state is State.RECOGNISED for match in matches) >= 4
    for frame in Route(seed=1).frames(positions, SMALL):
        assert localiser.locate_frame(frame).state is not State.RECOGNISED


@each_method
def test_a_map_of_one_image(method):
    image, builder = Route().render(30, SMALL), MapBuilder(Config(method=method))
    builder.add(image)
    localiser = Localiser(builder.build())
    match = localiser.locate(image)
    assert match.state is State.RECOGNISED
    assert np.median(np.abs(match.pixels - match.match_pixels)) < 1
    assert localiser.locate(Route().render(130, SMALL)).state is State.UNKNOWN
    assert localiser.locate(np.zeros_like(image)).reason == "too_few_features"


def test_merging_bursts_shrinks_the_index(street):
    whole, merged = (built(street, method="smk", burst_share=share) for share in (1, 0.6))
    entries = [len(each.atlas.method_tables["images"]) for each in (whole, merged)]
    assert entries[1] / entries[0] == pytest.approx(0.6, abs=0.02)


def test_confidence_needs_wide_support_and_no_equal_rival():
    wide = np.array([(20 * x, 20 * y) for x in range(10) for y in range(6)], np.float32)

    def confidence(*inliers):
        return guesses(range(6), [*inliers, *[wide[:0]] * (6 - len(inliers))])[0].confidence

    assert confidence(wide) > 0.99
    assert confidence(wide / 5) < 0.5
    assert confidence(wide, wide) == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("method", ["bow-ransac", "asmk"])
def test_unsound_tables_are_refused_before_any_answer(method, street):
    sound = built(street, method=method).atlas
    tables = sound.method_tables
    damaged = [{name: table[:-1]} for name, table in tables.items()]
    damaged += [{name: table.astype(float)} for name, table in tables.items()]
    damaged += [
        {"images": tables["images"] + 1},
        {"words": tables["words"] + 1024},
        {"starts": np.r_[0, tables["starts"][-2:0:-1], tables["starts"][-1]]},
        {"norms": tables["norms"] * np.nan},
    ]
    for change in damaged:
        with pytest.raises(InputError, match="damaged"):
            Localiser(Map(sound.searched_by(method, tables | change)))


@pytest.fixture(scope="module")
def gardens(data):
    left, right = (open_source(data / "gardens_point" / name) for name in ("day_left", "day_right"))
    return survey(left, Config()), list(right)[::3]


@pytest.mark.parametrize(
    ("method", "least"), [("bow-ransac", 0.85), ("vlad", 0.8), ("smk", 0.88), ("asmk", 0.88)]
)
def test_recall_across_a_real_path(gardens, method, least):
    left, right = gardens
    localiser = Localiser(built(left, method=method))
    matches = [localiser.locate_frame(frame) for frame in right]
    off = np.abs([m.match_frame - frame.index for m, frame in zip(matches, right, strict=True)])
    assert np.mean(off <= 3) >= least
    recognised = off[[match.state is State.RECOGNISED for match in matches]]
    assert len(recognised) > 0.1 * len(right)
    assert recognised.max() <= 10
