"""Add a map of the current format to this folder: `python test/core/released/make.py`.

Run it once for each format version that is released, and commit both files. They are never made
again, since they stand for the maps that users already have. The picture is kept too, so that the
synthetic route is free to change.
"""

from pathlib import Path

import cv2

from ppv_ros import MapBuilder
from ppv_ros.demo.route import Route, View
from ppv_ros.mapping.edit import labelled
from ppv_ros.mapping.mapfile import FORMAT_VERSION

SIZE = (320, 240)


def make(folder):
    """A map of six frames, and a later picture of the place that is labelled "bakery"."""
    path, route, builder = folder / f"format_{FORMAT_VERSION}.ppv", Route(), MapBuilder()
    if path.exists():
        raise SystemExit(f"{path} exists, and a released map is never replaced")
    builder.start_recording("street")
    for frame in route.frames([0, 1.5, 3, 40, 80, 120], View(size=SIZE)):
        builder.add_frame(frame)
    places = builder.build()
    labelled(places, {0: "bakery"}).save(path)
    cv2.imwrite(str(path.with_suffix(".jpg")), route.render(0.2, View(offset=0.1, size=SIZE)))
    return path


if __name__ == "__main__":
    print(make(Path(__file__).parent))
