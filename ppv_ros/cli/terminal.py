"""Results go to stdout, and progress and remarks to stderr."""

from __future__ import annotations

import sys
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from ppv_ros.frame import Frame
    from ppv_ros.sources import Source


def say(line: str, *, err: bool = False) -> None:
    """Print one line. No label or file name in it can break the line or drive the terminal."""
    typer.echo(_inert(line), err=err)


def warn(line: str) -> None:
    say(f"ppv: {line}", err=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def place_name(place_id: int | None, label: str) -> str:
    return f"place {place_id}" + (f" ({label})" if label else "")


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int | None], None]]:
    """Yield a function to call with how much is done, and of how much. Only a terminal sees it."""
    if not sys.stderr.isatty():
        yield lambda _done, _total: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    console = Console(stderr=True)
    with progress.Progress(
        *columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task(_inert(title), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def tracked(source: Source, title: str) -> Iterator[Iterator[Frame]]:
    """Yield a source's frames under a progress bar, and afterwards print its notes."""
    with progress_bar(f"{title} {source.name}") as on_progress:
        yield source.frames(on_progress)
    for note in source.notes:
        warn(f"{source.name}: {note}")


def _inert(text: str) -> str:
    return "".join(
        ascii(character)[1:-1]
        if unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")
        else character
        for character in text
    )
