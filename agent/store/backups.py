"""A backup is a checked copy of the database, which holds all of a gateway's state."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from agent.errors import UserError
from agent.store import audit, recovery, schema
from agent.store.database import Store, StoreDamagedError, connect, explained


def write(store: Store, target: Path, who: str) -> None:
    """Takes a consistent copy while the daemon runs."""
    if target.exists():
        raise UserError(f"{target} exists already. Name a new file.")
    if not target.parent.is_dir():
        raise UserError(f"{target.parent} is not a folder. Create it first.")
    with _draft_beside(target, store.path) as draft:
        draft.touch(0o600)  # it holds password hashes and plant data
        with store.read() as db, explained(target), closing(connect(draft)) as copy:
            db.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")  # one file, which opens on read-only media too
        _check(draft, store.path)
        draft.replace(target)
    with store.write() as db:
        audit.record(db, who, "store.backup", str(target))


def restore(source: Path, database: Path, who: str) -> Path | None:
    """Puts a backup in place once it is checked. Returns where the database that it replaced was moved."""
    _refuse_if_in_use(database)
    with explained(source), closing(connect(source, mode="ro")) as backup, _draft_beside(database, source) as draft:
        if schema.is_blank(backup):
            raise UserError(f"{source} is empty. Name a file that `dnpwatch backup` wrote.")
        schema.pending(backup, source)
        draft.touch(0o660)
        with closing(connect(draft)) as copy:
            backup.backup(copy)
            copy.execute("PRAGMA journal_mode = WAL")
        _check(draft, source)
        with Store(draft) as store, store.write() as db:
            audit.record(db, who, "store.restore", str(source))
        _refuse_if_in_use(database)
        replaced = recovery.move_aside(database, "replaced")
        draft.rename(database)
    return replaced if replaced.exists() else None


@contextmanager
def _draft_beside(target: Path, original: Path) -> Iterator[Path]:
    needed = original.stat().st_size
    if needed > shutil.disk_usage(target.parent).free:
        raise UserError(f"The copy needs {needed >> 20} MiB in {target.parent}. Free some disk space.")
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=f".{target.name}.") as folder:
        yield Path(folder, "draft")


def _check(copy: Path, original: Path) -> None:
    try:
        with Store(copy) as store:
            recovery.check(store)
    except StoreDamagedError as error:
        raise UserError(f"{original} is damaged, so nothing was copied. Restore an earlier backup.") from error


def _refuse_if_in_use(database: Path) -> None:
    try:
        connect(database, "busy_timeout = 0", "locking_mode = EXCLUSIVE", "schema_version").close()
    except sqlite3.DatabaseError as error:  # a missing or damaged file is what a restore is for
        if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
            raise UserError(f"{database} is in use. Stop the daemon first: `systemctl stop dnpwatch`.") from error
