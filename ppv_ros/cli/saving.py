"""Saving a command's map, under a new name or in place."""

from __future__ import annotations

import fcntl
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from ppv_ros.cli.outputs import check_outputs, is_stdout, same_file
from ppv_ros.cli.terminal import counted
from ppv_ros.errors import InputError
from ppv_ros.files import replacing

if TYPE_CHECKING:
    from ppv_ros.mapping.map import Map


@contextmanager
def map_writer(
    output: Path | None,
    old: Path | None = None,
    *,
    in_place: bool = False,
    inputs: Sequence[Path] = (),
) -> Iterator[Callable[[Map], str]]:
    """Check where a map is to go. Yield a function that saves it there, and gives a line to print.

    `old` is the map that the new one is made from: load it inside the `with`.
    """
    from ppv_ros.mapping.mapfile import check_output

    if in_place and old is not None and output is None:
        backup = old.with_name(f"{old.name}.bak")
        check_outputs([backup], [old, *inputs])
        check_output(backup)
        with _locked(old):
            yield partial(_replace, old, backup)
        return
    if output is None or in_place or is_stdout(output):
        raise typer.BadParameter(
            f"give {'either --in-place or ' if old else ''}-o and a file's name"
        )
    if old is not None and same_file(output, old):
        raise InputError(f"{output} is an input: write to another file, or give --in-place")
    check_outputs([output], inputs)
    check_output(output)
    yield partial(_save, output)


def _save(path: Path, new: Map) -> str:
    from rich.filesize import decimal

    new.save(path)
    contents = f"{counted(len(new.places), 'place')}, {counted(len(new), 'keyframe')}"
    frames = counted(sum(recording.frames for recording in new.recordings), "frame")
    return f"Wrote {path}: {contents} from {frames}, {decimal(path.stat().st_size)}"


def _replace(path: Path, backup: Path, new: Map) -> str:
    # The earlier backup goes only once the new map is safe.
    with replacing(backup, as_private_as=path) as draft:
        shutil.copyfile(path, draft)
        return _save(path, new)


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
