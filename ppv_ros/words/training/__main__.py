"""Train a front end's default model on a folder of unrelated photos."""

from pathlib import Path

import typer
from safetensors.numpy import save

from ppv_ros.sources import open_source
from ppv_ros.words.model import MODELS
from ppv_ros.words.training.train import train


def main(photos: Path, features: str = "fast", output: Path = MODELS) -> None:
    """Write OUTPUT/FEATURES.safetensors."""
    images = (frame.image for frame in open_source(photos) if frame.image is not None)
    (output / f"{features}.safetensors").write_bytes(save(train(images, features).arrays()))


typer.run(main)
