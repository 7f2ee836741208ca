"""A replay together with what its ground truth makes of it."""

from __future__ import annotations

from typing import Any

from ppv_ros.evaluation import metrics
from ppv_ros.evaluation.replay import RANKS, Replay
from ppv_ros.evaluation.stretches import weak_stretches
from ppv_ros.evaluation.truth import Truth

HEADLINES = {
    "coverage": "frames recognised",
    "recall": "recall at the threshold",
    "precision": "precision at the threshold",
    **{f"recall_at_{k}": f"recall@{k}" for k in RANKS},
    "recall_at_100_precision": "recall at 100% precision",
    "average_precision": "average precision",
    "expected_calibration_error": "calibration error",
}


class Evaluation:
    """`figures` is ready for JSON. With no truth it holds coverage and timing alone."""

    def __init__(self, replay: Replay, truth: Truth | None = None) -> None:
        self.replay = replay
        self.truth = truth
        self.outcomes = metrics.judged(replay.answers, replay.keyframes, truth)
        self.stretches = weak_stretches(self.outcomes, closes_loops=replay.closes_loops)
        self.figures: dict[str, Any] = {
            "task": "loop_closure" if replay.closes_loops else "localisation",
            "truth": truth.rule if truth else None,
            **metrics.coverage(replay.answers),
            **(metrics.accuracy(self.outcomes) if truth else {}),
            "milliseconds": metrics.timing(replay.answers),
            "weak_stretches": [stretch.summary() for stretch in self.stretches],
            "config": replay.config.model_dump(mode="json"),
            "map": replay.map.info(),
        }

    def headlines(self) -> dict[str, str]:
        """The main ratios in words, by their names in `figures`."""
        ratios = {name: self.figures[name] for name in HEADLINES if name in self.figures}
        return {name: "n/a" if value is None else f"{value:.3f}" for name, value in ratios.items()}
