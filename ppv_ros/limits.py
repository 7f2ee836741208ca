"""Limits of size. Input past them is refused before memory is spent on it."""

MAX_IMAGE_PIXELS = 64_000_000
MIN_IMAGE_SIDE = 32
MAX_KEYFRAMES = 1_000_000
MAX_MAP_BYTES = 24_000_000_000
MAX_LABEL_LENGTH = 255
MAX_PLACE_ID = 4_000_000
