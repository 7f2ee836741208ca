"""A source's answers as a CSV, or as lines for a person, and their summary."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from decimal import Decimal
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from ppv_ros.cli.outputs import as_text, csv_rows, is_stdout
from ppv_ros.cli.terminal import counted, place_name, say, tracked, warn
from ppv_ros.frame import Frame
from ppv_ros.recognition.match import Match, State

if TYPE_CHECKING:
    from ppv_ros.mapping.map import Map
    from ppv_ros.sources import Source

COLUMNS = (
    *("frame", "stamp", "state", "reason", "place_id", "label", "confidence"),
    *("match_recording", "match_frame"),
)


def csv_row(frame: Frame, match: Match) -> list[object]:
    return [
        frame.index,
        f"{Decimal(frame.stamp_ns).scaleb(-9):.9f}",
        match.state,
        match.reason,
        match.place_id,
        as_text(match.label),
        float(match.confidence),
        match.match_recording,
        match.match_frame,
    ]


def answer_all(source: Source, answer: Callable[[Frame], Match], csv: Path | None) -> None:
    """Write a row for each frame, or with no `csv` a line for each stretch with one answer."""
    tally: Counter[tuple[State, str]] = Counter()
    started = time.perf_counter()

    def answered(frame: Frame) -> tuple[Frame, Match]:
        match = answer(frame)
        tally[match.state, match.reason] += 1
        return frame, match

    with ExitStack() as stack:
        write = stack.enter_context(csv_rows(csv, COLUMNS)) if csv else None
        answers = map(answered, stack.enter_context(tracked(source, "Reading")))
        if write is None:
            print_stretches(answers)
        else:
            for frame, match in answers:
                write(csv_row(frame, match))
    say(_summary(tally, time.perf_counter() - started), err=is_stdout(csv))


def note_another_camera(source: Source, map_: Map) -> None:
    """Call it once the source has been read. Photos of many sizes get no note."""
    mapped = {(width, height) for width, height in map_.atlas.keyframes["size"].tolist()}
    if len(source.sizes) == len(mapped) == 1 and source.sizes != mapped:
        ours, theirs = ("{}x{}".format(*min(sizes)) for sizes in (source.sizes, mapped))
        warn(
            f"{source.name} is {ours}, and the map was made at {theirs}: "
            "that works if they see about the same field of view"
        )


def print_stretches(answers: Iterable[tuple[Frame, Match]]) -> None:
    for verdict, stretch in groupby(answers, lambda pair: _verdict(pair[1])):
        scores = [(frame.index, match.confidence) for frame, match in stretch]
        first, last = scores[0][0], scores[-1][0]
        frames = f"frame {first}" if first == last else f"frames {first}-{last}"
        least = min(confidence for _, confidence in scores)
        say(
            f"{frames:<20}{verdict}"
            + (f", confidence {least:.3f}" if verdict.startswith("place") else "")
        )


def _verdict(match: Match) -> str:
    recognised = match.state is State.RECOGNISED
    return place_name(match.place_id, match.label) if recognised else str(match.state)


def _summary(tally: Counter[tuple[State, str]], seconds: float) -> str:
    parts = []
    for state in State:
        reasons = {reason: count for (of, reason), count in tally.most_common() if of is state}
        detail = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items())
        explained = f" ({detail})" if reasons and state is State.UNKNOWN else ""
        parts.append(f"{sum(reasons.values()):,} {state}{explained}")
    return f"{counted(tally.total(), 'frame')} in {seconds:.1f} s: {', '.join(parts)}"
