"""`ppv info`."""

from __future__ import annotations

import json
from typing import Annotated, Any

import typer

from ppv_ros.cli.options import MapArgument
from ppv_ros.cli.terminal import say


def info(
    map_path: MapArgument,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")] = False,
) -> None:
    """Check MAP, and describe it."""
    from ppv_ros.mapping.map import Map

    facts = Map.load(map_path).info()
    if as_json:
        typer.echo(json.dumps(facts, indent=2))
        return
    width = max(map(len, facts)) + 2
    for name, value in facts.items():
        rows = [_in_words(value)]
        if isinstance(value, list | tuple):
            rows = [f"{number}: {_in_words(item)}" for number, item in enumerate(value)]
        for number, row in enumerate(rows):
            say(f"{'' if number else name.replace('_', ' '):<{width}}{row}")


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        stated = {name: item for name, item in value.items() if item not in ("", None)}
        return ", ".join(f"{name.replace('_', ' ')} {_in_words(v)}" for name, v in stated.items())
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)
