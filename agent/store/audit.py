"""Who changed what, and when. Record an entry in the transaction that makes the change."""

from sqlite3 import Connection
from typing import Final

from msgspec import Struct

from agent import times
from agent.store.conditions import holds_text

MAX_DETAIL: Final = 2_000  # characters; some details quote what a stranger typed at the login page
MAX_WHO: Final = 100

_MATCHES: Final = holds_text("who || ' ' || action || ' ' || detail")


class Entry(Struct, frozen=True):
    id: int
    time: int
    who: str
    action: str  # "area.verb", such as "baseline.accept"
    detail: str


def record(db: Connection, who: str, action: str, detail: str = "") -> None:
    db.execute(
        "INSERT INTO audit (time, who, action, detail) VALUES (?, ?, ?, ?)",
        (times.now(), who[:MAX_WHO], action, detail[:MAX_DETAIL]),
    )


def page(db: Connection, *, before: int | None = None, limit: int = 50, text: str | None = None) -> list[Entry]:
    """The newest entries, or those older than the entry with the id `before`, that hold `text`."""
    rows = db.execute(
        f"""SELECT * FROM audit WHERE id < coalesce(:before, 1e19) AND (:text IS NULL OR {_MATCHES})
            ORDER BY id DESC LIMIT :limit""",
        {"before": before, "limit": limit, "text": text},
    )
    return [Entry(*row) for row in rows]


def unsent(db: Connection, limit: int) -> list[Entry]:
    """The oldest entries that the outputs have not had yet."""
    rows = db.execute("SELECT * FROM audit WHERE id > (SELECT id FROM audit_sent) ORDER BY id LIMIT ?", (limit,))
    return [Entry(*row) for row in rows]


def mark_sent(db: Connection, last: Entry) -> None:
    db.execute("UPDATE audit_sent SET id = ?", (last.id,))
