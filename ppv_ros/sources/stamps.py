"""Time stamps, as whole nanoseconds."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

from ppv_ros.frame import NANOSECONDS

_EPOCH_SECONDS = (900_000_000, 4_200_000_000)  # the years 1998 to 2103


def header_stamp(message: Any) -> int:
    stamp = message.header.stamp
    return int(stamp.sec) * NANOSECONDS + int(stamp.nanosec)


def epoch_stamp(value: Decimal) -> int | None:
    """A date counted from 1970 in s, ms, µs or ns, whose size tells the unit; otherwise None."""
    low, high = _EPOCH_SECONDS
    for per_second in (1, 10**3, 10**6, 10**9):
        if low * per_second <= value < high * per_second:
            return round(value * (NANOSECONDS // per_second))
    return None


def written_stamp(value: Decimal) -> int | None:
    """A stamp from a file: a date in any unit, or else seconds. None if it can be neither."""
    if not value.is_finite():
        return None
    in_seconds = round(value * NANOSECONDS) if abs(value) < _EPOCH_SECONDS[1] else None
    return epoch_stamp(value) or in_seconds
