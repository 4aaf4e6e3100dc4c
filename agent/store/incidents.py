"""Incidents, and what people made of them."""

from collections import Counter
from collections.abc import Iterable
from sqlite3 import Connection, Row
from typing import Final, Literal

from msgspec import Struct, msgpack, structs

from agent import times
from agent.detect.signatures import SIGNATURES
from agent.errors import UserError
from agent.events import Incident
from agent.store import audit, revisions
from agent.store.conditions import holds_text, where

MAX_NOTE: Final = 4_000  # characters: a page of prose

State = Literal["open", "acknowledged", "suppressed"]
Finding = Literal["false", "confirmed"]

_LEVELS: Final = (1, 2, 3)
_CONDITIONS: Final = {
    "state": "+state = :state",  # the plus keeps SQLite on the index that is already in the page's order
    "severity": "+severity = :severity",
    "kind": "kind = :kind",
    "host": "instr(hosts, ' ' || :host || ' ')",
    "since": "last >= :since",
    "until": "first < :until",
    "text": holds_text("summary"),
}


class Case(Struct, frozen=True):
    """An incident with its triage."""

    number: int  # counts from 1: short enough to say aloud, unlike the incident's id
    incident: Incident
    state: State
    acknowledged_by: str
    acknowledged_at: int | None
    finding: Finding | None


class Note(Struct, frozen=True):
    time: int
    who: str
    text: str


class Filter(Struct, frozen=True, kw_only=True):
    """A field left as None matches anything."""

    state: State | None = None
    severity: int | None = None
    kind: str | None = None
    host: str | None = None  # the actor or an outstation
    since: int | None = None
    until: int | None = None
    text: str | None = None  # part of the summary


def save(db: Connection, incidents: Iterable[Incident]) -> None:
    """Adds new incidents and brings known ones up to date, leaving their triage alone."""
    for incident in incidents:
        body = msgpack.encode(incident)
        hosts = dict.fromkeys([incident.alert.actor, *(name.partition("/")[0] for name in incident.outstations)])
        changing = (incident.severity, incident.first, incident.last, f" {' '.join(hosts)} ", body, incident.id)
        # An upsert would use up a case number each time.
        update = "UPDATE incidents SET severity = ?, first = ?, last = ?, hosts = ?, body = ? WHERE id = ?"
        if not db.execute(update, changing).rowcount:
            state = "open" if incident.suppression_id is None else "suppressed"
            db.execute(
                """INSERT INTO incidents (severity, first, last, hosts, body, id, kind, state, summary)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
                (*changing, incident.kind, state, incident.alert.summary),
            )


def get(db: Connection, incident_id: int) -> Case | None:
    row = db.execute("SELECT * FROM incidents WHERE id = ?", (incident_id,)).fetchone()
    return row and _case(row)


def numbered(db: Connection, number: int) -> Case | None:
    row = db.execute("SELECT * FROM incidents WHERE number = ?", (number,)).fetchone()
    return row and _case(row)


def require(db: Connection, incident_id: int) -> Case:
    case = get(db, incident_id)
    if case is None:
        raise UserError(f"There is no incident {incident_id}. Retention may have removed it.")
    return case


def page(db: Connection, wanted: Filter, *, offset: int = 0, limit: int = 50) -> list[Case]:
    """The most recently active first."""
    rows = db.execute(
        f"SELECT * FROM incidents WHERE {where(wanted, _CONDITIONS)} ORDER BY last DESC LIMIT :limit OFFSET :offset",
        structs.asdict(wanted) | {"limit": limit, "offset": offset},
    )
    return list(map(_case, rows))


def open_by_severity(db: Connection) -> Counter[int]:
    rows = db.execute("SELECT severity, count(*) FROM incidents WHERE state = 'open' GROUP BY 1")
    return Counter(dict(rows.fetchall()))


def over_time(db: Connection, since: int, until: int, step: int) -> list[Counter[int]]:
    """For every step from `since`, how many unsuppressed incidents of each severity began in it."""
    # A count for each step reads the index in order; one GROUP BY would sort it all, five times slower.
    query = "SELECT count(*) FROM incidents WHERE severity = ? AND first >= ? AND first < ? AND state != 'suppressed'"
    return [
        +Counter(
            {level: db.execute(query, (level, start, min(start + step, until))).fetchone()[0] for level in _LEVELS}
        )
        for start in range(since, until, step)
    ]


def acknowledge(db: Connection, incident_id: int, who: str) -> None:
    case = require(db, incident_id)
    if case.state == "open":
        _set_state(db, incident_id, "acknowledged", who, times.now())
        audit.record(db, who, "incident.acknowledge", describe(case))


def reopen(db: Connection, incident_id: int, who: str) -> None:
    case = require(db, incident_id)
    if case.state == "acknowledged":
        _set_state(db, incident_id, "open", "", None)
        audit.record(db, who, "incident.reopen", describe(case))


def acknowledged_since(db: Connection, active_since: int) -> list[int]:
    """Ids of acknowledged incidents with an alert since this time. Close them, so that a repeat is seen anew."""
    rows = db.execute("SELECT id FROM incidents WHERE last >= ? AND +state = 'acknowledged'", (active_since,))
    return [incident_id for (incident_id,) in rows]


def set_finding(db: Connection, incident_id: int, finding: Finding | None) -> None:
    """For `agent.learning`, which keeps who said so as a label."""
    db.execute("UPDATE incidents SET finding = ? WHERE id = ?", (finding, incident_id))


def add_note(db: Connection, incident_id: int, who: str, text: str) -> None:
    case = require(db, incident_id)
    text = text.strip()
    if not 0 < len(text) <= MAX_NOTE:
        raise UserError(f"A note takes 1 to {MAX_NOTE:,} characters, and this one has {len(text):,}.")
    db.execute("INSERT INTO incident_notes VALUES (NULL, ?, ?, ?, ?)", (incident_id, times.now(), who, text))
    audit.record(db, who, "incident.note", f"{describe(case)}: {text}")


def notes(db: Connection, incident_id: int) -> list[Note]:
    rows = db.execute("SELECT time, who, text FROM incident_notes WHERE incident_id = ? ORDER BY id", (incident_id,))
    return [Note(*row) for row in rows]


def describe(case: Case) -> str:
    return f"incident {case.number} ({SIGNATURES[case.incident.kind].title}: {case.incident.alert.actor})"


def _set_state(db: Connection, incident_id: int, state: State, who: str, time: int | None) -> None:
    db.execute(
        "UPDATE incidents SET state = ?, acknowledged_by = ?, acknowledged_at = ? WHERE id = ?",
        (state, who, time, incident_id),
    )
    revisions.bump(db, "incidents")


def _case(row: Row) -> Case:
    incident = msgpack.decode(row["body"], type=Incident)
    return Case(row["number"], incident, row["state"], row["acknowledged_by"], row["acknowledged_at"], row["finding"])
