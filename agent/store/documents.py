"""Policy documents, version by version, as their sentences. People's corrections are in `agent.store.labels`."""

from collections.abc import Sequence
from sqlite3 import Connection
from typing import Final

from msgspec import Struct, structs

from agent import times
from agent.errors import UserError
from agent.store import audit

MAX_NAME: Final = 200  # characters
MAX_SENTENCES: Final = 300_000  # in all versions together: about 60 MB, or a thousand plant policies


class Version(Struct, frozen=True):
    id: int
    name: str
    version: int  # counted from 1
    time: int
    who: str
    digest: str
    warning: str


class Passage(Struct, frozen=True):
    """A sentence in its place."""

    id: int
    document_id: int
    text: str
    page: int | None
    heading: str
    paragraph: int
    probability: float
    is_policy: bool


def add(db: Connection, name: str, digest: str, warning: str, passages: Sequence[Passage], who: str) -> Version:
    """The next version of the document with this name. The passages' ids are ignored."""
    if db.execute("SELECT count(*) FROM sentences").fetchone()[0] + len(passages) > MAX_SENTENCES:
        raise UserError(f"A gateway keeps at most {MAX_SENTENCES:,} sentences. Remove a document first.")
    earlier = versions(db, name)
    row = (earlier[0].name if earlier else name, len(earlier) + 1, times.now(), who, digest, warning)
    version = Version(*db.execute("INSERT INTO documents VALUES (NULL, ?, ?, ?, ?, ?, ?) RETURNING *", row).fetchone())
    rows = ((version.id, *structs.astuple(passage)[2:]) for passage in passages)
    db.executemany("INSERT INTO sentences VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", rows)
    audit.record(db, who, "document.upload", f"{version.name}, version {version.version}, SHA-256 {digest}")
    return version


def remove(db: Connection, name: str, who: str) -> None:
    db.execute("DELETE FROM documents WHERE name = ?", (name,))
    audit.record(db, who, "document.remove", name)


def get(db: Connection, document_id: int) -> Version | None:
    row = db.execute("SELECT * FROM documents WHERE id = ?", (document_id,)).fetchone()
    return row and Version(*row)


def versions(db: Connection, name: str) -> list[Version]:
    """Newest first."""
    return [Version(*row) for row in db.execute("SELECT * FROM documents WHERE name = ? ORDER BY id DESC", (name,))]


def current(db: Connection) -> list[Version]:
    """The newest version of each document."""
    rows = db.execute("SELECT * FROM documents WHERE id IN (SELECT max(id) FROM documents GROUP BY name) ORDER BY name")
    return [Version(*row) for row in rows]


def passages(db: Connection, document_id: int) -> list[Passage]:
    rows = db.execute("SELECT * FROM sentences WHERE document_id = ? ORDER BY id", (document_id,))
    return [Passage(*row) for row in rows]


def locate(db: Connection, passage_id: int) -> tuple[Version, Passage] | None:
    row = db.execute("SELECT * FROM sentences WHERE id = ?", (passage_id,)).fetchone()
    version = row and get(db, row["document_id"])
    return (version, Passage(*row)) if version else None


def unobservable(db: Connection) -> set[str]:
    return {text for (text,) in db.execute("SELECT text FROM unobservable")}


def set_observable(db: Connection, text: str, observable: bool, who: str) -> None:
    query = "DELETE FROM unobservable WHERE text = ?" if observable else "INSERT OR IGNORE INTO unobservable VALUES (?)"
    if db.execute(query, (text,)).rowcount:
        audit.record(db, who, "statement.observable" if observable else "statement.unobservable", text)
