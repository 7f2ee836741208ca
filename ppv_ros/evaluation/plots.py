"""Charts, as matplotlib figures that need no display."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from ppv_ros.evaluation.calibration import reliability
from ppv_ros.evaluation.layout import floor_plan, winding_rows
from ppv_ros.evaluation.metrics import Curve, Outcome
from ppv_ros.evaluation.result import Evaluation

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = {
    "unknown": "#8a94a0",
    "recognised": "#009e73",
    "ambiguous": "#e69f00",
    "wrong": "#d55e00",
}
LINE, FAINT, INK = "#0072b2", "#dde2e8", "#4a5563"
MOST_VECTOR_POINTS = 2000  # more are drawn as pixels, to keep the page small


def reliability_plot(confidences: ArrayLike, right: ArrayLike) -> Figure:
    """The share of right answers against their confidence, with the count in each bin."""
    figure, axes = _unit_chart("confidence", "share right")
    axes.plot([0, 1], [0, 1], color=COLOURS["unknown"], linestyle="--", linewidth=1)
    bins = reliability(confidences, right)
    for stated, share, answers in bins:
        area = 15 + 220 * answers / sum(b.answers for b in bins)
        axes.scatter(stated, share, area, color=LINE, clip_on=False, zorder=3)
        shift = 0, -16 if share > 0.5 else 10
        axes.annotate(
            str(answers), (stated, share), shift, textcoords="offset points", ha="center", size=8
        )
    return figure


def precision_recall_plot(curve: Curve, recall: float | None, precision: float | None) -> Figure:
    figure, axes = _unit_chart("recall", "precision")
    if len(curve.recall):
        steps = np.r_[0, curve.recall], np.r_[curve.precision[0], curve.precision]
        axes.step(*steps, color=LINE, linewidth=2)
    if recall is not None and precision is not None:
        green = COLOURS["recognised"]
        axes.scatter(recall, precision, 60, color=green, zorder=3, label="at the threshold")
        axes.legend(loc="lower left", frameon=False)
    return figure


def route_plot(evaluation: Evaluation) -> Figure:
    """The frames by state, on a floor plan or else in winding rows."""
    figure, axes = _chart(5.2, 3.4)
    outcomes = evaluation.outcomes
    points = floor_plan([outcome.answer.shot.pose for outcome in outcomes])
    if points is None:
        points = winding_rows(len(outcomes))
        axes.set_axis_off()
    axes.plot(*points.T, color=FAINT, linewidth=1, zorder=1)
    _scatter_states(axes, points, outcomes, 22)
    for end in (0, -1):
        name = f"frame {outcomes[end].answer.shot.frame}"
        if not end or len(outcomes) > 1:
            shift = 8, -12 if end else 5
            axes.annotate(name, tuple(points[end]), shift, textcoords="offset points", size=8)
    axes.set_aspect("equal", adjustable="datalim")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncol=4, frameon=False, fontsize=8)
    return figure


def confidence_plot(evaluation: Evaluation) -> Figure:
    figure, axes = _chart(12, 2.2)
    outcomes = evaluation.outcomes
    points = np.array([(o.answer.shot.frame, o.answer.match.confidence) for o in outcomes])
    for stretch in evaluation.stretches:
        first, last = (stretch.failures[end].answer.shot.frame for end in (0, -1))
        axes.axvspan(first - 0.5, last + 0.5, color=COLOURS["ambiguous"], alpha=0.12, linewidth=0)
    axes.axhline(evaluation.replay.config.threshold, color=INK, linestyle="--", linewidth=0.8)
    axes.plot(*points.T, color=FAINT, linewidth=1, zorder=1)
    _scatter_states(axes, points, outcomes, 12)
    axes.set(xlabel="frame", ylabel="confidence", ylim=(-0.05, 1.05), xmargin=0.01)
    return figure


def _scatter_states(
    axes: Axes, points: NDArray[np.float64], outcomes: Sequence[Outcome], area: float
) -> None:
    states = np.array(["wrong" if o.mistaken else o.answer.match.state.value for o in outcomes])
    for state, colour in COLOURS.items():
        if (chosen := states == state).any():
            x, y = points[chosen].T
            marker = "X" if state == "wrong" else "o"
            size = 3 * area if state == "wrong" else area
            dots = axes.scatter(x, y, size, color=colour, marker=marker, linewidth=0, label=state)
            dots.set(zorder=2, rasterized=len(points) > MOST_VECTOR_POINTS)


def _unit_chart(x: str, y: str) -> tuple[Figure, Axes]:
    figure, axes = _chart(3.4, 3.4)
    axes.set(xlabel=x, ylabel=y, xlim=(-0.02, 1.04), ylim=(-0.02, 1.04))
    return figure, axes


def _chart(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    axes = figure.add_subplot(axisbelow=True)
    axes.grid(color=FAINT, linewidth=0.6)
    for label in (axes.xaxis.label, axes.yaxis.label):
        label.set(size=9, color=INK)
    axes.tick_params(length=0, labelsize=8, colors=INK)
    for spine in axes.spines.values():
        spine.set_visible(False)
    return figure, axes
