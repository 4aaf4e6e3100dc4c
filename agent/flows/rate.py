"""Counting events in short spans of time."""

from typing import Final

from mypy_extensions import i64, mypyc_attr

from agent.times import SECOND

SPAN: Final = 2 * SECOND


@mypyc_attr(acyclic=True)
class Rate:
    def __init__(self, time: i64) -> None:
        self.since: i64 = time
        self.count: i64 = 0
        self.busy_spans: i64 = 0  # of the earlier spans, less the quiet ones

    def add(self, time: i64, busy: i64) -> i64:
        """Returns the count in the current span. A span is busy from `busy` events on."""
        if not 0 <= time - self.since < SPAN:
            self.busy_spans += 1 if self.count >= busy else -1
            self.since = time
            self.count = 0
        self.count += 1
        return self.count
