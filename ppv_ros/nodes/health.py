"""What a node tells /diagnostics."""

from __future__ import annotations

import time
from collections import Counter
from statistics import fmean
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from ppv_ros.nodes.feed import LOSS_ADVICE, Feed
from ppv_ros.recognition.match import Match

REMINDER_SECONDS = 30.0  # between two logs of the same trouble
_SILENCE_SECONDS = 3.0
_COUNTS = ("received", "answered", "dropped", "late", "failed", "recognised")


class Timing(NamedTuple):
    """Seconds spent on one frame."""

    locate: float  # in the core
    delay: float  # from its arrival to its answer
    age: float  # from its stamp to its answer


class Health:
    """Counts since activation, and rates and times since the last report."""

    def __init__(self, camera: Feed) -> None:
        self.counts: Counter[str] = Counter(dict.fromkeys(_COUNTS, 0))
        self.problem = ""  # with the latest frame
        self._camera = camera
        self._timings: list[Timing] = []
        self._heard = self._reported = time.monotonic()
        self._lost_before = 0
        self._logged = ("", 0.0)

    @property
    def silent(self) -> bool:
        return time.monotonic() - self._heard > _SILENCE_SECONDS

    def hear(self) -> None:
        self.counts["received"] += 1
        self._heard = time.monotonic()

    def record(self, match: Match, timing: Timing) -> None:
        self.counts.update(("answered", str(match.reason) or "recognised"))
        self._timings.append(timing)

    def report(self, warning: str) -> DiagnosticStatus:
        timings, self._timings = self._timings, []
        now, lost = time.monotonic(), self._camera.lost
        values = {"rate_hz": f"{len(timings) / (now - self._reported):.1f}"}
        for name, seconds in zip(Timing._fields, zip(*timings, strict=True), strict=False):
            values[f"{name}_ms"] = f"{1000 * fmean(seconds):.2f}"
        counts = {**self.counts, "lost": lost}
        values.update((name, str(count)) for name, count in counts.items())
        level, message = self._verdict(lost - self._lost_before > len(timings) / 4, warning)
        self._reported, self._lost_before = now, lost
        return DiagnosticStatus(
            level=level,
            message=message,
            hardware_id=self._camera.topic,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )

    def is_worth_logging(self, status: DiagnosticStatus) -> bool:
        """Trouble is logged when it is new, and again now and then."""
        (message, when), now = self._logged, time.monotonic()
        is_repeat = status.message == message and now - when < REMINDER_SECONDS
        if status.level == DiagnosticStatus.OK or is_repeat:
            return False
        self._logged = (status.message, now)
        return True

    def _verdict(self, losing: bool, warning: str) -> tuple[bytes, str]:
        if self.silent:
            cause = self._camera.why_silent()
            return DiagnosticStatus.WARN, f"no image on {self._camera.topic}: {cause}"
        if self.problem:
            return DiagnosticStatus.ERROR, f"cannot use the image: {self.problem}"
        if warning or losing:
            return DiagnosticStatus.WARN, warning or LOSS_ADVICE
        return DiagnosticStatus.OK, "running"
