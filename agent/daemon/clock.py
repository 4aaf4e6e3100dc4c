"""Noticing that the wall clock was set, as NTP does on a box that booted without the time."""

import time
from typing import Final

from agent import times

SMALLEST_STEP: Final = 2 * times.SECOND  # anything less disturbs no window, and slewing is far slower


class Clock:
    def __init__(self) -> None:
        self.steps = 0
        self._offset = _offset()

    def step(self) -> int:
        """How far the clock has jumped since the last call; usually 0."""
        before, self._offset = self._offset, _offset()
        if abs(self._offset - before) < SMALLEST_STEP:
            return 0
        self.steps += 1
        return self._offset - before


def _offset() -> int:
    return times.now() - time.monotonic_ns() // 1000
