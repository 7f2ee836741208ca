"""The mapper's work on a bag, which is that of `ppv map`."""

from __future__ import annotations

import threading
from typing import Any

from ppv_ros.errors import InputError
from ppv_ros.frame import Image
from ppv_ros.mapping.map import Map
from ppv_ros.nodes.map_files import path_of
from ppv_ros.nodes.settings import MapperSettings


def map_bag(
    settings: MapperSettings, mask: Image | None, stopping: threading.Event
) -> tuple[Map, list[str]]:
    """The map, and what the user should know. Raises `InputError` once `stopping` is set."""
    from ppv_ros.fleet import build_map
    from ppv_ros.sources import SourceSpec

    def check_goes_on(*_progress: Any) -> None:
        if stopping.is_set():
            raise InputError("stopped before the end of the bag: nothing was written")

    poses = str(path_of(settings.poses)) if settings.poses else None  # a topic's name is unchanged
    source = SourceSpec(path_of(settings.bag), settings.topic or None, poses)
    old = Map.load(path_of(settings.extend)) if settings.extend else None
    return build_map(
        [source], settings.core_config(), mask=mask, extend=old, on_progress=check_goes_on
    )
