"""Every data set played against a map of every other, in both modes. Nothing may be recognised.

python benchmarks/strangers.py
"""

from common import images, mapped, print_table

from ppv_ros import Config, Localiser, State
from ppv_ros.threads import limit_threads

ROUTES = (
    "gardens_point/day_right",
    "gardens_point/night_right",
    "corridor/ref",
    "lip6_outdoor/images",
    "rtabmap_samples/images",
    "kitti04/images",
    "tum_fr1_rpy/rgb",
    "oxford_buildings/queries",
)
MOST_FRAMES = 460  # a lap of the longest


def played(place_map, name):
    for single_frame in (False, True):
        localiser = Localiser(place_map, Config(single_frame=single_frame))
        yield from map(localiser.locate, images(name)[:MOST_FRAMES])


if __name__ == "__main__":
    limit_threads(1)
    rows = []
    for route in ROUTES:
        place_map = mapped(images(route)[:MOST_FRAMES])
        others = [name for name in ROUTES if name.split("/")[0] != route.split("/")[0]]
        matches = [match for name in others for match in played(place_map, name)]
        recognised = sum(match.state is State.RECOGNISED for match in matches)
        rows.append((route, len(matches), recognised, max(match.confidence for match in matches)))
    print_table(("map", "answers", "recognised", "highest confidence"), rows)
