"""DNP3 traffic over time, totalled as windows are stored. The totals outlive the windows."""

from collections import defaultdict
from collections.abc import Sequence
from sqlite3 import Connection
from typing import Final

from msgspec import Struct

from agent.events import Verdict, Window
from agent.flows.schema import FEATURES, NORMAL
from agent.times import MINUTE

GRAIN: Final = MINUTE
MAX_SPREAD: Final = 60  # minutes; a window is far shorter, unless the clock stepped within it

_PACKETS: Final = FEATURES.index("TotPktsInFlow")


class Totals(Struct):
    start: int
    packets: int = 0
    windows: int = 0
    attack_windows: int = 0


def count(db: Connection, windows: Sequence[Window], verdicts: Sequence[Verdict]) -> None:
    """A window counts in the minute in which it ends; its packets are spread evenly over its span."""
    minutes: defaultdict[int, list[float]] = defaultdict(lambda: [0, 0, 0])
    for window, verdict in zip(windows, verdicts, strict=True):
        end = window.end + 1
        start = min(max(window.start, end - MAX_SPREAD * GRAIN), window.end)
        for minute in range(start - start % GRAIN, end, GRAIN):
            share = (min(end, minute + GRAIN) - max(start, minute)) / (end - start)
            minutes[minute][0] += share * window.features[_PACKETS]
        minutes[minute][1] += 1
        minutes[minute][2] += verdict.label != NORMAL
    db.executemany(
        """INSERT INTO traffic VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET packets = packets + excluded.packets,
           windows = windows + excluded.windows, attack_windows = attack_windows + excluded.attack_windows""",
        ((minute, *sums) for minute, sums in minutes.items()),
    )


def over_time(db: Connection, since: int, until: int, step: int) -> list[Totals]:
    """Totals for every step from `since`, the empty ones too. Both should be whole minutes."""
    steps = [Totals(start) for start in range(since, until, step)]
    for index, packets, windows, attacks in db.execute(
        """SELECT (start - :since) / :step, sum(packets), sum(windows), sum(attack_windows) FROM traffic
           WHERE start >= :since AND start < :until GROUP BY 1""",
        {"since": since, "until": until, "step": step},
    ):
        steps[index] = Totals(steps[index].start, round(packets), windows, attacks)
    return steps


def span(db: Connection) -> tuple[int, int] | None:
    """From the start of the first minute with traffic to the end of the last."""
    first, last = db.execute("SELECT (SELECT min(start) FROM traffic), (SELECT max(start) FROM traffic)").fetchone()
    return None if first is None else (first, last + GRAIN)
