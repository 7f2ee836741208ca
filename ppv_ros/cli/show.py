"""`ppv show`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from ppv_ros.cli.options import MapArgument, path_option, with_options
from ppv_ros.cli.outputs import check_outputs, is_stdout, write_text
from ppv_ros.cli.terminal import say
from ppv_ros.files import printable


@with_options()
def show(
    map_path: MapArgument,
    output: Annotated[
        Path | None,
        path_option("--output", "-o", name="OUT.html", text="The page.  [default: MAP.html]"),
    ] = None,
) -> None:
    """Write a page of MAP's places: their layout, pictures and labels, and the doubtful ones."""
    from ppv_ros.evaluation.map_page import map_page
    from ppv_ros.mapping.map import Map

    map_ = Map.load(map_path)
    output = output or Path(f"{map_path}.html")
    check_outputs([output], [map_path])
    write_text(output, map_page(map_, printable(map_path.name)), as_private_as=map_path)
    say(f"Open {output} in a browser.", err=is_stdout(output))
