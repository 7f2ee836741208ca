"""Limits of size. Input past them is refused before memory is spent on it."""

from ppv_ros.errors import InputError

MAX_IMAGE_PIXELS = 64_000_000
MAX_IMAGE_BYTES = 8 * MAX_IMAGE_PIXELS + 2**20  # in rgba16, with room for a header
MIN_IMAGE_SIDE = 32
MAX_TABLE_BYTES = 200_000_000
MAX_KEYFRAMES = 1_000_000
MAX_MAP_BYTES = 24_000_000_000
MAX_LABEL_LENGTH = 255
MAX_PLACE_ID = 4_000_000


def check_size(width: int, height: int, min_side: int = MIN_IMAGE_SIDE) -> None:
    if min(width, height) < min_side:
        raise InputError(
            f"a {width}x{height} image is too small: each side needs {min_side} pixels"
        )
    if width * height > MAX_IMAGE_PIXELS:
        raise InputError(
            f"a {width}x{height} image is over the limit of {MAX_IMAGE_PIXELS:,} pixels"
        )
