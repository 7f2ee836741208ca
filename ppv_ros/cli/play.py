"""`ppv play`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from ppv_ros.cli.options import option, path_argument
from ppv_ros.cli.terminal import counted, place_name, say, warn
from ppv_ros.errors import InputError

_LOCKSTEP_WAIT_SECONDS = 120.0  # a node's first start compiles
_WAIT_SECONDS = 3.0


def play(
    bag_path: Annotated[Path, path_argument("BAG", "A ROS 1 or ROS 2 bag.")],
    topic: Annotated[str | None, option("NAME", "The only image topic to publish.")] = None,
    lockstep: Annotated[
        bool, typer.Option("--lockstep", help="Wait for the answer to each image, and drop none.")
    ] = False,
    speed: Annotated[float, option("TIMES", "Of real time, if not in lockstep.")] = 1.0,
    loop: Annotated[bool, typer.Option("--loop", help="Start again at the end.")] = False,
    answers: Annotated[str, option("TOPIC", "Where a node publishes its answers.")] = "/place",
    wait: Annotated[
        float | None,
        option(
            "SECONDS",
            "How long to wait for a node to listen, or to answer.",
            f"{_WAIT_SECONDS:g}, or {_LOCKSTEP_WAIT_SECONDS:g} in lockstep",
        ),
    ] = None,
) -> None:
    """Publish a bag's images, poses and clock on their own topics, and print a node's answers."""
    from ppv_ros.sources.bag_images import camera_topic
    from ppv_ros.sources.bags import Bag

    if wait is None:
        wait = _LOCKSTEP_WAIT_SECONDS if lockstep else _WAIT_SECONDS
    if not (speed > 0 and wait >= 0):
        raise typer.BadParameter("--speed must be over 0, and --wait at least 0")
    bag = Bag(Path(os.path.expanduser(bag_path)))  # noqa: PTH111 (Path raises on ~unknown)
    camera = camera_topic(bag, topic) if topic or lockstep else None
    try:
        from ppv_ros.nodes.player import open_player
    except ImportError as error:
        raise InputError(
            f"playing needs ROS 2 and a sourced workspace with ppv_ros built in it ({error})"
        ) from None

    with open_player(bag, camera, answers, lambda answer: say(_line(answer))) as player:
        player.wait_for_listener(wait, must_answer=lockstep)
        while True:
            if lockstep:
                player.play_in_lockstep(wait)
            else:
                player.play_in_time(speed)
            if not (loop and player.played):
                break
        player.finish()
    for note in bag.notes:
        warn(note)
    if player.skipped:
        warn(f"skipped {counted(player.skipped, 'malformed message')}")
    say(f"played {counted(player.played, 'image')}", err=True)


def _line(answer: Any) -> str:
    if answer.state == answer.RECOGNISED:
        verdict = place_name(answer.place_id, answer.label)
    else:
        state = "ambiguous" if answer.state == answer.AMBIGUOUS else "unknown"
        verdict = f"{state}: {answer.reason}"
    return f"frame {answer.frame:<7}{verdict:<32} confidence {answer.confidence:.3f}"
