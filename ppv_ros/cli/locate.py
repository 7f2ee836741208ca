"""`ppv locate`."""

from __future__ import annotations

from ppv_ros.cli.answers import answer_all, note_another_camera
from ppv_ros.cli.options import (
    CsvOption,
    MapArgument,
    Reading,
    Settings,
    SourceArgument,
    with_options,
)
from ppv_ros.cli.outputs import check_outputs
from ppv_ros.config import Config


@with_options("threshold", "single_frame", "threads")
def locate(
    map_path: MapArgument,
    source_path: SourceArgument,
    csv: CsvOption = None,
    *,
    reading: Reading,
    settings: Settings,
) -> None:
    """Find the place in MAP of each frame of SOURCE."""
    from ppv_ros.mapping.map import Map
    from ppv_ros.recognition.localiser import Localiser

    source = reading.spec(source_path).open()
    check_outputs([csv], [map_path, reading.mask, *source.files])
    localiser = Localiser(Map.load(map_path), Config(**settings), mask=reading.read_mask())
    answer_all(source, localiser.locate_frame, csv)
    note_another_camera(source, localiser.map)
