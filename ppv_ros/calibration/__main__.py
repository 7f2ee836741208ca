"""Fit the confidence model, and show how it does on each data set when fitted without that one."""

from pathlib import Path

import numpy as np
import typer

from ppv_ros.arrays import Array
from ppv_ros.calibration.drills import distractors, drill
from ppv_ros.calibration.fitting import fit, outcomes
from ppv_ros.calibration.runs import Run
from ppv_ros.calibration.walks import read_images, real_trials, rendered_trials
from ppv_ros.config import Config
from ppv_ros.evaluation.calibration import expected_calibration_error
from ppv_ros.evaluation.plots import reliability_plot
from ppv_ros.features.front_ends import FRONT_ENDS
from ppv_ros.recognition.confidence import WEIGHTS
from ppv_ros.threads import limit_threads

SURE = 0.99
RENDERED = ("photo walls", "streets")


def collect(data: Path, config: Config) -> list[Run]:
    random, pixels = np.random.default_rng(0), FRONT_ENDS[config.features].pixels
    photos = read_images(data / "photos", pixels)
    trials = [*rendered_trials(photos, random), *real_trials(data, pixels)]
    crowd = distractors(photos, config)
    runs: list[Run] = []
    for number, trial in enumerate(trials):
        # The walls are made of the distractors' own photos, so the two are kept apart.
        strange = [t for t in trials if t.data_set not in (trial.data_set, "photo walls")]
        strangers = [image for other in strange for image in other.queried.images]
        crowded = trial.data_set != "photo walls" and number % 2 == 0
        runs += drill(trial, strangers, crowd if crowded else None, config, random)
    return runs


def report(name: str, confidences: Array, right: Array) -> None:
    sure = confidences >= SURE
    error = expected_calibration_error(confidences, right)
    counts = f"{len(right)} | {right.sum()} | {(sure & right).sum()} | {(sure & ~right).sum()}"
    typer.echo(f"| {name} | {counts} | {error:.3f} |")


def main(
    data: Path, features: str = "fast", output: Path = WEIGHTS, plot: Path | None = None
) -> None:
    """Fit on the photos and routes under DATA, and write OUTPUT/FEATURES.json."""
    limit_threads(1)
    runs, held_out = collect(data, Config(features=features)), []
    (output / f"{features}.json").write_text(fit(runs).as_json(), encoding="utf-8")
    typer.echo(
        "| left out | guesses | right | right and sure | wrong and sure | calibration error |"
    )
    for name in dict.fromkeys(run.data_set for run in runs):
        without = fit([run for run in runs if run.data_set != name])
        held_out.append(outcomes([run for run in runs if run.data_set == name], without))
        report(name, *held_out[-1])
    confidences, right = map(np.concatenate, zip(*held_out, strict=True))
    report("each in turn", confidences, right)
    rendered_only = fit([run for run in runs if run.data_set in RENDERED])
    report(
        "all real sets",
        *outcomes([run for run in runs if run.data_set not in RENDERED], rendered_only),
    )
    if plot:
        reliability_plot(confidences, right).savefig(plot)


if __name__ == "__main__":
    typer.run(main)
