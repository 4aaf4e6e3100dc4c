"""People's answers, with who and when. None is ever deleted: an undone label is only marked."""

from sqlite3 import Connection, Row
from typing import Final

from msgspec import Struct, msgpack, structs

from agent import times
from agent.events import Window
from agent.store import audit, revisions
from agent.store.questions import Task

UNSURE: Final = "UNSURE"
POLICY: Final = "POLICY"
NOT_POLICY: Final = "NOT_POLICY"


class Label(Struct, frozen=True, kw_only=True):
    id: int = 0
    task: Task
    label: str  # one of `CLASSES`, or one of the three above
    who: str
    time: int
    question_id: int | None = None
    incident_id: int | None = None
    about: str
    held: str = ""  # why the gateway does not learn from it
    undone_by: str | None = None
    undone_at: int | None = None
    usual: list[str] = []  # the evidence features that the link's ordinary windows hold
    examples: list[Window | str]  # the windows, or the sentence


_EXAMPLES: Final = msgpack.Decoder(list[Window | str])


def add(db: Connection, label: Label) -> Label:
    row = (None, *structs.astuple(label)[1:-2], " ".join(label.usual), msgpack.encode(label.examples))
    stored = _label(db.execute(f"INSERT INTO labels VALUES ({', '.join('?' * len(row))}) RETURNING *", row).fetchone())
    _changed(db, label.who, "label.add", stored)
    return stored


def undo(db: Connection, label_id: int, who: str) -> Label:
    query = "UPDATE labels SET undone_by = ?, undone_at = ? WHERE id = ? RETURNING *"
    label = _label(db.execute(query, (who, times.now(), label_id)).fetchone())
    _changed(db, who, "label.undo", label)
    return label


def hold(db: Connection, label: Label, why: str) -> None:
    """Notes why the gateway does not learn from a label, or with an empty reason that it does again."""
    db.execute("UPDATE labels SET held = ? WHERE id = ?", (why, label.id))
    audit.record(db, "dnpwatch", "label.hold" if why else "label.release", f"{_describe(label)}. {why}".strip())


def set_examples(db: Connection, label: Label, examples: list[Window], usual: list[str]) -> None:
    row = (msgpack.encode(examples), " ".join(usual), label.id)
    db.execute("UPDATE labels SET examples = ?, usual = ? WHERE id = ?", row)
    revisions.bump(db, "labels")


def get(db: Connection, label_id: int) -> Label | None:
    return next(iter(_select(db, "id = ?", label_id)), None)


def recent(db: Connection, limit: int = 50) -> list[Label]:
    """Newest first, the undone ones too."""
    return _select(db, "1 ORDER BY id DESC LIMIT ?", limit)


def in_force(db: Connection, task: Task, limit: int = -1) -> list[Label]:
    """Those that say something and are not undone, newest first."""
    return _select(db, "task = ? AND label != ? AND undone_at IS NULL ORDER BY id DESC LIMIT ?", task, UNSURE, limit)


def last_by(db: Connection, who: str) -> Label | None:
    return next(iter(_select(db, "who = ? AND undone_at IS NULL ORDER BY id DESC LIMIT 1", who)), None)


def of_incident(db: Connection, incident_id: int) -> Label | None:
    return next(iter(_select(db, "incident_id = ? AND undone_at IS NULL", incident_id)), None)


def without_examples(db: Connection, since: int) -> list[Label]:
    return _select(db, "length(examples) = 1 AND time >= ? AND undone_at IS NULL", since)


def _changed(db: Connection, who: str, action: str, label: Label) -> None:
    revisions.bump(db, "labels")
    audit.record(db, who, action, _describe(label))


def _describe(label: Label) -> str:
    return f"label {label.id}: {label.label} for {label.about}"


def _select(db: Connection, condition: str, *values: object) -> list[Label]:
    return list(map(_label, db.execute(f"SELECT * FROM labels WHERE {condition}", values)))


def _label(row: Row) -> Label:
    fields = dict(row)
    return Label(usual=fields.pop("usual").split(), examples=_EXAMPLES.decode(fields.pop("examples")), **fields)
