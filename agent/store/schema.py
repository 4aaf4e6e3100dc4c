"""Versioned migrations: version N is every `migrations/NNNN/*.sql`, applied in one transaction."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from agent.errors import UserError

APPLICATION_ID: Final = int.from_bytes(b"DNPW")  # tells our files from other programs' databases
MIGRATIONS: Final = Path(__file__).with_name("migrations")


def pending(db: sqlite3.Connection, path: Path) -> list[Path]:
    """The migrations that this database lacks. Refuses one that a newer release or another program wrote."""
    folders = sorted(MIGRATIONS.iterdir())
    application, version = db.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
    if application != APPLICATION_ID and (version or not is_blank(db)):
        raise UserError(f"{path} is another program's database. Name a dnpwatch database or a new file.")
    if version > len(folders):
        raise UserError(
            f"{path} has format version {version}, and this dnpwatch reads up to {len(folders)}. "
            "Upgrade dnpwatch, or restore an older backup."
        )
    return folders[version:]


def is_blank(db: sqlite3.Connection) -> bool:
    return db.execute("SELECT 1 FROM sqlite_master").fetchone() is None


def migrate(db: sqlite3.Connection, path: Path) -> None:
    for folder in pending(db, path):
        for script in sorted(folder.glob("*.sql")):
            for statement in _statements(script.read_text()):
                db.execute(statement)
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {int(folder.name)}")


def _statements(script: str) -> Iterator[str]:
    # `executescript` would commit first, and let two starting processes both migrate.
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
    yield statement
