"""Writing a command's files, and never over what the user cannot do without."""

from __future__ import annotations

import csv
import fcntl
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import typer

from ppv_ros.errors import InputError
from ppv_ros.files import replacing

if TYPE_CHECKING:
    from ppv_ros.mapping.map import Map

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
        if output.is_file() and any(_same_file(output, path) for path in read):
            raise InputError(f"{output} is an input: write to another file")
        if output.resolve() in written:
            raise InputError(f"{output} is named for two outputs")
        written.append(output.resolve())
        folder = output.resolve().parent
        if not _is_stream(output) and not (folder.is_dir() and os.access(folder, os.W_OK)):
            cause = "is not writable" if folder.is_dir() else "does not exist"
            raise InputError(f"cannot write {output}: the folder {folder} {cause}")


def check_text_output(path: Path | None) -> None:
    """A slip of the shell's completion must not put a table in place of a map or a bag."""
    if path is not None and not is_stdout(path) and path.is_file():
        with path.open("rb") as file:
            if b"\0" in file.read(4096):
                raise InputError(f"{path} exists and is not text: write to another file")


@contextmanager
def text_output(path: Path) -> Iterator[TextIO]:
    """Yield the file to write to. Unless it is stdout or a pipe, it appears whole or not at all."""
    if is_stdout(path):
        yield sys.stdout
        return
    check_text_output(path)
    with (
        nullcontext(path) if _is_stream(path) else replacing(path) as draft,
        draft.open("w", encoding="utf-8", newline="") as file,
    ):
        yield file


@contextmanager
def csv_rows(path: Path, columns: Sequence[str]) -> Iterator[Callable[[Iterable[object]], object]]:
    """Yield a function that writes one row."""
    with text_output(path) as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        yield writer.writerow


def as_text(cell: str) -> str:
    """A user's text, marked with an apostrophe if a spreadsheet would run it as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA_STARTS) else cell


@contextmanager
def map_writer(
    output: Path | None, old: Path | None, *, in_place: bool, inputs: Sequence[Path] = ()
) -> Iterator[Callable[[Map], Path]]:
    """Check where a map is to go, and yield the function that saves it there.

    `old` is the map that the new one is made from: load it inside the `with`.
    """
    from ppv_ros.mapping.mapfile import check_output

    if in_place and old is not None and output is None:
        backup = old.with_name(f"{old.name}.bak")
        check_outputs([backup], [old, *inputs])
        check_output(backup)
        with _locked(old):
            yield lambda new: _replace(old, new, backup)
        return
    if output is None or in_place or is_stdout(output):
        raise typer.BadParameter(
            f"give {'either --in-place or ' if old else ''}-o and a file's name"
        )
    if old is not None and _same_file(output, old):
        raise InputError(f"{output} is an input: write to another file, or give --in-place")
    check_outputs([output], inputs)
    check_output(output)
    yield lambda new: _save(new, output)


def _save(new: Map, path: Path) -> Path:
    new.save(path)
    return path


def _replace(path: Path, new: Map, backup: Path) -> Path:
    with replacing(backup) as draft:  # the earlier backup goes only once the new map is safe
        draft.chmod(0o600)
        shutil.copyfile(path, draft)
        new.save(path)
    shutil.copymode(path, backup)
    return path


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Of two changes made at once, the later would silently undo the earlier."""
    busy = InputError(f"another command is changing {path}: try again when it has finished")
    with path.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise busy from None
        if not os.path.samestat(os.fstat(file.fileno()), path.stat()):
            raise busy
        yield


def _same_file(first: Path, second: Path) -> bool:
    return first.exists() and second.exists() and first.samefile(second)


def _is_stream(path: Path) -> bool:
    return path.is_fifo() or path.is_char_device()
