"""Messages that wait on disk for the collector. The oldest give way when it is full."""

import itertools
import sqlite3
import threading
from collections import deque
from pathlib import Path
from typing import Final

from agent.errors import UserError
from agent.store import StoreDamagedError, recovery, retention
from agent.store.database import connect, explained

VERSION: Final = 1
MAX_IN_MEMORY: Final = 1_000  # messages held while the disk refuses them: at most 8 MB, and usually 400 kB
DROP_BATCH: Final = 20  # about two pages


class Spool:
    """One thread puts, and another takes with `peek` and `confirm`. It has a file of its own, so that a full or
    damaged store can still be reported."""

    def __init__(self, path: Path, max_bytes: int) -> None:
        self.dropped = 0
        self.fault = ""
        self._path = path
        self._max_bytes = max_bytes
        self._lock = threading.Lock()
        self._db: sqlite3.Connection | None = None
        self._memory: deque[bytes] = deque()
        self._sent_id = self._peeked_id = self._peeked_in_memory = 0

    def put(self, message: bytes) -> None:
        with self._lock:
            try:
                with explained(self._path):
                    self._insert(self._open(), message)
                self.fault = ""
            except (UserError, OSError) as error:
                self._failed(error)
                if len(self._memory) < MAX_IN_MEMORY:
                    self._memory.append(message)
                else:
                    self.dropped += 1

    def peek(self, limit: int) -> list[bytes]:
        """The oldest messages, which stay until `confirm`."""
        with self._lock:
            rows = self._query("SELECT id, message FROM spool WHERE id > ? ORDER BY id LIMIT ?", self._sent_id, limit)
            held = list(itertools.islice(self._memory, limit - len(rows)))
            self._peeked_id, self._peeked_in_memory = rows[-1][0] if rows else self._sent_id, len(held)
            return [message for _, message in rows] + held

    def confirm(self) -> None:
        with self._lock:
            self._sent_id = self._peeked_id  # remembered too, since a full disk refuses even a deletion
            self._query("DELETE FROM spool WHERE id <= ?", self._sent_id)
            for _ in range(self._peeked_in_memory):
                self._memory.popleft()

    def __len__(self) -> int:
        with self._lock:
            query = "SELECT (SELECT max(id) FROM spool) - (SELECT min(id) FROM spool WHERE id > ?) + 1"
            return sum(count or 0 for (count,) in self._query(query, self._sent_id)) + len(self._memory)

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def _insert(self, db: sqlite3.Connection, message: bytes) -> None:
        db.execute("INSERT INTO spool VALUES (NULL, ?)", (message,))
        while retention.used_bytes(db) > self._max_bytes and (
            dropped := db.execute(f"DELETE FROM spool WHERE id < (SELECT min(id) FROM spool) + {DROP_BATCH}").rowcount
        ):
            self.dropped += dropped

    def _query(self, statement: str, *values: int) -> list[sqlite3.Row]:
        try:
            with explained(self._path):
                return self._open().execute(statement, values).fetchall()
        except (UserError, OSError) as error:
            self._failed(error)
            return []

    def _open(self) -> sqlite3.Connection:
        if self._db is None:
            self._path.touch(0o660)
            db = connect(self._path, "synchronous = NORMAL")
            if db.execute("PRAGMA user_version").fetchone()[0] > VERSION:
                db.close()
                raise UserError(f"{self._path} was written by a newer dnpwatch. Upgrade dnpwatch, or remove the file.")
            db.executescript(
                f"""PRAGMA journal_mode = WAL; PRAGMA user_version = {VERSION};
                    CREATE TABLE IF NOT EXISTS spool (id INTEGER PRIMARY KEY AUTOINCREMENT, message BLOB NOT NULL)"""
            )
            self._db = db
        return self._db

    def _failed(self, error: Exception) -> None:
        self.fault = str(error)
        if isinstance(error, StoreDamagedError):
            self._disconnect()
            self._sent_id = self._peeked_id = 0
            self.fault = f"The queue was damaged, and is now {recovery.move_aside(self._path, 'damaged')}."

    def _disconnect(self) -> None:
        if self._db is not None:
            self._db.close()
            self._db = None
