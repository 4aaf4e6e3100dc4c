"""A damaged database is renamed, never overwritten, and what can still be read of it is copied to a new one."""

import itertools
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Final

from agent import times
from agent.store import audit
from agent.store.database import Store, StoreDamagedError, connect

MAX_CHECKED_BYTES: Final = 256 << 20  # a few seconds of start-up; in a larger file, damage is found when it is met


def open_store(path: Path) -> tuple[Store, str]:
    """Opens and checks the daemon's database. The message is empty unless it was damaged."""
    try:
        store = Store(path)
    except StoreDamagedError:
        damaged = move_aside(path, "damaged")
        store = Store(path)
        return store, _salvage(store, damaged)
    try:
        if path.stat().st_size <= MAX_CHECKED_BYTES:
            check(store)
    except StoreDamagedError:
        return store, set_aside(store)
    return store, ""


def check(store: Store) -> None:
    """Reads every page, and raises `StoreDamagedError` at the first fault."""
    with store.read() as db:
        (finding,) = db.execute("PRAGMA quick_check(1)").fetchone()
    if finding != "ok":
        raise StoreDamagedError(f"{store.path} is damaged ({finding.splitlines()[-1]}). Run `dnpwatch restore`.")


def set_aside(store: Store) -> str:
    """Lets the same `Store` go on with a new file, and says what happened."""
    with store.released():
        damaged = move_aside(store.path, "damaged")
        store.prepare()
        return _salvage(store, damaged)


def move_aside(path: Path, reason: str) -> Path:
    """Renames a database, with its log, to a name that is not taken."""
    stem = f"{path.name}.{reason}-{times.to_datetime(times.now()):%Y%m%d-%H%M%S}"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    aside = next(path.with_name(name) for name in names if not path.with_name(name).exists())
    for suffix in ("-wal", "-shm", ""):
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{aside}{suffix}")
    return aside


def _salvage(store: Store, damaged: Path) -> str:
    with store.write() as db:
        tables = db.execute(
            """SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT IN ('windows', 'sqlite_sequence')
               ORDER BY sql LIKE '%REFERENCES%'"""
        ).fetchall()
        lost = [table for (table,) in tables if not _copy(damaged, db, table)]
        if len(lost) == len(tables):
            outcome = "Nothing could be read from it"
        else:
            outcome = f"All was copied from it but the windows{' and part of ' + ', '.join(lost) if lost else ''}"
        message = f"The database was damaged, and is now {damaged}. {outcome}. `dnpwatch restore` brings back a backup."
        audit.record(db, "dnpwatch", "store.damaged", message)
    return message


def _copy(damaged: Path, db: sqlite3.Connection, table: str) -> bool:
    try:
        # `writable_schema` lets SQLite read a file that is shorter than its header says.
        with closing(connect(damaged, "writable_schema = ON", mode="ro")) as source:
            rows = source.execute(f'SELECT * FROM "{table}"')
            db.executemany(f'INSERT OR REPLACE INTO "{table}" VALUES ({", ".join("?" * len(rows.description))})', rows)
    except sqlite3.Error:
        return False
    return True
