"""The `ppv` command. Only the module of the command that is run gets imported."""

from __future__ import annotations

import gc
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from ppv_ros import __version__
from ppv_ros.cli.terminal import warn
from ppv_ros.errors import InputError

# name: the function in the module of that name, and a line for `ppv --help`
COMMANDS = {
    "map": ("make_map", "Build a map from recordings."),
    "locate": ("locate", "Find each frame's place in a map."),
    "loops": ("loops", "Find where a recording revisits its own places."),
    "eval": ("evaluate", "Measure recognition against ground truth."),
    "info": ("info", "Describe a map."),
    "show": ("show", "Draw a map as a web page."),
    "edit": ("edit", "Label, remove, merge, shrink or export a map's places."),
    "play": ("play", "Publish a bag on ROS 2 topics."),
    "demo": ("demo", "Map and recognise a synthetic route."),
    "compile": ("compile_ahead", "Compile the kernels now, so that later starts are quick."),
}


def main(arguments: Sequence[str] | None = None) -> None:
    """Exit with 0 when done, 1 for bad input and 2 for wrong usage."""
    arguments = sys.argv[1:] if arguments is None else arguments
    gc.set_threshold(50_000)  # collecting as often as by default slows the imports
    # Leave by an exception, so that unfinished files are removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    warnings.filterwarnings("ignore", module="PIL")  # we report on bad images ourselves
    try:
        application(arguments[:1])(arguments, prog_name="ppv")
    except InputError as error:
        _fail(str(error))
    except MemoryError:
        _fail("out of memory")
    except OSError as error:
        cause = error.strerror or str(error)
        _fail(f"{error.filename}: {cause}" if error.filename else cause)


def application(loaded: Sequence[str]) -> typer.Typer:
    """Every command by name, and those in `loaded` in full."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_ppv)
    for name, (function, summary) in COMMANDS.items():
        module = import_module(f"{__name__}.{name}") if name in loaded else None
        app.command(name, short_help=summary)(getattr(module, function) if module else _misplaced)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"ppv {__version__}")
        raise typer.Exit


def _ppv(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Visual place recognition by Pairwise Probabilistic Voting."""


def _misplaced() -> None:
    raise typer.BadParameter("the command's name comes first")


def _fail(cause: str) -> NoReturn:
    warn(cause)
    sys.exit(1)
