"""Counters that rise when a person edits an area, so that the daemon notices edits made by any process."""

from collections import Counter
from sqlite3 import Connection


def bump(db: Connection, area: str) -> None:
    db.execute("INSERT INTO revisions VALUES (?, 1) ON CONFLICT DO UPDATE SET revision = revision + 1", (area,))


def current(db: Connection) -> Counter[str]:
    """Each area's revision, which is 0 until its first edit."""
    return Counter(dict(db.execute("SELECT area, revision FROM revisions").fetchall()))
