"""The truth file of `frame,match_frame` pairs."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path

from ppv_ros.errors import InputError
from ppv_ros.evaluation.truth import Pairs
from ppv_ros.sources.tables import Row, read_rows, to_number

NO_MATCH = -1
MOST_FRAMES = 1e12
_THOUSANDS = re.compile(r"\d{1,3}[.,]\d{3}")  # 1.000 is one to some, and a thousand to others


def read_pairs(path: Path, *, recordings: int = 1, closes_loops: bool = False) -> Pairs:
    """Raises `InputError`, naming the line. A loop may be listed either way round."""
    names, rows = _table(path)
    if recordings > 1 and "matchrecording" not in names:
        raise InputError(
            f"{path} needs a match_recording column, since the map has {recordings} recordings"
        )
    pairs = defaultdict(set)
    for line, cells in rows:
        where = f"{path}, line {line}"
        if len(cells) > len(names):
            raise InputError(f"{where}: {len(cells)} cells, under {len(names)} columns")
        cell = defaultdict(str, zip(names, cells, strict=False))
        frame = _whole(cell["frame"], where)
        if not cell["matchframe"] or to_number(cell["matchframe"]) == NO_MATCH:
            continue
        match = _whole(cell["matchframe"], where)
        recording = _whole(cell.get("matchrecording", "0"), where)
        if recording >= recordings:
            raise InputError(f"{where}: there is no recording {recording}; they count from 0")
        if not closes_loops:
            pairs[frame].add((recording, match))
        elif frame != match:
            pairs[max(frame, match)].add((recording, min(frame, match)))
    return dict(pairs)


def _table(path: Path) -> tuple[list[str], list[Row]]:
    """The columns' names, and the rows under them."""
    rows = read_rows(path)
    for position, row in enumerate(rows):
        names = _names(row)
        if names.count("frame") == names.count("matchframe") == 1:
            return names, [row for row in rows[position:] if _names(row) != names]
    # With a title or other names on top, nothing would say which column is which.
    if rows and to_number(rows[0].cells[0]) is not None:
        return ["frame", "matchframe"], rows
    raise InputError(f"{path} needs a header that names the columns frame and match_frame")


def _names(row: Row) -> list[str]:
    return [re.sub(r"[\W_]", "", cell).casefold() for cell in row.cells]


def _whole(cell: str, where: str) -> int:
    number = None if _THOUSANDS.fullmatch(cell) else to_number(cell)
    if number is None or not 0 <= float(number) < MOST_FRAMES or number % 1:
        raise InputError(f"{where}: {cell[:40]!r} is not a whole number from 0, in plain digits")
    return int(number)
