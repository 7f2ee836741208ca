"""The one decoder: image messages and image files become 8-bit grey arrays."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ppv_ros.errors import InputError
from ppv_ros.frame import Image
from ppv_ros.limits import check_size
from ppv_ros.sources.pictures import decode_picture, read_picture

_HOT_PIXEL_PERCENT = 0.1


class _Layout(NamedTuple):
    dtype: str
    channels: int = 1
    to_grey: int | None = None  # OpenCV's conversion code
    planar: bool = False  # chroma planes follow the luma


# OpenCV names a Bayer pattern by its second row and column, and ROS by its first.
_BAYER = {
    "bayer_rggb": cv2.COLOR_BayerBG2GRAY,
    "bayer_bggr": cv2.COLOR_BayerRG2GRAY,
    "bayer_gbrg": cv2.COLOR_BayerGR2GRAY,
    "bayer_grbg": cv2.COLOR_BayerGB2GRAY,
}
_COLOURS: dict[str, tuple[int, int | None]] = {
    "mono": (1, None),
    "rgb": (3, cv2.COLOR_RGB2GRAY),
    "bgr": (3, cv2.COLOR_BGR2GRAY),
    "rgba": (4, cv2.COLOR_RGBA2GRAY),
    "bgra": (4, cv2.COLOR_BGRA2GRAY),
    **{name: (1, code) for name, code in _BAYER.items()},
}
_ELEMENTS = {
    "8u": "u1",
    "8s": "i1",
    "16u": "u2",
    "16s": "i2",
    "32s": "i4",
    "32f": "f4",
    "64f": "f8",
}
_LAYOUTS = {
    **{
        f"{name}{bits}": _Layout(f"u{bits // 8}", *colour)
        for name, colour in _COLOURS.items()
        for bits in (8, 16)
    },
    **{
        f"{name}c{count}": _Layout(dtype, *_COLOURS[colour])
        for name, dtype in _ELEMENTS.items()
        for count, colour in ((1, "mono"), (3, "bgr"), (4, "bgra"))
    },
    **dict.fromkeys(("yuv422", "uyvy"), _Layout("u1", 2, cv2.COLOR_YUV2GRAY_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), _Layout("u1", 2, cv2.COLOR_YUV2GRAY_YUY2)),
    **dict.fromkeys(("nv12", "nv21", "nv24"), _Layout("u1", planar=True)),
}


def decode(message: Any) -> Image:
    """The grey picture in an `Image` or a `CompressedImage`, from rosbags or from rclpy.

    Raises `InputError` if it is malformed, of an unknown encoding, or past the limits of size.
    """
    return _decode_raw(message) if hasattr(message, "encoding") else _decode_compressed(message)


def read_image(path: Path) -> Image:
    """The grey picture in a file, turned as its EXIF orientation says. Raises `InputError`."""
    return _to_8_bits(read_picture(path).grey)


def read_mask(path: str | Path) -> Image:
    """A mask of any size: 0 where the picture is dark and is to be ignored, 255 elsewhere."""
    try:
        picture = read_picture(Path(path), min_side=1).grey
    except InputError as error:
        raise InputError(f"cannot read the mask {path}: {error}") from None
    kept = picture > picture.max() / 2
    if not kept.any():
        raise InputError(f"the mask {path} is all black: paint white the part to use")
    return np.where(kept, 255, 0).astype(np.uint8)


def is_depth(topic: str, message: Any) -> bool:
    """Whether a topic with this message holds distances, and so is not a camera."""
    encoding = (message.encoding if hasattr(message, "encoding") else message.format).lower()
    name = topic.lower()
    if "compresseddepth" in encoding or re.search(r"(depth|disparity)(_registered)?(/|$)", name):
        return True
    if encoding.startswith(("16uc1", "16sc1", "32fc1", "64fc1")):  # as REP 118 has it
        return not re.search(r"thermal|infra|(\b|_)ir(\b|_)", name)
    return encoding.startswith("mono16") and "depth" in name


def _decode_raw(message: Any) -> Image:
    layout = _LAYOUTS.get(message.encoding.lower())
    if layout is None:
        raise InputError(f"the image encoding {message.encoding!r} is not supported")
    check_size(message.width, message.height)
    pixels = _unpack(message, layout)
    if layout.to_grey is None:
        return _to_8_bits(pixels[..., 0])
    if pixels.dtype not in (np.uint8, np.uint16):
        pixels = pixels.astype(np.float32)
    return _to_8_bits(cv2.cvtColor(pixels, layout.to_grey))


def _unpack(message: Any, layout: _Layout) -> NDArray[Any]:
    """Rows, columns and channels in this machine's byte order, with no padding."""
    width, height = message.width, message.height
    dtype = np.dtype(layout.dtype).newbyteorder(">" if message.is_bigendian else "<")
    pixel = dtype.itemsize * layout.channels
    step = message.step or width * pixel
    data = np.frombuffer(message.data, np.uint8)
    too_short = step < width * pixel or len(data) < step * (height - 1) + width * pixel
    # Drivers round their buffers up a little. Half as much again is another encoding.
    too_long = not layout.planar and len(data) >= 1.5 * step * height
    if too_short or too_long:
        raise InputError(
            f"{len(data)} bytes with a step of {message.step} "
            f"are not a {width}x{height} {message.encoding} image"
        )
    shape, strides = (height, width, layout.channels), (step, pixel, dtype.itemsize)
    return np.ascontiguousarray(np.ndarray(shape, dtype, data, strides=strides), layout.dtype)


def _decode_compressed(message: Any) -> Image:
    if "compresseddepth" in message.format.lower():
        raise InputError("a compressedDepth image holds distances, not a picture")
    try:
        picture = decode_picture(message.data)
    except InputError as error:
        raise InputError(f"{error}; its format is given as {message.format[:80]!r}") from None
    grey = _to_8_bits(picture.grey)
    # The format string is often wrong, so it only tells whether a grey payload is a mosaic.
    mosaic = _BAYER.get(message.format[: len("bayer_rggb")])
    if mosaic is None or picture.had_colour:
        return grey
    return _to_8_bits(cv2.cvtColor(grey, mosaic))


def _to_8_bits(grey: NDArray[Any]) -> Image:
    """Scale by the range in use, so that 10-bit and thermal pictures are not black."""
    if grey.dtype == np.uint8:
        return np.require(grey, requirements=["C", "W"])  # or numba would compile anew
    with np.errstate(all="ignore"):
        values = grey.astype(np.float32)
        sample = values[::3, ::3]
        sample = sample[np.isfinite(sample)]
        if not sample.size:
            return np.zeros(grey.shape, np.uint8)
        low, high = np.percentile(sample, (_HOT_PIXEL_PERCENT, 100 - _HOT_PIXEL_PERCENT))
        # Counts are never amplified: a covered lens's noise must not become texture.
        span = max(high - low, 1e-12 if grey.dtype.kind == "f" else 255)
        scaled = np.nan_to_num((values - np.float32(low)) * np.float32(255 / span), copy=False)
    eight_bits: Image = np.rint(scaled.clip(0, 255)).astype(np.uint8)
    return eight_bits
