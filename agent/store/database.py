"""Connections and transactions.

Readers never wait: each takes a connection from a pool and sees one snapshot. Writers take turns, within a process on
a lock and between processes on SQLite's own. A write is on the disk when its `with` block ends.
"""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final, Self

from agent.errors import UserError
from agent.store import schema

BUSY_SECONDS: Final = 10  # far longer than any of our transactions, so only a stuck process makes a writer give up
MAX_IDLE_READERS: Final = 4  # each holds up to 2 MiB of cache
MAX_IDLE_LOG_BYTES: Final = 16 << 20  # the write-ahead log shrinks to this after a burst

_DAMAGE: Final = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}
_REMEDIES: Final = {
    sqlite3.SQLITE_BUSY: "Another process holds it; try again.",
    sqlite3.SQLITE_FULL: "Free some disk space.",
    sqlite3.SQLITE_IOERR: "Check the disk and its free space.",
    sqlite3.SQLITE_READONLY: "Run this as a user who may write the file and its folder.",
    sqlite3.SQLITE_CANTOPEN: "Run this as a user who may write the file and its folder.",
}


class StoreDamagedError(UserError):
    """The file is no longer a sound database. `agent.store.recovery` sets it aside."""


class StoreUnavailableError(UserError):
    """The disk is full, failing or forbidden, or the database is locked. Nothing was written; a retry may work."""


class Store:
    """One database file, shared by any number of threads and processes."""

    def __init__(self, path: Path, *, create: bool = True) -> None:
        self.path = path
        self._turn = threading.RLock()
        self._writer: sqlite3.Connection | None = None
        self._readers: list[sqlite3.Connection] = []
        if not create and not path.exists():
            raise UserError(f"{path}: there is no database here. Start `dnpwatch run` once, or name another file.")
        try:
            self.prepare()
        except BaseException:
            self.close()
            raise

    def prepare(self) -> None:
        """Creates the file where it is missing, and brings it up to this release's format."""
        if not self.path.exists():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.touch(0o660)  # SQLite would let everyone read it
        with self.read() as db:
            if not schema.pending(db, self.path):
                return
        with self.outside_transaction() as db:
            db.execute("PRAGMA auto_vacuum = INCREMENTAL")
            db.execute("PRAGMA journal_mode = WAL")
        with self.write() as db:
            schema.migrate(db, self.path)

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        with explained(self.path):
            pool = self._readers
            try:
                db = pool.pop()
            except IndexError:
                db = connect(self.path, "query_only = ON")
            try:
                db.execute("BEGIN")
                yield db
            finally:
                db.rollback()
                if pool is self._readers and len(pool) < MAX_IDLE_READERS:
                    pool.append(db)
                else:
                    db.close()

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """Commits when the block ends, and rolls back if it raises. Does not nest."""
        with self.outside_transaction() as db:
            db.execute("BEGIN IMMEDIATE")
            with db:
                yield db

    @contextmanager
    def outside_transaction(self) -> Iterator[sqlite3.Connection]:
        """The writing connection, for the few statements that SQLite refuses within a transaction."""
        with self._turn, explained(self.path):
            if self._writer is None:
                self._writer = connect(
                    self.path, "synchronous = FULL", "foreign_keys = ON", f"journal_size_limit = {MAX_IDLE_LOG_BYTES}"
                )
            yield self._writer

    def close(self) -> None:
        """Lets go of the file. A later transaction opens it again."""
        with self._turn:
            readers, self._readers = self._readers, []
            for db in readers:
                db.close()
            if self._writer is not None:
                self._writer.close()
                self._writer = None

    @contextmanager
    def released(self) -> Iterator[None]:
        """Lets go of the file, and keeps other threads from writing until the block ends."""
        with self._turn:
            self.close()
            yield

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def connect(path: Path, *pragmas: str, mode: str = "rw") -> sqlite3.Connection:
    """A connection that begins no transaction by itself, and that any thread may use in its turn."""
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    db = sqlite3.connect(uri, BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True)
    db.row_factory = sqlite3.Row
    try:
        for pragma in pragmas:
            db.execute(f"PRAGMA {pragma}")
    except sqlite3.Error:
        db.close()
        raise
    return db


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turns SQLite's complaints about the file into errors for a user. Complaints about a query stay bugs."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in _DAMAGE:
            raise StoreDamagedError(
                f"{path} is damaged or is no database ({error}). Check the name, or use a backup."
            ) from error
        if code in _REMEDIES:
            raise StoreUnavailableError(f"{path}: {error}. {_REMEDIES[code]}") from error
        raise
