"""`ppv map`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from ppv_ros.cli.options import (
    SOURCE_HELP,
    InPlaceOption,
    OutputOption,
    Reading,
    Settings,
    option,
    path_argument,
    path_option,
    with_options,
)
from ppv_ros.cli.saving import map_writer
from ppv_ros.cli.terminal import progress_bar, say, warn
from ppv_ros.config import Config


@with_options("places", "features", "method", "budget", "burst_share", "thumbnails")
def make_map(
    sources: Annotated[list[Path], path_argument("SOURCE...", SOURCE_HELP)],
    output: OutputOption = None,
    extend: Annotated[
        Path | None,
        path_option(name="OLD_MAP", text="Add to this map. Its IDs, labels and features stay."),
    ] = None,
    in_place: InPlaceOption = False,
    scheduler: Annotated[str | None, option("ADDRESS", "Do the work on this Dask cluster.")] = None,
    *,
    reading: Reading,
    settings: Settings,
) -> None:
    """Build one map from one or more recordings."""
    from ppv_ros.fleet import build_map
    from ppv_ros.mapping.map import Map

    config = Config(**settings)
    specs = [reading.spec(source, by_folder=config.places == "folders") for source in sources]
    with map_writer(output, extend, in_place=in_place, inputs=sources) as save:
        old = Map.load(extend) if extend else None
        with progress_bar("Mapping") as on_progress:
            new, notes = build_map(
                specs,
                config,
                mask=reading.read_mask(),
                extend=old,
                scheduler=scheduler,
                on_progress=on_progress,
            )
        saved = save(new)
    for note in notes:
        warn(note)
    say(saved)
