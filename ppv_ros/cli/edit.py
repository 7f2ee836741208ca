"""`ppv edit`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ppv_ros.cli.options import (
    InPlaceOption,
    MapArgument,
    OutputOption,
    Settings,
    option,
    path_option,
    with_options,
)
from ppv_ros.cli.outputs import as_text, check_outputs, check_text_outputs, csv_rows, is_stdout
from ppv_ros.cli.saving import map_writer
from ppv_ros.cli.terminal import counted, say

if TYPE_CHECKING:
    from ppv_ros.mapping.map import Map, Place

_COLUMNS = (
    *("place_id", "label", "keyframes", "landmarks", "neighbours"),
    *("x", "y", "z", "qx", "qy", "qz", "qw", "frame_id", "child_frame_id"),
)


@with_options("budget")
def edit(
    map_path: MapArgument,
    label: Annotated[list[str] | None, option("ID=TEXT", "Name a place. May be repeated.")] = None,
    remove: Annotated[list[str] | None, option("IDS", "Remove places, such as 3,7,10-15.")] = None,
    merge: Annotated[
        list[Path] | None, path_option(name="OTHER_MAP", text="Add another map's places.")
    ] = None,
    export: Annotated[
        Path | None, path_option(name="OUT", text="Write places and poses as CSV; - is stdout.")
    ] = None,
    output: OutputOption = None,
    in_place: InPlaceOption = False,
    *,
    settings: Settings,
) -> None:
    """Label, remove, merge, shrink to a budget and export, in that order."""
    from ppv_ros.mapping.edit import labelled, merged, shrunk, without_places
    from ppv_ros.mapping.map import Map

    labels, spans, others = dict(map(_label, label or ())), _spans(remove or []), merge or []
    changes = bool(labels or spans or others or settings)
    if not changes and (output or in_place or not export):
        raise typer.BadParameter("nothing to change: give --label, --remove, --merge or --budget")
    check_outputs([export], [map_path, *others])
    check_outputs([export, output], [])
    check_text_outputs(export)
    writer = map_writer(output, map_path, in_place=in_place, inputs=others)
    with writer if changes else nullcontext() as save:
        new = Map.load(map_path)
        if labels:
            new = labelled(new, labels)
        if spans:
            new = without_places(new, sorted(set(_ids_in(spans, new))))
        for other in others:
            new = merged(new, Map.load(other))
        if "budget" in settings:
            new = shrunk(new, int(settings["budget"]))
        if save:
            say(save(new), err=is_stdout(export))
    if export:
        _export(new, export)


def _label(text: str) -> tuple[int, str]:
    if not (found := re.fullmatch(r"\s*([0-9]{1,18})\s*=(.*)", text, re.DOTALL)):
        raise typer.BadParameter(f"--label {text!r} is not like 3=kitchen")
    return int(found[1]), found[2].strip()


def _spans(texts: list[str]) -> list[range]:
    spans = []
    for text in ",".join(texts).replace(",", " ").split():
        found = re.fullmatch(r"([0-9]{1,18})(?:-([0-9]{1,18}))?", text)
        span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else None
        if not span:
            raise typer.BadParameter(f"--remove {text!r} is not like 3 or 10-15")
        spans.append(span)
    return spans


def _ids_in(spans: list[range], old: Map) -> Iterator[int]:
    """A span may have gaps. One with no place at all is passed on, to be refused."""
    for span in spans:
        yield from [place for place in old.places if place in span] or [span.start]


def _export(new: Map, path: Path) -> None:
    with csv_rows(path, _COLUMNS) as write:
        for place in new.places.values():
            write(_row(place))
    if not is_stdout(path):
        say(f"Wrote {path}: {counted(len(new.places), 'place')}")


def _row(place: Place) -> list[object]:
    neighbours = " ".join(map(str, place.neighbours))
    row = [place.id, as_text(place.label), len(place.keyframes), place.landmarks, neighbours]
    if pose := place.pose:
        frames = as_text(pose.frame_id), as_text(pose.child_frame_id)
        return [*row, *pose.position, *pose.orientation, *frames]
    return row + [""] * (len(_COLUMNS) - len(row))
