"""`ppv eval`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ppv_ros.cli.answers import note_another_camera
from ppv_ros.cli.figures import Figures, hold_to, print_retrieval, print_summary
from ppv_ros.cli.options import (
    SOURCE_HELP,
    Reading,
    Settings,
    as_wrong_usage,
    option,
    path_argument,
    path_option,
    with_options,
)
from ppv_ros.cli.outputs import check_outputs, check_text_outputs, is_stdout, write_text
from ppv_ros.cli.terminal import tracked
from ppv_ros.config import Config
from ppv_ros.evaluation.criteria import ANGLE, FAR_FRAMES, RADIUS, TOLERANCE, Criteria
from ppv_ros.files import printable

if TYPE_CHECKING:
    from ppv_ros.evaluation.result import Evaluation
    from ppv_ros.frame import Image
    from ppv_ros.mapping.map import Map
    from ppv_ros.sources import Source


_TRUTH_HELP = (
    "poses, index (aligned frame numbers), folders (their names), a CSV of frame,match_frame "
    "pairs, or a folder of Oxford or Paris lists."
)
_FAR_HELP = "Frames or metres. A guess between right and this far off counts as neither."


@with_options("threshold", "single_frame", "exclude_recent", "features", "threads")
def evaluate(
    paths: Annotated[list[Path], path_argument("[MAP] SOURCE", SOURCE_HELP)],
    truth: Annotated[str | None, option("KIND|PATH", _TRUTH_HELP, "poses, with --poses")] = None,
    tolerance: Annotated[int | None, option("FRAMES", "Right if this near.", TOLERANCE)] = None,
    radius: Annotated[float | None, option("METRES", "Right if this near.", RADIUS)] = None,
    angle: Annotated[float | None, option("DEGREES", "Right if turned this little.", ANGLE)] = None,
    wrong_beyond: Annotated[
        float | None, option("DISTANCE", _FAR_HELP, f"{FAR_FRAMES} frames, or twice the radius")
    ] = None,
    same_visit: Annotated[
        int | None, option("FRAMES", "An unlisted loop shorter than this counts as neither.")
    ] = None,
    min_recall: Annotated[
        float | None, option("SHARE", "Exit with 3 under this recall.", min=0, max=1)
    ] = None,
    max_wrong: Annotated[
        int | None, option("COUNT", "Exit with 3 if more are wrongly recognised.", min=0)
    ] = None,
    report: Annotated[
        Path | None, path_option("--report", name="OUT.html", text="Write a page with pictures.")
    ] = None,
    json_path: Annotated[
        Path | None, path_option("--json", name="OUT", text="Write the figures; - is stdout.")
    ] = None,
    *,
    reading: Reading,
    settings: Settings,
) -> None:
    """Play SOURCE against MAP and score the answers. With no MAP, score loop closure in SOURCE."""
    from ppv_ros.mapping.map import Map

    *map_paths, source_path = paths
    _refuse(len(map_paths) > 1, "give one source, after at most one map")
    map_path = map_paths[0] if map_paths else None
    truth = truth or ("poses" if reading.poses else None)
    with as_wrong_usage():
        criteria = Criteria(truth, tolerance, radius, angle, wrong_beyond, same_visit)
    gated = min_recall is not None or max_wrong is not None
    lists = criteria.file if criteria.file and criteria.file.is_dir() else None
    _refuse(gated and not truth, "--min-recall and --max-wrong need a --truth")
    _refuse(truth == "poses" and not reading.poses, "--truth poses needs --poses")
    _refuse(
        map_path and settings.keys() & {"exclude_recent", "features"},
        "--exclude-recent and --features are for loop closure, with no map",
    )
    _refuse(
        lists and (not map_path or report or gated or reading.mask),
        "a folder of lists needs a map, and takes no --report, --mask, --min-recall or --max-wrong",
    )

    source = reading.spec(source_path, by_folder=truth == "folders").open()
    truth_files = list(lists.iterdir()) if lists else [criteria.file]
    check_outputs([report, json_path], [map_path, reading.mask, *truth_files, *source.files])
    check_text_outputs(report, json_path)
    map_, config = Map.load(map_path) if map_path else None, Config(**settings)
    aside = is_stdout(json_path) or is_stdout(report)
    if lists and map_ is not None:
        figures = _retrieve(map_, source, lists, config)
        print_retrieval(figures, err=aside)
        _write_json(json_path, figures)
        return

    evaluation = _replay(map_, source, criteria, config, reading.read_mask())
    print_summary(evaluation, err=aside)
    _write_json(json_path, evaluation.figures)
    if report:
        _write_report(report, evaluation, source, map_path)
    hold_to(evaluation.figures, min_recall, max_wrong)


def _refuse(fault: object, message: str) -> None:
    if fault:
        raise typer.BadParameter(message)


def _replay(
    map_: Map | None, source: Source, criteria: Criteria, config: Config, mask: Image | None
) -> Evaluation:
    from ppv_ros.evaluation.replay import close_loops, localise
    from ppv_ros.evaluation.result import Evaluation
    from ppv_ros.recognition.localiser import Localiser
    from ppv_ros.recognition.loop_closer import LoopCloser

    truth_of, hidden = criteria.prepare(map_, source.pose_frame), criteria.kind == "poses"
    with tracked(source, "Playing") as frames:
        if map_ is None:
            replay = close_loops(LoopCloser(config, mask=mask), frames, hide_poses=hidden)
        else:
            replay = localise(Localiser(map_, config, mask=mask), frames, hide_poses=hidden)
    note_another_camera(source, replay.map)
    return Evaluation(replay, truth_of(replay))


def _retrieve(map_: Map, source: Source, lists: Path, config: Config) -> Figures:
    from ppv_ros.evaluation.oxford import read_queries, retrieval_figures
    from ppv_ros.recognition.localiser import Localiser

    queries = read_queries(lists)
    with tracked(source, "Searching") as frames:
        return retrieval_figures(Localiser(map_, config), queries, frames)


def _write_json(path: Path | None, figures: Figures) -> None:
    if path:
        write_text(path, json.dumps(figures, indent=2) + "\n")


def _write_report(
    path: Path, evaluation: Evaluation, source: Source, map_path: Path | None
) -> None:
    from ppv_ros.evaluation.report import report_page

    title = f"{source.name} against {printable(map_path.name)}" if map_path else source.name
    write_text(path, report_page(evaluation, source, title), as_private_as=map_path)
