"""Time is whole microseconds since the Unix epoch, UTC, everywhere in the gateway."""

import time
from datetime import UTC, datetime, timedelta
from typing import Final

MILLISECOND: Final = 1_000
SECOND: Final = 1_000_000
MINUTE: Final = 60_000_000
HOUR: Final = 3_600_000_000
DAY: Final = 86_400_000_000
LATEST: Final = 253_402_000_000_000_000  # late in the year 9999, where `datetime` ends

_EPOCH: Final = datetime(1970, 1, 1, tzinfo=UTC)


def now() -> int:
    return time.time_ns() // 1000


def to_datetime(moment: int) -> datetime:
    return _EPOCH + timedelta(microseconds=moment)


def from_datetime(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)


def span_text(span: int) -> str:
    """A length of time in its largest unit that gives at least 2: "90 seconds", "3 hours"."""
    for unit, name in ((365 * DAY, "years"), (DAY, "days"), (HOUR, "hours"), (MINUTE, "minutes")):
        if span >= 2 * unit:
            return f"{round(span / unit)} {name}"
    return f"{span / SECOND:.3g} seconds"
