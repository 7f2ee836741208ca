"""`ppv loops`."""

from __future__ import annotations

from contextlib import nullcontext

from ppv_ros.cli.answers import answer_all
from ppv_ros.cli.options import (
    CsvOption,
    OutputOption,
    Reading,
    Settings,
    SourceArgument,
    with_options,
)
from ppv_ros.cli.outputs import check_outputs, is_stdout
from ppv_ros.cli.saving import map_writer
from ppv_ros.cli.terminal import say, warn
from ppv_ros.config import Config


@with_options(
    *("exclude_recent", "single_frame", "threshold", "features", "thumbnails"),
    *("max_keyframes", "threads"),
)
def loops(
    source_path: SourceArgument,
    csv: CsvOption = None,
    output: OutputOption = None,
    *,
    reading: Reading,
    settings: Settings,
) -> None:
    """Find where SOURCE comes back to a place that it has already seen, with no prior map."""
    from ppv_ros.recognition.loop_closer import LoopCloser

    source = reading.spec(source_path).open()
    check_outputs([csv, output], [reading.mask, *source.files])
    with map_writer(output) if output else nullcontext() as save:
        closer = LoopCloser(Config(**settings), mask=reading.read_mask(), name=source.name)
        answer_all(source, closer.add_frame, csv)
        if closer.full:
            warn(f"the map stopped growing at {len(closer):,} keyframes: see --max-keyframes")
        if save:
            say(save(closer.snapshot()), err=is_stdout(csv))
