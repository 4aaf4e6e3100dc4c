"""The stored traffic as acts, for trying a rule on it."""

from collections.abc import Iterator
from sqlite3 import Connection

from agent.rules.scope import Act, Action


def span(db: Connection) -> tuple[int, int] | None:
    """The first and last time of any window or control."""
    edges = db.execute(
        """SELECT (SELECT min(end) FROM windows), (SELECT max(end) FROM windows),
                  (SELECT min(time) FROM controls), (SELECT max(time) FROM controls)"""
    ).fetchone()
    known = [edge for edge in edges if edge is not None]
    return (min(known), max(known)) if known else None


def controls(db: Connection, *, since: int, until: int) -> Iterator[tuple[Act, int, int]]:
    """Each control of a point, how often it was asked for, and when last."""
    for master, outstation, address, point, count, last in db.execute(
        """SELECT master, outstation, address, point, count(*), max(time) FROM controls
           WHERE time >= ? AND time < ? GROUP BY 4, 3, 2, 1""",
        (since, until),
    ):
        yield (
            Act(subject=master, action=Action.CONTROL, outstation=outstation, address=address, point=point),
            count,
            last,
        )
