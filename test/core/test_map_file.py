"""The map file: what is saved comes back, and nothing else gets past the loader."""

import json
import os
import tracemalloc
import zlib

import cv2
import numpy as np
import pytest
from core.scenes import answers, first_walk, map_of, recognised, return_walk, short_map
from numpy.testing import assert_array_equal
from safetensors.numpy import load_file, save, save_file

from ppv_ros import Config, InputError, Localiser, Map, MapBuilder
from ppv_ros.mapping import mapfile
from ppv_ros.mapping.edit import labelled
from ppv_ros.mapping.mapfile import FORMAT_VERSION
from ppv_ros.mapping.survey import survey

MOST_MEMORY = 100_000_000  # bytes, to open and use a map of under a megabyte


@pytest.fixture
def path(tmp_path):
    labelled(short_map(), {0: 'café "№ 1"\n'}).save(tmp_path / "street.ppv")
    return tmp_path / "street.ppv"


def rewrite(path, arrays, version=FORMAT_VERSION):
    """Write arrays as a map, with the checksum that docs/format.md describes."""
    arrays, total = {name: array for name, array in arrays.items() if name != "checksum"}, 0
    for name, array in sorted(arrays.items()):
        heading = f"{name} {array.dtype.name} {list(array.shape)}"
        total = zlib.crc32(heading.encode() + array.tobytes(), total)
    arrays["checksum"] = np.array([total], np.uint32)
    save_file(arrays, path, {"ppv_map": str(version)})


def refusal(path):
    with pytest.raises(InputError) as caught:
        Map.load(path)
    assert path.name in str(caught.value)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_a_map_comes_back_as_it_was(path):
    built, loaded = labelled(short_map(), {0: 'café "№ 1"\n'}), Map.load(path)
    assert (loaded.places, loaded.recordings) == (built.places, built.recordings)
    assert loaded.info() == {**built.info(), "bytes": path.stat().st_size}
    assert 0 <= built.info()["bytes"] - path.stat().st_size <= 2048
    for number in range(len(built)):
        assert loaded.keyframe(number) == built.keyframe(number)
        assert_array_equal(loaded.thumbnail(number), built.thumbnail(number))
    frames = return_walk(range(2, 18, 2))
    assert recognised(answers(loaded, frames))
    assert answers(loaded, frames) == answers(built, frames)
    loaded.save(path.with_name("again.ppv"))
    assert path.with_name("again.ppv").read_bytes() == path.read_bytes()


def test_the_same_frames_give_the_same_bytes_with_any_number_of_workers(tmp_path):
    builder = MapBuilder()
    builder.add_survey(survey(first_walk()[:18], Config(), name="walk 0", workers=3))
    builder.build().save(tmp_path / "a.ppv")
    short_map().save(tmp_path / "b.ppv")
    assert (tmp_path / "a.ppv").read_bytes() == (tmp_path / "b.ppv").read_bytes()


def test_a_map_can_be_kept_free_of_pictures():
    bare = map_of(first_walk()[:3], thumbnails=False)
    extended = map_of(first_walk()[40:43], extend=bare)
    assert len(extended) > len(bare)
    assert not len(extended.atlas.thumbnails)
    assert extended.thumbnail(len(extended) - 1) is None


def test_the_documented_checksum_is_the_real_one(path):
    before = path.read_bytes()
    rewrite(path, load_file(path))
    assert path.read_bytes() == before


def test_a_newer_format_asks_for_an_upgrade_whatever_it_holds(path):
    rewrite(path, {"novelty": np.zeros(3)}, FORMAT_VERSION + 1)
    assert f"newer ppv_ros (format {FORMAT_VERSION + 1}): upgrade" in refusal(path)


@pytest.mark.parametrize(
    "content",
    [b"", b"frame,stamp\n" * 9, b"\x89PNG\r\n\x1a\n" * 9, save({"weights": np.zeros(99)})],
    ids=["empty", "text", "picture", "other tensors"],
)
def test_a_foreign_file_is_not_loaded_and_not_overwritten(path, content):
    path.write_bytes(content)
    assert "is not a map" in refusal(path)
    if content:
        with pytest.raises(InputError, match="not a map"):
            short_map().save(path)
    assert path.read_bytes() == content


def test_what_is_no_file_is_refused_at_once(tmp_path):
    os.mkfifo(tmp_path / "pipe.ppv")
    assert "not a map" in refusal(tmp_path / "pipe.ppv")
    assert "not a map" in refusal(tmp_path)
    assert "No such file" in refusal(tmp_path / "absent.ppv")


def test_a_file_over_the_limit_is_neither_read_nor_written(path, monkeypatch):
    monkeypatch.setattr(mapfile, "MAX_MAP_BYTES", 1000)
    assert "over the limit" in refusal(path)
    with pytest.raises(InputError, match="set a budget"):
        short_map().save(path)


def test_a_file_of_the_wrong_length_is_refused(path):
    whole = path.read_bytes()
    for content in (whole[:40], whole[:2000], whole[: len(whole) // 2], whole[:-1], whole + b"\0"):
        path.write_bytes(content)
        assert "cut short or damaged" in refusal(path)


def test_any_flipped_bit_is_noticed(path):
    whole, random = path.read_bytes(), np.random.default_rng(0)
    header = 8 + int.from_bytes(whole[:8], "little")
    for at in [*range(42), *random.integers(header, size=200), *range(header, len(whole), 9973)]:
        altered = bytearray(whole)
        altered[at] ^= 1 << int(random.integers(8))
        path.write_bytes(altered)
        refusal(path)


def test_a_loaded_map_outlives_its_file(path):
    loaded, frames = Map.load(path), return_walk([4, 6, 8])
    with path.open("r+b") as file:
        file.write(bytes(path.stat().st_size))
        file.truncate(0)
    map_of(first_walk()[50:53]).save(path)
    assert answers(loaded, frames) == answers(labelled(short_map(), loaded.atlas.labels), frames)


def test_a_failed_save_leaves_the_old_map_and_nothing_else(path, monkeypatch):
    def fill_the_disk(_arrays, draft, _metadata):
        draft.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(mapfile, "save_file", fill_the_disk)
    with pytest.raises(InputError, match="No space left"):
        short_map().save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def damaged_forms(array, random):
    """The array in the wrong form, then with extreme values in one cell and in all."""
    yield from (array[:0], array[1:], array[None], array.astype(np.int8), array.ravel()[0, ...])
    yield random.permutation(array)
    if array.dtype.kind == "f":
        extremes = [0, np.nan, np.inf, np.finfo(array.dtype).max, np.finfo(array.dtype).tiny]
    else:
        extremes = [0, np.iinfo(array.dtype).max, *([-1] if array.dtype.kind == "i" else [])]
    for value in extremes:
        one = array.copy()
        one.flat[random.integers(array.size)] = value
        yield from (one, np.full_like(array, value))


def is_refused_or_works(path):
    """Whether it was refused. A map that is accepted must serve every use in bounded memory."""
    tracemalloc.start()
    try:
        try:
            places = Map.load(path)
        except InputError:
            return True
        json.dumps([places.info(), places.places], allow_nan=False)
        assert places.thumbnail(0) is None or places.thumbnail(0).ndim == 2
        assert 0 <= Localiser(places).locate(first_walk()[1].image).confidence <= 1
        return False
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < MOST_MEMORY


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """The arrays of a map of a few keyframes, with the kernels loaded."""
    path = tmp_path_factory.mktemp("tiny") / "tiny.ppv"
    map_of(first_walk()[:4]).save(path)
    Localiser(Map.load(path)).warm_up()
    return load_file(path)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "group", ["keyframes", "observations", "thumbnails", "links", "index", "usable", "model"]
)
def test_a_damaged_array_under_a_right_checksum_does_no_harm(tiny, tmp_path, group):
    path, random, refusals = tmp_path / "damaged.ppv", np.random.default_rng(0), 0
    for name in sorted(name for name in tiny if name.startswith(group)):
        rewrite(path, {other: array for other, array in tiny.items() if other != name})
        assert "is damaged" in refusal(path)
        for number, form in enumerate(damaged_forms(tiny[name], random)):
            print(name, number)
            rewrite(path, {**tiny, name: form.copy()})
            refusals += is_refused_or_works(path)
    assert refusals


@pytest.mark.parametrize(
    "change",
    [
        {"features": "sift"},
        {"features": "orb"},
        {"recordings": []},
        {"recordings": [[]]},
        {"labels": {"x": "y"}},
        {"next_place": 0},
        {"next_place": 10**12},
        {"features_seen": 1, "descriptors_kept": 10**400},
        {"surprise": 1},
    ],
    ids=lambda change: str(change)[:30],
)
def test_a_description_that_cannot_be_true_is_refused(tiny, tmp_path, change):
    text = json.dumps({**json.loads(tiny["description"].tobytes()), **change})
    rewrite(tmp_path / "map.ppv", {**tiny, "description": np.frombuffer(text.encode(), np.uint8)})
    assert "is damaged" in refusal(tmp_path / "map.ppv")


@pytest.mark.parametrize("side", [16_000, 60_000])
def test_a_thumbnail_whose_header_gives_a_huge_size_is_not_decoded(tiny, tmp_path, side):
    jpeg = bytearray(tiny["thumbnails.jpeg"])
    assert cv2.imdecode(tiny["thumbnails.jpeg"], cv2.IMREAD_GRAYSCALE) is not None
    size = jpeg.index(b"\xff\xc0") + 5
    jpeg[size : size + 4] = side.to_bytes(2, "big") * 2
    rewrite(tmp_path / "map.ppv", {**tiny, "thumbnails.jpeg": np.frombuffer(jpeg, np.uint8)})
    is_refused_or_works(tmp_path / "map.ppv")
