"""The page of a replay."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ppv_ros.evaluation import metrics, plots
from ppv_ros.evaluation.layout import floor_plan
from ppv_ros.evaluation.metrics import Outcome
from ppv_ros.evaluation.page import figure_address, image_address, page
from ppv_ros.evaluation.result import HEADLINES, Evaluation
from ppv_ros.evaluation.stretches import Stretch
from ppv_ros.evaluation.truth import Verdict
from ppv_ros.frame import Frame

PAIRS_SHOWN = 4  # of each kind
STRETCHES_SHOWN = 24
MATCHES_DRAWN = 30
APART = 5  # frames; two nearer than this would show the same thing twice
PAIR_HEIGHT = 240
GUTTER = 6

_Picture = tuple[str | None, tuple[int, int]]  # its address, and the original's width and height


def report_page(evaluation: Evaluation, frames: Iterable[Frame], title: str) -> str:
    """`frames` are those that were played: the few that the page shows are read again."""
    galleries = _galleries(evaluation)
    longest = sorted(evaluation.stretches, key=lambda s: -len(s.failures))[:STRETCHES_SHOWN]
    stretches = sorted(longest, key=_middle)
    wanted = {o.answer.shot.frame for shown in galleries.values() for o in shown}
    pictures = _pictures(frames, wanted | set(map(_middle, stretches)))
    return page(
        "report.html",
        title=title,
        figures=evaluation.figures,
        headlines=evaluation.headlines(),
        meanings=HEADLINES,
        charts=_charts(evaluation),
        has_plan=floor_plan([a.shot.pose for a in evaluation.replay.answers]) is not None,
        stretches=[{**s.summary(), "picture": pictures[_middle(s)][0]} for s in stretches],
        galleries={
            name: [_pair(evaluation, o, pictures[o.answer.shot.frame]) for o in shown]
            for name, shown in galleries.items()
        },
    )


def _charts(evaluation: Evaluation) -> dict[str, str]:
    charts = {
        "route": plots.route_plot(evaluation),
        "confidence": plots.confidence_plot(evaluation),
    }
    if evaluation.truth:
        outcomes, figures = evaluation.outcomes, evaluation.figures
        curve = metrics.precision_recall(outcomes)
        charts["curve"] = plots.precision_recall_plot(
            curve, figures["recall"], figures["precision"]
        )
        charts["reliability"] = plots.reliability_plot(*metrics.decided(outcomes))
    return {name: figure_address(figure) for name, figure in charts.items()}


def _galleries(evaluation: Evaluation) -> dict[str, list[Outcome]]:
    rising = sorted(evaluation.outcomes, key=lambda outcome: outcome.answer.match.confidence)
    return {
        "mistakes": _spread([o for o in rising[::-1] if o.verdict is Verdict.WRONG]),
        "misses": _spread([o for o in rising if o.missed]),
        "weakest": _spread([o for o in rising if o.recognised and not o.mistaken]),
    }


def _spread(ranked: Sequence[Outcome]) -> list[Outcome]:
    chosen: list[Outcome] = []
    for outcome in ranked:
        gaps = (abs(outcome.answer.shot.frame - other.answer.shot.frame) for other in chosen)
        if len(chosen) < PAIRS_SHOWN and min(gaps, default=APART) >= APART:
            chosen.append(outcome)
    return chosen


def _middle(stretch: Stretch) -> int:
    return stretch.failures[len(stretch.failures) // 2].answer.shot.frame


def _pictures(frames: Iterable[Frame], wanted: set[int]) -> dict[int, _Picture]:
    pictures: dict[int, _Picture] = dict.fromkeys(wanted, (None, (4, 3)))
    last = max(wanted, default=-1)
    for frame in frames:
        if frame.index in wanted and frame.image is not None:
            height, width = frame.image.shape[:2]
            pictures[frame.index] = image_address(frame.image), (width, height)
        if frame.index >= last:
            break
    return pictures


def _pair(evaluation: Evaluation, outcome: Outcome, played: _Picture) -> dict[str, Any]:
    """A frame beside its best guess at one height, with the lines that join their matches."""
    match, map_ = outcome.answer.match, evaluation.replay.map
    guess: _Picture = None, played[1]
    place = None
    if match.candidates:
        keyframe = map_.keyframe(match.candidates[0])
        guess = image_address(map_.thumbnail(match.candidates[0])), keyframe.size
        place = map_.places[keyframe.place_id]
    left_scale, right_scale = (PAIR_HEIGHT / height for _, (_, height) in (played, guess))
    left_width, right_width = left_scale * played[1][0], right_scale * guess[1][0]
    shift = left_width + GUTTER
    lines = np.hstack([left_scale * match.pixels, right_scale * match.match_pixels + (shift, 0)])
    return {
        "outcome": outcome,
        "place": place,
        "size": (shift + right_width, PAIR_HEIGHT),
        "sides": [(played[0], 0, left_width), (guess[0], shift, right_width)],
        "lines": lines[:: len(lines) // MATCHES_DRAWN + 1].round().astype(int).tolist(),
    }
