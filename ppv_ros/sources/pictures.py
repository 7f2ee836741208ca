"""JPEG, PNG and the other file formats, as grey arrays of their own depth."""

from __future__ import annotations

import io
import re
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import PIL.ExifTags
import PIL.Image
import PIL.ImageOps
from numpy.typing import NDArray

from ppv_ros.errors import InputError
from ppv_ros.limits import MAX_IMAGE_BYTES, MAX_IMAGE_PIXELS, MIN_IMAGE_SIDE, check_size

_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP")
_GREY_MODES = ("L", "I", "I;16", "I;16B", "I;16L", "F")
# libjpeg reads this far ahead, and so runs dry on a whole JPEG with no end marker, as USB cameras
# send them. To add the marker instead would have it fill in half a JPEG without complaint.
_READ_AHEAD = bytes(8)


class Decoded(NamedTuple):
    grey: NDArray[Any]
    had_colour: bool


def read_picture(path: Path, min_side: int = MIN_IMAGE_SIDE) -> Decoded:
    try:
        if path.stat().st_size > MAX_IMAGE_BYTES:
            raise InputError(f"the file is over the limit of {MAX_IMAGE_BYTES:,} bytes")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(error.strerror) from None
    return decode_picture(data, min_side)


def decode_picture(data: bytes, min_side: int = MIN_IMAGE_SIDE) -> Decoded:
    """Turned as its EXIF orientation says. `data` is any buffer. Raises `InputError`."""
    try:
        return _decode(b"".join([data, _READ_AHEAD]), min_side)
    except InputError:
        raise
    except PIL.Image.DecompressionBombError:
        raise InputError(f"the image is over the limit of {MAX_IMAGE_PIXELS:,} pixels") from None
    except PIL.UnidentifiedImageError:
        raise InputError("it is not a JPEG, PNG, BMP, PNM, TIFF or WebP image") from None
    except Exception as error:  # Pillow's parsers raise many kinds on damaged data
        raise InputError(f"damaged image: {error}") from error


def _decode(data: bytes, min_side: int) -> Decoded:
    """Pillow, unlike OpenCV, gives the size before it decodes, and refuses half a JPEG."""
    with PIL.Image.open(io.BytesIO(data), formats=_FORMATS) as picture:
        check_size(*picture.size, min_side)
        has_colour = picture.mode not in _GREY_MODES
        if has_colour and re.search(r";16|'RGB', 65535", str(picture.tile)):
            return Decoded(_deep_colour_as_grey(data), has_colour)
        picture.draft("L", None)  # a JPEG's luma alone
        if (picture.format, picture.mode) == ("JPEG", "L") and _is_upright(picture):
            return Decoded(_jpeg_luma(data, picture.size), has_colour)
        PIL.ImageOps.exif_transpose(picture, in_place=True)
        if picture.mode in _GREY_MODES:
            return Decoded(np.array(picture), has_colour)
        rgb = np.asarray(picture.convert("RGB"))
    return Decoded(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), has_colour)


def _is_upright(picture: PIL.Image.Image) -> bool:
    return bool(picture.getexif().get(PIL.ExifTags.Base.Orientation, 1) == 1)


def _jpeg_luma(data: bytes, size: tuple[int, int]) -> NDArray[np.uint8]:
    """Straight into the array, in one call: a camera's frames wait for this."""
    luma = np.empty(size[::-1], np.uint8)
    PIL.Image.frombuffer("L", size, luma, "raw", "L", 0, 1).frombytes(data, "jpeg", "L", "")
    return luma


def _deep_colour_as_grey(data: bytes) -> NDArray[Any]:
    """Pillow would keep the upper byte alone, which in 10-bit data is black."""
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if pixels is None:
        raise InputError("damaged image")
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
