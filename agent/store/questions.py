"""What the gateway would like to ask. A question waits for a share of the daily budget, then opens."""

from sqlite3 import Connection, Row
from typing import Final, Literal

from msgspec import Struct, msgpack

from agent.events import Window

State = Literal["waiting", "open", "answered", "withdrawn"]
Task = Literal["flow", "policy"]
Reason = Literal["uncertain", "unfamiliar", "recurring"]

# Doubt matters most, but a thing seen often is worth more than a thing seen once.
_BEST_FIRST: Final = "doubt * (2 - 1.0 / copies) DESC, copies DESC, id DESC"


class FlowSubject(Struct, tag="flow", frozen=True):
    window: Window
    probabilities: list[float]  # of `CLASSES`, when the window was judged
    reason: Reason
    usual: list[str] = []  # the evidence features that the link's ordinary windows hold

    @property
    def about(self) -> str:
        return f"traffic between {self.window.master} and {self.window.outstation}"


class SentenceSubject(Struct, tag="policy", frozen=True):
    text: str
    document: str
    probability: float  # that it states an access rule

    @property
    def about(self) -> str:
        return f"a sentence of {self.document}"


Subject = FlowSubject | SentenceSubject


class Question(Struct, frozen=True):
    id: int
    task: Task
    state: State
    found: int
    asked: int | None
    doubt: float
    copies: int  # how many windows it stands for
    subject: Subject


_SUBJECTS: Final = msgpack.Decoder(Subject)


def add(db: Connection, subject: Subject, doubt: float, now: int) -> int:
    task = "flow" if isinstance(subject, FlowSubject) else "policy"
    row = (task, now, doubt, msgpack.encode(subject))
    return db.execute("INSERT INTO questions VALUES (NULL, ?, 'waiting', ?, NULL, ?, 1, ?)", row).lastrowid or 0


def get(db: Connection, question_id: int) -> Question | None:
    row = db.execute("SELECT * FROM questions WHERE id = ?", (question_id,)).fetchone()
    return row and _question(row)


def open_ids(db: Connection) -> list[int]:
    """The most useful first."""
    return [row["id"] for row in db.execute(f"SELECT id FROM questions WHERE state = 'open' ORDER BY {_BEST_FIRST}")]


def waiting(db: Connection, task: Task) -> dict[int, float]:
    """Ids and their doubt, the most useful first."""
    query = f"SELECT id, doubt FROM questions WHERE state = 'waiting' AND task = ? ORDER BY {_BEST_FIRST}"
    return dict(db.execute(query, (task,)).fetchall())


def standing(db: Connection, task: Task) -> dict[int, str | None]:
    """The id and any answer of those that are waiting, open or answered, and so need not be asked again."""
    query = """SELECT id, (SELECT label FROM labels WHERE question_id = questions.id AND undone_at IS NULL)
               FROM questions WHERE state IN ('waiting', 'open', 'answered') AND task = ?"""
    return dict(db.execute(query, (task,)).fetchall())


def unanswered(db: Connection, task: Task) -> list[Question]:
    rows = db.execute("SELECT * FROM questions WHERE state IN ('waiting', 'open') AND task = ?", (task,))
    return list(map(_question, rows))


def charged(db: Connection, since: int, until: int) -> list[Task]:
    """The task of each question that opened in this span, or that opened earlier and is still open."""
    rows = db.execute("SELECT task FROM questions WHERE asked > ? AND asked <= ? OR state = 'open'", (since, until))
    return [row["task"] for row in rows]


def unanswered_since(db: Connection, time: int) -> list[int]:
    """Those that have been open since before this time, or for a window, waiting."""
    query = """SELECT id FROM questions
               WHERE state = 'open' AND asked < :time OR state = 'waiting' AND task = 'flow' AND found < :time"""
    return [row["id"] for row in db.execute(query, {"time": time})]


def ask(db: Connection, question_id: int, now: int) -> Question:
    query = "UPDATE questions SET state = 'open', asked = ? WHERE id = ? RETURNING *"
    return _question(db.execute(query, (now, question_id)).fetchone())


def count_copies(db: Connection, question_id: int, copies: int, doubt: float) -> None:
    """A question is as pressing as the most doubtful window that it stands for."""
    query = "UPDATE questions SET copies = copies + ?, doubt = max(doubt, ?) WHERE id = ?"
    db.execute(query, (copies, doubt, question_id))


def set_state(db: Connection, question_id: int, state: State) -> None:
    db.execute("UPDATE questions SET state = ? WHERE id = ?", (state, question_id))


def withdraw(db: Connection, question_id: int) -> None:
    """Takes back an unanswered question. One that nobody saw leaves no trace."""
    db.execute("DELETE FROM questions WHERE id = ? AND state = 'waiting'", (question_id,))
    db.execute("UPDATE questions SET state = 'withdrawn' WHERE id = ? AND state = 'open'", (question_id,))


def _question(row: Row) -> Question:
    fields = dict(row)
    return Question(subject=_SUBJECTS.decode(fields.pop("subject")), **fields)
