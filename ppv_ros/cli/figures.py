"""An evaluation's figures, as lines for a person and as an exit status."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import typer

from ppv_ros.cli.terminal import counted, say, warn

if TYPE_CHECKING:
    from ppv_ros.evaluation.result import Evaluation

FELL_SHORT = 3  # the exit status; 1 and 2 mean that nothing was measured
STRETCHES_LISTED = 10

Figures = dict[str, Any]  # as `--json` writes them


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


def print_retrieval(figures: Figures, *, err: bool) -> None:
    for name, score in figures["average_precisions"].items():
        say(f"  {name:<28}{score:.3f}", err=err)
    say(f"mean average precision {figures['mean_average_precision']:.3f}", err=err)
    if absent := figures["unmapped_images"]:
        warn(f"the map lacks {counted(absent, 'image')} of the lists, which count as missed")


def hold_to(figures: Figures, min_recall: float | None, max_wrong: int | None) -> None:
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


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())
