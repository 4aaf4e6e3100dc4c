"""Keeping the database within its age and size limits. Labels are never touched.

Incidents, the audit log and the control log are protected for 90 days. Those are counted as days on which the gateway
ran, not read off time stamps, so a clock that jumps from 1970 or to 2099 cannot age a record.
"""

from sqlite3 import Connection
from typing import Final

from agent.config import StoreConfig
from agent.store import audit
from agent.store.database import Store
from agent.times import DAY

PROTECTED_DAYS: Final = 90
BATCH: Final = 2_000  # rows to a statement: tens of milliseconds, so that an alert never queues long behind it
PACKET_BATCH: Final = 20  # these rows are whole capture files
SHRINK_PAGES: Final = 2_000  # 8 MiB
KEPT_CONTROLS: Final = 50_000  # the latest are kept whatever the size


def _oldest(table: str, condition: str, limit: int = BATCH) -> str:
    return f"DELETE FROM {table} WHERE rowid IN (SELECT rowid FROM {table} WHERE {condition} LIMIT {limit})"


def _unprotected(table: str, condition: str) -> str:
    mark = f"SELECT {table} FROM days_run ORDER BY id DESC LIMIT 1 OFFSET {PROTECTED_DAYS}"
    return _oldest(table, f"rowid <= ({mark}) AND {condition}")


_BY_AGE: Final = (
    _oldest("windows", "end < :windows"),
    _oldest("questions", "state IN ('answered', 'withdrawn') AND found < :windows", PACKET_BATCH),
    _oldest("traffic", "start < :records"),
    _oldest("suppressions", "end < :records"),
    _unprotected("incidents", "last < :records"),
    _unprotected("controls", "time < :records"),
    _unprotected("audit", "time < :records"),
)

# In the order in which they give way.
_BY_SIZE: Final = (
    _oldest("windows", "1 ORDER BY id"),
    _oldest(
        "question_packets", "id IN (SELECT id FROM questions WHERE state NOT IN ('waiting', 'open'))", PACKET_BATCH
    ),
    _unprotected("controls", "1"),
    _unprotected("incidents", "last < :protected"),
    _unprotected("audit", "1"),
    _oldest("incident_packets", "1 ORDER BY id", PACKET_BATCH),
)


def step(store: Store, limits: StoreConfig, now: int) -> bool:
    """Does a bounded share of the work, and says whether to call again soon."""
    cutoffs = {
        "windows": now - limits.window_days * DAY,
        "records": now - limits.incident_days * DAY,
        "protected": now - PROTECTED_DAYS * DAY,
    }
    with store.write() as db:
        _mark_day(db, now)
        dropped = sum(db.execute(statement, cutoffs).rowcount for statement in _BY_AGE) > 0
        if used_bytes(db) > limits.max_mib << 20:
            dropped |= any(db.execute(statement, cutoffs).rowcount for statement in _BY_SIZE) or _trim_controls(db)
    return dropped or _shrink(store, limits)


def problem(store: Store, limits: StoreConfig) -> str:
    """Why the database is over its size, once `step` has nothing left to do. Empty if it is not."""
    with store.read() as db:
        used = used_bytes(db)
    if used <= limits.max_mib << 20:
        return ""
    return (
        f"The database holds {used >> 20} MiB of labels, documents and records under {PROTECTED_DAYS} days old, "
        f"so it keeps no windows or packets. Raise store.max_mib above {limits.max_mib}."
    )


def used_bytes(db: Connection) -> int:
    pages, free_pages, page_bytes = _pages(db)
    return (pages - free_pages) * page_bytes


def _pages(db: Connection) -> tuple[int, int, int]:
    return tuple(db.execute("SELECT * FROM pragma_page_count, pragma_freelist_count, pragma_page_size").fetchone())


def _mark_day(db: Connection, now: int) -> None:
    db.execute(
        f"""INSERT INTO days_run SELECT NULL, :now, (SELECT coalesce(max(number), 0) FROM incidents),
                (SELECT coalesce(max(id), 0) FROM audit), (SELECT coalesce(max(id), 0) FROM controls)
            WHERE coalesce((SELECT abs(:now - time) >= {DAY} FROM days_run ORDER BY id DESC LIMIT 1), 1)""",
        {"now": now},
    )


def _trim_controls(db: Connection) -> bool:
    """The last resort, since anyone on the link can send controls without end: the busiest link loses its oldest."""
    busiest = db.execute(
        f"""SELECT master, outstation FROM controls WHERE id > (SELECT max(id) FROM controls) - {KEPT_CONTROLS}
            GROUP BY 1, 2 ORDER BY count(*) DESC LIMIT 1"""
    ).fetchone()
    if busiest is None:
        return False
    older = f"master = ? AND outstation = ? AND id <= (SELECT max(id) FROM controls) - {KEPT_CONTROLS} ORDER BY id"
    dropped = db.execute(_oldest("controls", older), tuple(busiest)).rowcount
    if dropped:
        detail = f"the oldest {dropped} controls from {busiest[0]} to {busiest[1]}, to stay within store.max_mib"
        audit.record(db, "dnpwatch", "store.drop", detail)
    return dropped > 0


def _shrink(store: Store, limits: StoreConfig) -> bool:
    """Freed pages are reused, so the file gives them back only where it is over the limit."""
    with store.outside_transaction() as db:
        pages, free_pages, page_bytes = _pages(db)
        if pages * page_bytes <= limits.max_mib << 20 or not free_pages:
            return False
        db.executescript(f"PRAGMA incremental_vacuum({SHRINK_PAGES})")  # `execute` would free one page
        return free_pages > SHRINK_PAGES
