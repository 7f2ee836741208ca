"""Writing a command's files, and never over what the user cannot do without."""

from __future__ import annotations

import csv
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TextIO

import typer

from ppv_ros.errors import InputError
from ppv_ros.files import replacing

_FORMULA_STARTS = ("=", "+", "-", "@")


def is_stdout(path: Path | None) -> bool:
    return str(path) in ("-", "/dev/stdout")


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse, before any long work, an output that is an input or another output."""
    read = [path for path in inputs if path is not None]
    written: list[Path] = []
    for output in outputs:
        if output is None or is_stdout(output):
            continue
        if output.is_dir():
            raise InputError(f"cannot write {output}: it is a folder")
        if output.is_file() and any(same_file(output, path) for path in read):
            raise InputError(f"{output} is an input: write to another file")
        if output.resolve() in written:
            raise InputError(f"{output} is named for two outputs")
        written.append(output.resolve())
        folder = output.resolve().parent
        if not _is_stream(output) and not (folder.is_dir() and os.access(folder, os.W_OK)):
            cause = "is not writable" if folder.is_dir() else "does not exist"
            raise InputError(f"cannot write {output}: the folder {folder} {cause}")


def check_text_outputs(*paths: Path | None) -> None:
    """A slip of the shell's completion must not put a table in place of a map or a bag."""
    for path in paths:
        if path is not None and not is_stdout(path) and path.is_file():
            with path.open("rb") as file:
                if b"\0" in file.read(4096):
                    raise InputError(f"{path} exists and is not text: write to another file")


def write_text(path: Path, text: str, *, as_private_as: Path | None = None) -> None:
    with _text_output(path, as_private_as) as file:
        file.write(text)


@contextmanager
def csv_rows(path: Path, columns: Sequence[str]) -> Iterator[Callable[[Iterable[object]], object]]:
    """Yield a function that writes one row."""
    with _text_output(path) as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        yield writer.writerow


def as_text(cell: str) -> str:
    """A user's text, marked with an apostrophe if a spreadsheet would run it as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA_STARTS) else cell


def same_file(first: Path, second: Path) -> bool:
    return first.exists() and second.exists() and first.samefile(second)


@contextmanager
def _text_output(path: Path, as_private_as: Path | None = None) -> Iterator[TextIO]:
    """Yield the file to write to. Unless it is stdout or a pipe, it appears whole or not at all."""
    if is_stdout(path):
        yield typer.get_text_stream("stdout", encoding="utf-8")
        return
    check_text_outputs(path)
    with (
        nullcontext(path)
        if _is_stream(path)
        else replacing(path, as_private_as=as_private_as) as draft,
        draft.open("w", encoding="utf-8", newline="") as file,
    ):
        yield file


def _is_stream(path: Path) -> bool:
    return path.is_fifo() or path.is_char_device()
