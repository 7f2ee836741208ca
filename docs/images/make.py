"""Draw the method page's picture from the synthetic route: `python docs/images/make.py`."""

from pathlib import Path

from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import ConnectionPatch

from ppv_ros import Localiser, MapBuilder
from ppv_ros.demo.route import Route, View
from ppv_ros.features.fixtures import EVERYWHERE
from ppv_ros.features.picture import Picture
from ppv_ros.words.triplets import STORED_NEIGHBOURS, Pairs

STEP = 1.2  # metres

route, builder = Route(), MapBuilder()
for frame in route.frames(STEP * number for number in range(80)):
    builder.add_frame(frame)
seen = route.render(40.4, View(offset=0.7, dusk=True))
match = Localiser(builder.build()).locate(seen)
mapped, model = route.render(STEP * match.match_frame), builder.model
grey = Picture(mapped, model.front_end.pixels).grey
points = model.front_end.detect(grey, EVERYWHERE)(0.0, model.front_end.stored_share).points
coarse = points[points[:, 2] > 1.9]

figure = Figure(figsize=(11, 2.9), layout="constrained", dpi=90)
panels = figure.subplots(1, 3)
titles = (
    "A keyframe's pairs (coarse levels)",
    "The same keyframe",
    "A query at dusk, and the clique",
)
for axes, image, title in zip(panels, (grey, mapped, seen), titles, strict=True):
    axes.imshow(image, cmap="gray")
    axes.set_title(title)
    axes.set_axis_off()
pairs = Pairs.of(coarse, STORED_NEIGHBOURS, model).features
panels[0].add_collection(LineCollection(coarse[pairs, :2], colors="gold", linewidths=0.7))
for there, here in zip(match.match_pixels[::3], match.pixels[::3], strict=True):
    ends = there, here, panels[1].transData, panels[2].transData
    figure.add_artist(ConnectionPatch(*ends, color="springgreen", linewidth=0.6))
figure.savefig(Path(__file__).with_name("method.jpg"))
