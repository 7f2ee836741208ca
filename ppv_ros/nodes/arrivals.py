"""Which of the frames that arrive are answered."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from ppv_ros.sources.poses import CLOCK_JUMP_NS

_HANDOVER_SECONDS = 0.001

Item = TypeVar("Item")


class Strays:
    """Tells one frame that was overtaken from a clock that went back."""

    def __init__(self) -> None:
        self._latest_ns = 0
        self._last_was_stray = False

    def is_stray(self, stamp_ns: int) -> bool:
        slightly_late = stamp_ns != 0 and 0 < self._latest_ns - stamp_ns <= CLOCK_JUMP_NS
        self._last_was_stray = slightly_late and not self._last_was_stray
        if not self._last_was_stray:
            self._latest_ns = stamp_ns
        return self._last_was_stray


class NewestOnly(Generic[Item]):
    """A thread that works on the newest item offered, so that no queue builds up.

    It is apart from the executor so that poses, services and the clock are served meanwhile.
    """

    def __init__(self, work: Callable[[Item], None], max_rate: Callable[[], float]) -> None:
        self._work, self._max_rate = work, max_rate
        self._changed = threading.Condition()
        self._waiting: list[Item] = []
        self._stopping = self._idle = False
        self._thread = threading.Thread(target=self._run, name="frames", daemon=True)
        self._thread.start()

    def offer(self, item: Item) -> int:
        """Returns how many items this one displaced."""
        with self._changed:
            displaced, self._waiting = len(self._waiting), [item]
            self._changed.notify()
            if self._idle:  # stand aside, or the thread would wait for the interpreter's lock
                self._changed.wait(_HANDOVER_SECONDS)
        return displaced

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join()

    def _run(self) -> None:
        started = -float("inf")
        while taken := self._take(started):
            started = time.monotonic()
            self._work(taken.pop())

    def _take(self, last_start: float) -> list[Item]:
        with self._changed:
            while not self._stopping:
                rate = self._max_rate()
                rest = last_start + 1 / rate - time.monotonic() if rate else 0
                if self._waiting and rest <= 0:
                    taken, self._waiting, self._idle = self._waiting, [], False
                    self._changed.notify()
                    return taken
                self._idle = rest <= 0
                self._changed.wait(min(rest, 1) if self._waiting else None)  # the cap may change
            return []
