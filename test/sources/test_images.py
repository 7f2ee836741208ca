import io
import os
import struct
import zlib

import cv2
import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sources.recorded import compressed, image, picture, write_ros2

from ppv_ros import InputError
from ppv_ros.sources import open_source, read_mask
from ppv_ros.sources.images import decode, read_image

RGB = picture(shape=(48, 64, 3))
GREY = cv2.cvtColor(RGB, cv2.COLOR_RGB2GRAY)
OPAQUE = np.full((48, 64, 1), 255, np.uint8)
RED, RED_AS_GREY = (200, 40, 10), 84  # 0.299 R + 0.587 G + 0.114 B


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize(
    ("encoding", "pixels"),
    [
        ("mono8", GREY),
        ("8UC1", GREY),
        ("rgb8", RGB),
        ("bgr8", RGB[..., ::-1]),
        ("8UC3", RGB[..., ::-1]),
        ("rgba8", np.dstack([RGB, OPAQUE])),
        ("bgra8", np.dstack([RGB[..., ::-1], OPAQUE])),
        ("8UC4", np.dstack([RGB[..., ::-1], OPAQUE])),
        ("yuv422", np.dstack([OPAQUE, GREY])),
        ("uyvy", np.dstack([OPAQUE, GREY])),
        ("yuv422_yuy2", np.dstack([GREY, OPAQUE])),
        ("yuyv", np.dstack([GREY, OPAQUE])),
    ],
)
def test_eight_bit_encodings_give_the_same_grey(encoding, pixels, padding):
    grey = decode(image(pixels, encoding, padding=padding))
    assert np.array_equal(grey, GREY)
    assert grey.flags.c_contiguous
    assert grey.flags.writeable


@pytest.mark.parametrize(("encoding", "chroma_rows"), [("nv12", 24), ("nv21", 24), ("nv24", 96)])
def test_planar_yuv_gives_its_luma(encoding, chroma_rows):
    planes = np.vstack([GREY, picture(1, (chroma_rows, 64))])
    assert np.array_equal(decode(image(planes, encoding, height=48)), GREY)


def mosaic(pattern):
    return np.tile(np.uint8([RED["rgb".index(c)] for c in pattern]).reshape(2, 2), (24, 32))


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_bayer_patterns_on_a_known_colour(pattern):
    raw = image(mosaic(pattern), f"bayer_{pattern}8")
    packed = compressed(mosaic(pattern), stated=f"bayer_{pattern}8; png compressed ")
    for message in (raw, packed):
        assert np.abs(decode(message).astype(int) - RED_AS_GREY).max() <= 1


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    ("encoding", "dtype", "gain", "offset"),
    [
        ("mono16", "u2", 4, 0),  # 10 bits
        ("mono16", "u2", 257, 0),
        ("16UC1", "u2", 2, 29_000),  # thermal
        ("16SC1", "i2", 3, -400),
        ("32FC1", "f4", 0.01, 20),
    ],
)
def test_deep_pixels_are_scaled_by_the_range_in_use(encoding, dtype, gain, offset, order):
    pixels = (picture().astype(float) * gain + offset).astype(order + dtype)
    assert np.abs(decode(image(pixels, encoding, padding=1)).astype(int) - picture()).max() <= 2


def test_sixteen_bit_colour():
    deep = decode(image((RGB.astype("u2") * 4).astype(">u2"), "rgb16"))
    assert np.corrcoef(deep.ravel(), GREY.ravel())[0, 1] > 0.999


def test_a_hot_pixel_does_not_darken_the_picture():
    pixels = picture(shape=(240, 320)).astype(np.uint16) * 4
    pixels[0, 0] = 65535
    assert decode(image(pixels, "mono16")).mean() == pytest.approx(127.5, abs=2)


def test_the_noise_under_a_lens_cap_is_not_amplified():
    assert decode(image(picture().astype(np.uint16) % 4 + 60, "mono16")).max() <= 3


@pytest.mark.parametrize("stated", ["png", "jpeg", "", "yuv422; jpeg compressed mono8"])
def test_the_payload_counts_for_more_than_the_format_string(stated):
    assert np.array_equal(decode(compressed(RGB[..., ::-1], stated=stated)), GREY)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pnm"])
@pytest.mark.parametrize(("encoding", "pixels"), [("mono16", GREY), ("bgr16", RGB)])
def test_a_ten_bit_file_equals_its_raw_message(suffix, encoding, pixels):
    pixels = pixels.astype(np.uint16) * 4
    assert np.array_equal(decode(compressed(pixels, suffix)), decode(image(pixels, encoding)))


def test_one_picture_is_the_same_from_a_file_and_from_each_kind_of_message(tmp_path):
    packed = compressed(RGB, ".jpg", "jpeg")
    (tmp_path / "a.jpg").write_bytes(packed.data.tobytes())
    grey = cv2.imread(str(tmp_path / "a.jpg"), cv2.IMREAD_GRAYSCALE)
    bag = write_ros2(tmp_path / "bag", [("/image", 1, image(grey))])
    for source in (tmp_path / "a.jpg", bag):
        assert np.array_equal(next(iter(open_source(source))).image, grey)
    assert np.array_equal(decode(packed), grey)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (image(GREY, "h264"), "'h264' is not supported"),
        (image(GREY, "rgb8"), "are not a 64x48 rgb8 image"),
        (image(GREY, data=GREY.ravel()[:-1]), "3071 bytes"),
        (image(GREY, data=RGB.ravel()), "9216 bytes"),
        (image(GREY, step=63), "step of 63"),
        (image(GREY, width=0), "too small"),
        (image(GREY, width=100_000, height=100_000), "over the limit"),
        (compressed(GREY, stated="16UC1; compressedDepth"), "distances"),
        (compressed(GREY, ".ras", "h264"), "not a JPEG.*'h264'"),
    ],
)
def test_a_malformed_message_is_refused_with_its_cause(message, cause):
    with pytest.raises(InputError, match=cause):
        decode(message)


@given(
    st.sampled_from([".png", ".jpg", ".bmp", ".ppm", ".webp"]),
    st.integers(0, 700),
    st.binary(min_size=1, max_size=4),
)
def test_a_damaged_payload_is_decoded_or_refused(suffix, position, damage):
    message = compressed(RGB, suffix)
    message.data[position : position + len(damage)] = list(damage)
    try:
        grey = decode(message)
    except InputError:
        return
    assert (grey.ndim, grey.dtype) == (2, np.uint8)


@pytest.mark.parametrize("lost", [200, 1000])
def test_a_jpeg_that_lacks_some_of_its_picture_is_refused(tmp_path, lost):
    (tmp_path / "a.jpg").write_bytes(cv2.imencode(".jpg", RGB)[1].tobytes()[:-lost])
    with pytest.raises(InputError, match="damaged"):
        read_image(tmp_path / "a.jpg")


@given(st.integers(0, 1000), st.integers(10, 100), st.sampled_from([1, 2]))
def test_a_jpeg_that_lacks_only_its_end_marker_is_whole(seed, quality, lost):
    pixels = picture(seed, (48, 64, 3))
    whole = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].ravel()
    message = compressed(pixels, stated="jpeg")
    message.data = whole[:-lost]
    assert np.array_equal(decode(message), cv2.imdecode(whole, cv2.IMREAD_GRAYSCALE))


def test_a_huge_file_is_refused_by_its_length(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), GREY)
    os.truncate(tmp_path / "a.png", 10**9)  # sparse
    with pytest.raises(InputError, match="over the limit"):
        read_image(tmp_path / "a.png")


@pytest.mark.parametrize("side", [9_000, 60_000])
def test_a_huge_file_is_refused_by_its_header(tmp_path, side):
    data = bytearray(cv2.imencode(".png", GREY)[1])
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(InputError, match="over the limit"):
        read_image(tmp_path / "a.png")


@pytest.mark.parametrize(("orientation", "quarter_turns"), [(1, 0), (3, 2), (6, -1), (8, 1)])
def test_a_photo_obeys_its_exif_orientation(tmp_path, orientation, quarter_turns):
    exif, file = PIL.Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    PIL.Image.fromarray(RGB).save(file, "JPEG", exif=exif)
    (tmp_path / "a.jpg").write_bytes(file.getvalue())
    stored = cv2.imread(str(tmp_path / "a.jpg"), cv2.IMREAD_IGNORE_ORIENTATION)
    assert np.array_equal(read_image(tmp_path / "a.jpg"), np.rot90(stored, quarter_turns))


@pytest.mark.parametrize("white", [np.uint8(1), np.uint8(255), np.uint16(65535)])
def test_a_mask_of_any_depth_and_size(tmp_path, white):
    cv2.imwrite(str(tmp_path / "mask.png"), np.uint8([[0, 1], [1, 1]]) * white)
    assert read_mask(tmp_path / "mask.png").tolist() == [[0, 255], [255, 255]]


def test_a_mask_that_leaves_nothing_or_is_missing_is_refused(tmp_path):
    cv2.imwrite(str(tmp_path / "mask.png"), np.zeros((8, 8), np.uint8))
    with pytest.raises(InputError, match="all black"):
        read_mask(tmp_path / "mask.png")
    with pytest.raises(InputError, match="No such file"):
        read_mask(tmp_path / "absent.png")
