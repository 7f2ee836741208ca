"""Text tables as programs, people and spreadsheets save them."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from ppv_ros.errors import InputError
from ppv_ros.limits import MAX_TABLE_BYTES

_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d{1,3})?|nan|inf)", re.IGNORECASE)
# A spreadsheet's #N/A, #REF! and the like are bad cells, to be refused, and not comments.
_COMMENT = re.compile(r'[\s"]*#(?!N/A|[A-Z/0]+[!?])')
_DECIMAL_COMMAS = re.compile(r"[^\s,]+(,\d[^\s,]*)?( +[^\s,]+(,\d[^\s,]*)?)+")


class Row(NamedTuple):
    line: int  # from 1, for messages
    cells: list[str]


def read_rows(path: str | Path) -> list[Row]:
    """The rows of a UTF-8 table, split at semicolons, tabs, bars, commas or spaces.

    Empty rows, and empty cells at a row's end, are dropped. So are `#` comments, but for those
    at the top that hold no number: one of them may be the header. Raises `InputError`.
    """
    lines = {
        n: line for n, line in enumerate(_read_text(Path(path)).split("\n"), 1) if line.strip()
    }
    separator = _separator([line for line in lines.values() if not _is_comment(line)])
    rows, at_top = [], True
    for number, line in lines.items():
        try:
            cells = _split(line.lstrip("# ") if _is_comment(line) else line, separator)
        except csv.Error as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        has_number = any(map(_is_number, cells))
        if cells and (not _is_comment(line) or (at_top and not has_number)):
            rows.append(Row(number, cells))
            at_top = at_top and not has_number
    return rows


def to_number(cell: str) -> Decimal | None:
    """A cell's exact value, with a decimal point or a decimal comma; None if it is no number."""
    return Decimal(cell.replace(",", ".")) if _is_number(cell) else None


def read_numbers(
    path: Path, pick: Callable[[list[str]], list[int] | None] = lambda _header: None
) -> dict[int, list[Decimal]]:
    """Rows of numbers, all of one length, by line. Raises `InputError`, naming the line.

    `pick` is shown each line of words above them, and may answer with the columns to read.
    """
    header: list[str] = []
    columns: list[int] | None = None
    rows: dict[int, list[Decimal]] = {}
    for line, cells in read_rows(path):
        most_in_a_title = 0 if columns else len(cells) // 2
        if cells == header or (not rows and sum(map(_is_number, cells)) <= most_in_a_title):
            header, columns = cells, pick(cells) or columns
            continue
        if columns:
            cells.extend([""] * (max(columns) + 1 - len(cells)))
        wanted = [cells[column] for column in columns] if columns else cells
        values = [value for value in map(to_number, wanted) if value is not None]
        if len(values) < len(wanted):
            odd = next(cell for cell in wanted if not _is_number(cell))
            raise InputError(f"{path}, line {line}: {odd[:40]!r} is not a number")
        width = len(next(iter(rows.values()), values))
        if len(values) != width:
            raise InputError(f"{path}, line {line}: {len(values)} numbers, after rows of {width}")
        rows[line] = values
    if not rows:
        raise InputError(f"{path} holds no row of numbers")
    return rows


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_TABLE_BYTES:,} bytes for a table")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8")
    return text


def _is_comment(line: str) -> bool:
    return _COMMENT.match(line) is not None


def _separator(lines: list[str]) -> str:
    """Judged by the last lines with digits, which a title cannot outvote."""
    sample = [line.strip(" ") for line in lines if re.search(r"\d", line)][-20:]

    def in_most(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, line)) for line in sample) > len(sample)

    for separator in ";\t|":
        if in_most(re.escape(separator)):
            return separator
    spaced_numbers = sample and all(map(_is_number, sample[-1].split()))
    if spaced_numbers and _DECIMAL_COMMAS.fullmatch(sample[-1]):
        return " "
    return "," if in_most(",") or not sample else " "


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = " ".join(line.split())
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells
