"""`ppv eval`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ppv_ros.cli.options import (
    SOURCE_HELP,
    Reading,
    Settings,
    path_argument,
    path_option,
    with_options,
)
from ppv_ros.cli.outputs import check_outputs, check_text_output, is_stdout, text_output
from ppv_ros.cli.terminal import counted, say, tracked, warn
from ppv_ros.config import Config
from ppv_ros.errors import InputError
from ppv_ros.evaluation.criteria import ANGLE, FAR_FRAMES, RADIUS, TOLERANCE, Criteria

if TYPE_CHECKING:
    from ppv_ros.evaluation.result import Evaluation
    from ppv_ros.frame import Image
    from ppv_ros.mapping.map import Map
    from ppv_ros.sources import Source

FELL_SHORT = 3  # the exit status; 1 and 2 mean that nothing was measured
STRETCHES_LISTED = 10


def _option(name: str, text: str, default: object = None, **limits: Any) -> Any:
    shown = f"{text}  [default: {default}]" if default else text
    return typer.Option(metavar=name, help=shown, show_default=False, **limits)


_TRUTH_HELP = (
    "poses, index (aligned frame numbers), folders (their names), a CSV of frame,match_frame "
    "pairs, or a folder of Oxford or Paris lists."
)
_FAR_HELP = "Frames or metres. A guess between right and this far off counts as neither."


@with_options("threshold", "single_frame", "exclude_recent", "features", "threads")
def evaluate(
    paths: Annotated[list[Path], path_argument("[MAP] SOURCE", SOURCE_HELP)],
    truth: Annotated[str | None, _option("KIND|PATH", _TRUTH_HELP, "poses, with --poses")] = None,
    tolerance: Annotated[int | None, _option("FRAMES", "Right if this near.", TOLERANCE)] = None,
    radius: Annotated[float | None, _option("METRES", "Right if this near.", RADIUS)] = None,
    angle: Annotated[
        float | None, _option("DEGREES", "Right if turned this little.", ANGLE)
    ] = None,
    wrong_beyond: Annotated[
        float | None, _option("DISTANCE", _FAR_HELP, f"{FAR_FRAMES} frames, or twice the radius")
    ] = None,
    same_visit: Annotated[
        int | None, _option("FRAMES", "An unlisted loop shorter than this counts as neither.")
    ] = None,
    min_recall: Annotated[
        float | None, _option("SHARE", "Exit with 3 under this recall.", min=0, max=1)
    ] = None,
    max_wrong: Annotated[
        int | None, _option("COUNT", "Exit with 3 if more are wrongly recognised.", min=0)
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
    truth = truth or ("poses" if reading.poses else None)
    try:
        criteria = Criteria(truth, tolerance, radius, angle, wrong_beyond, same_visit)
    except InputError as error:
        raise typer.BadParameter(str(error)) from None
    gated = min_recall is not None or max_wrong is not None
    lists = criteria.file if criteria.file and criteria.file.is_dir() else None
    _refuse(len(map_paths) > 1, "give one source, after at most one map")
    _refuse(gated and not truth, "--min-recall and --max-wrong need a --truth")
    _refuse(truth == "poses" and not reading.poses, "--truth poses needs --poses")
    _refuse(
        map_paths and settings.keys() & {"exclude_recent", "features"},
        "--exclude-recent and --features are for loop closure, with no map",
    )
    _refuse(
        lists and (not map_paths or report or gated),
        "a folder of lists needs a map, and takes no --report, --min-recall or --max-wrong",
    )

    source = reading.spec(source_path).open()
    truth_files = list(lists.iterdir()) if lists else [criteria.file]
    check_outputs([report, json_path], [*map_paths, reading.mask, *truth_files, *source.files])
    for output in (report, json_path):
        check_text_output(output)
    map_ = Map.load(map_paths[0]) if map_paths else None
    config, mask = Config(**settings), reading.read_mask()
    aside = is_stdout(json_path) or is_stdout(report)
    if lists and map_ is not None:
        _write_json(json_path, _retrieve(map_, source, lists, config, aside))
        return

    evaluation = _replay(map_, source, criteria, config, mask)
    print_summary(evaluation, err=aside)
    _write_json(json_path, evaluation.figures)
    if report:
        from ppv_ros.evaluation.report import report_page

        title = f"{source.name} against {map_paths[0].name}" if map_paths else source.name
        with text_output(report) as file:
            file.write(report_page(evaluation, source, title))
    _hold_to(evaluation.figures, min_recall, max_wrong)


def print_summary(evaluation: Evaluation, *, err: bool = False) -> None:
    from ppv_ros.evaluation.result import HEADLINES

    figures = evaluation.figures
    rows = {"frames": _listed(figures["states"])}
    rows |= {HEADLINES[name]: value for name, value in evaluation.headlines().items()}
    if evaluation.truth:
        rows["frames with a right answer"] = str(figures["findable"])
        rows["recognised"] = _listed(figures["recognised"])
    times = figures["milliseconds"].items()
    rows["ms a frame"] = ", ".join(f"{stage} {time['mean']:.1f}" for stage, time in times)
    say(figures["truth"] or "No ground truth: see --truth.", err=err)
    for name, value in rows.items():
        say(f"  {name:<28}{value}", err=err)
    stretches = figures["weak_stretches"]
    for stretch in stretches[:STRETCHES_LISTED]:
        say("Frames {first_frame} to {last_frame}: {advice}".format_map(stretch), err=err)
    if len(stretches) > STRETCHES_LISTED:
        say(f"--json lists all {len(stretches)} weak stretches.", err=err)


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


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

    truth_of, hidden = criteria.prepare(map_), criteria.kind == "poses"
    with tracked(source, "Playing") as frames:
        if map_ is None:
            replay = close_loops(LoopCloser(config, mask=mask), frames, hide_poses=hidden)
        else:
            replay = localise(Localiser(map_, config, mask=mask), frames, hide_poses=hidden)
    return Evaluation(replay, truth_of(replay))


def _retrieve(map_: Map, source: Source, lists: Path, config: Config, err: bool) -> dict[str, Any]:
    from ppv_ros.evaluation.oxford import read_queries, retrieval_figures
    from ppv_ros.recognition.localiser import Localiser

    queries = read_queries(lists)
    with tracked(source, "Searching") as frames:
        figures = retrieval_figures(Localiser(map_, config), queries, frames)
    for name, score in figures["average_precisions"].items():
        say(f"  {name:<28}{score:.3f}", err=err)
    say(f"mean average precision {figures['mean_average_precision']:.3f}", err=err)
    if absent := figures["unmapped_images"]:
        warn(f"the map lacks {counted(absent, 'image')} of the lists, which count as missed")
    return figures


def _write_json(path: Path | None, figures: dict[str, Any]) -> None:
    if path:
        with text_output(path) as file:
            print(json.dumps(figures, indent=2), file=file)


def _hold_to(figures: dict[str, Any], min_recall: float | None, max_wrong: int | None) -> None:
    faults = []
    if min_recall is not None and figures["recall"] is None:
        faults.append("no frame has a right answer, so there is no recall to hold to --min-recall")
    elif min_recall is not None and not figures["recall"] >= min_recall:
        faults.append(f"recall {figures['recall']:.4f} is under --min-recall {min_recall:g}")
    if max_wrong is not None and (wrong := figures["recognised"]["wrong"]) > max_wrong:
        faults.append(f"{wrong} wrongly recognised is over --max-wrong {max_wrong}")
    if faults:
        warn("; ".join(faults))
        raise typer.Exit(FELL_SHORT)
