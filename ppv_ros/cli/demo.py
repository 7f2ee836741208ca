"""`ppv demo`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from ppv_ros.cli.answers import print_stretches
from ppv_ros.cli.figures import print_summary
from ppv_ros.cli.options import path_option, with_options
from ppv_ros.cli.outputs import write_text
from ppv_ros.cli.terminal import counted, say


@with_options()
def demo(
    folder: Annotated[
        Path, path_option("--output", "-o", name="FOLDER", text="Where its files go.")
    ] = Path("ppv-demo"),
) -> None:
    """Map a synthetic route by day, recognise it at dusk, and write a report. It needs no ROS."""
    from ppv_ros.demo.route import Route
    from ppv_ros.evaluation.criteria import Criteria
    from ppv_ros.evaluation.map_page import map_page
    from ppv_ros.evaluation.replay import localise
    from ppv_ros.evaluation.report import report_page
    from ppv_ros.evaluation.result import Evaluation
    from ppv_ros.mapping.builder import MapBuilder
    from ppv_ros.recognition.localiser import Localiser

    folder.mkdir(parents=True, exist_ok=True)
    say("This route is synthetic: ppv draws it. Measure on your own recordings with `ppv eval`.")
    day, dusk = Route().passes()

    say("Mapping three quarters of it by day. A first run also compiles, which takes a while.")
    builder = MapBuilder()
    builder.start_recording("synthetic route by day")
    for frame in day:
        builder.add_frame(frame)
    map_ = builder.build()
    map_.save(folder / "demo.ppv")
    say(f"{counted(len(day), 'frame')} made {counted(len(map_.places), 'place')}.")

    say("Going round all of it at dusk, faster and off to one side.")
    replay = localise(Localiser(map_), dusk, hide_poses=True)
    print_stretches(zip(dusk, (answer.match for answer in replay.answers), strict=True))
    evaluation = Evaluation(replay, Criteria("poses").prepare(map_)(replay))
    print_summary(evaluation)

    pages = {
        "demo-map.html": map_page(map_, "Synthetic route, mapped by day"),
        "demo-report.html": report_page(evaluation, dusk, "Synthetic route: dusk against day"),
    }
    for name, page in pages.items():
        write_text(folder / name, page)
        say(f"Open {folder / name} in a browser.")
