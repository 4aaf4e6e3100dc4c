"""The bundles that this gateway has accepted. `agent.models.installed` decides which of them runs."""

from sqlite3 import Connection
from typing import Final, Literal

from msgspec import Struct, msgpack

from agent.store.questions import Task

Origin = Literal["shipped", "global", "site"]
State = Literal["active", "shadow", "previous"]


class Difference(Struct, frozen=True):
    """One thing on which a model in shadow disagreed with the active one."""

    time: int
    subject: str  # the two ends of a window, or a sentence
    active: str
    shadow: str


class Entry(Struct, kw_only=True):
    id: str  # the start of the bundle's digest
    task: Task
    origin: Origin
    state: State
    version: int
    description: str
    metrics: dict[str, float]
    created: int
    installed: int = 0
    promoted: int = 0
    # The shadow run, against the model that is active now.
    compared: int = 0
    differing: int = 0
    changes: dict[str, int] = {}  # such as {"NORMAL>REPLAY": 3}: the active model's verdict, then this one's
    differences: list[Difference] = []  # the latest, oldest first
    hold: str = ""  # why it is not promoted by itself
    withdrawn: bool = False  # rolled back, so only an admin brings it back


_ENTRY: Final = msgpack.Decoder(Entry)


def add(db: Connection, entry: Entry, content: bytes) -> None:
    row = (entry.id, entry.task, entry.state, msgpack.encode(entry))
    db.execute("INSERT INTO models (id, task, state, entry) VALUES (?, ?, ?, ?)", row)
    db.execute("INSERT INTO model_bundles VALUES (?, ?)", (entry.id, content))


def save(db: Connection, entry: Entry) -> None:
    db.execute("UPDATE models SET state = ?, entry = ? WHERE id = ?", (entry.state, msgpack.encode(entry), entry.id))


def remove(db: Connection, entry: Entry) -> None:
    db.execute("DELETE FROM models WHERE id = ?", (entry.id,))
    db.execute("DELETE FROM model_bundles WHERE id = ?", (entry.id,))


def get(db: Connection, model_id: str) -> Entry | None:
    row = db.execute("SELECT entry FROM models WHERE id = ?", (model_id,)).fetchone()
    return _ENTRY.decode(row[0]) if row else None


def in_state(db: Connection, task: Task, state: State) -> list[Entry]:
    """In order of arrival."""
    rows = db.execute("SELECT entry FROM models WHERE task = ? AND state = ? ORDER BY number", (task, state))
    return [_ENTRY.decode(row[0]) for row in rows]


def content(db: Connection, model_id: str) -> bytes:
    return bytes(db.execute("SELECT content FROM model_bundles WHERE id = ?", (model_id,)).fetchone()[0])


def highest_version(db: Connection, signer: str, task: Task) -> int | None:
    row = db.execute("SELECT version FROM model_versions WHERE signer = ? AND task = ?", (signer, task)).fetchone()
    return row[0] if row else None


def raise_version(db: Connection, signer: str, task: Task, version: int) -> None:
    db.execute("INSERT OR REPLACE INTO model_versions VALUES (?, ?, ?)", (signer, task, version))
