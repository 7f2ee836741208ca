"""Fit the confidence model, and show how it does on each data set when fitted without that one."""

from concurrent.futures import Executor, ProcessPoolExecutor
from pathlib import Path

import numpy as np
import typer

from ppv_ros.arrays import Array
from ppv_ros.calibration.drills import STRANGERS, distractors, drill
from ppv_ros.calibration.fitting import fit, outcomes
from ppv_ros.calibration.runs import Run
from ppv_ros.calibration.walks import rail_trials, read_images, real_trials, rendered_trials
from ppv_ros.config import Config
from ppv_ros.evaluation.calibration import expected_calibration_error
from ppv_ros.evaluation.plots import reliability_plot
from ppv_ros.features.front_ends import FRONT_ENDS
from ppv_ros.recognition.confidence import WEIGHTS
from ppv_ros.threads import limit_threads

SURE = 0.99
RENDERED = ("photo walls", "streets")


def collect(data: Path, config: Config, workers: Executor) -> list[Run]:
    random, pixels = np.random.default_rng(0), FRONT_ENDS[config.features].pixels
    photos = read_images(data / "photos", pixels)
    trials = [
        *rendered_trials(photos, random),
        *real_trials(data, pixels),
        *rail_trials(photos, random),
    ]
    crowd, drills = distractors(photos, config), []
    for number, trial in enumerate(trials):
        # The walls are made of the distractors' own photos, so the two are kept apart.
        strange = [t for t in trials if t.data_set not in (trial.data_set, "photo walls")]
        images = [image for other in strange for image in other.queried.images]
        strangers = [images[n] for n in np.sort(random.choice(len(images), STRANGERS))]
        crowded = trial.data_set != "photo walls" and number % 2 == 0
        drills.append(workers.submit(drill, trial, strangers, crowd if crowded else None, config))
    return [run for each in drills for run in each.result()]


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
    with ProcessPoolExecutor(initializer=limit_threads, initargs=(1,)) as workers:
        runs = collect(data, Config(features=features), workers)
        names = list(dict.fromkeys(run.data_set for run in runs))
        rendered = [run for run in runs if run.data_set in RENDERED]
        subsets = ([run for run in runs if run.data_set != name] for name in names)
        shipped, rendered_only, *without = workers.map(fit, [runs, rendered, *subsets])
    (output / f"{features}.json").write_text(shipped.as_json(), encoding="utf-8")
    typer.echo(
        "| left out | guesses | right | right and sure | wrong and sure | calibration error |"
    )
    held_out = []
    for name, weights in zip(names, without, strict=True):
        held_out.append(outcomes([run for run in runs if run.data_set == name], weights))
        report(name, *held_out[-1])
    confidences, right = map(np.concatenate, zip(*held_out, strict=True))
    report("each in turn", confidences, right)
    report(
        "all real sets",
        *outcomes([run for run in runs if run.data_set not in RENDERED], rendered_only),
    )
    if plot:
        reliability_plot(confidences, right).savefig(plot)


if __name__ == "__main__":
    typer.run(main)
