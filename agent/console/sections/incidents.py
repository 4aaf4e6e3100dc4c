"""Incidents: the list, one incident with its exchange, and triage."""

from collections.abc import Iterator
from itertools import count
from typing import Annotated, Final, Literal

from fastapi import APIRouter, Response
from msgspec import Meta, Struct

from agent.console import devices
from agent.console.navigation import Entry
from agent.console.paging import MAX_PAGE_SIZE, Page, Paging
from agent.console.rendering import csv_download, pcap_download, reply
from agent.console.visits import MAX_INTEGER, Id, Operating, Reading, Visit, found
from agent.detect.signatures import SIGNATURES, Signature
from agent.errors import UserError
from agent.learning import answers
from agent.learning.timeline import Step, timeline
from agent.store import Connection, incidents, inventory, labels, packets
from agent.store.incidents import Case, Finding, Note, State
from agent.tables import csv_lines
from agent.times import SECOND

CONTEXT: Final = 30 * SECOND  # of the exchange that is shown before the first alert and after the last
COLUMNS: Final = (
    *("number", "first", "last", "severity", "kind", "title", "technique", "summary", "actor", "actor_name"),
    *("outstations", "count", "state", "acknowledged_by", "finding", "notes"),
)


def _calling_for_a_person(db: Connection) -> int:
    counts = incidents.open_by_severity(db)
    return counts[1] + counts[2]


ENTRIES: Final = [
    Entry(
        order=20,
        group="Watch",
        title="Incidents",
        path="/incidents",
        icon="alert",
        key="i",
        waiting=_calling_for_a_person,
        urgent=True,
    )
]
router = APIRouter()


class Query(Paging):
    state: State | Literal["all"] = "open"
    severity: Literal[1, 2, 3] | None = None
    kind: str | None = None
    host: str | None = None
    text: str | None = None
    since: str | None = None
    until: str | None = None


class Dossier(Struct):
    """All that is known of one incident."""

    case: Case
    signature: Signature
    judged_by: str | None
    notes: list[Note]
    has_packets: bool
    start: int  # what the timeline's offsets count from
    timeline: list[Step]
    left_out: int


class Acknowledgement(Struct, forbid_unknown_fields=True):
    numbers: Annotated[list[Annotated[int, Meta(ge=0, le=MAX_INTEGER)]], Meta(max_length=MAX_PAGE_SIZE)]


class Judgement(Struct, forbid_unknown_fields=True):
    finding: Finding


class NewNote(Struct, forbid_unknown_fields=True):
    text: str = ""


@router.get("/incidents")
def incidents_page(visit: Reading) -> Response:
    return visit.page("incidents.html", query=visit.asked(Query), page=_listing(visit))


@router.get("/incidents/{number}")
def incident_page(visit: Reading, number: Id) -> Response:
    dossier = _dossier(visit, number)
    outstations: dict[str, list[int]] = {}
    for ip, _, address in (place.partition("/") for place in dossier.case.incident.outstations):
        outstations.setdefault(ip, []).extend([int(address)] if address else [])
    return visit.page("incident.html", dossier=dossier, outstations=outstations)


@router.get("/api/v1/incidents")
def list_incidents(visit: Reading) -> Response:
    return reply(_listing(visit))


@router.get("/api/v1/incidents.csv")
def export_incidents(visit: Reading) -> Response:
    with visit.store.read() as db:
        return csv_download("incidents.csv", csv_lines(COLUMNS, _rows(visit, db)))


@router.get("/api/v1/incidents/{number}")
def get_incident(visit: Reading, number: Id) -> Response:
    return reply(_dossier(visit, number))


@router.get("/api/v1/incidents/{number}/pcap")
def get_packets(visit: Reading, number: Id) -> Response:
    with visit.store.read() as db:
        pcap = packets.of_incident(db, numbered(db, number).incident.id)
    return pcap_download(f"incident-{number}", found(pcap, "capture for this incident"))


@router.post("/api/v1/incidents/acknowledge")
def acknowledge(visit: Operating) -> Response:
    numbers = visit.sent(Acknowledgement).numbers
    with visit.store.write() as db:
        for number in numbers:
            incidents.acknowledge(db, numbered(db, number).incident.id, visit.who)
    return reply()


@router.post("/api/v1/incidents/{number}/reopen")
def reopen(visit: Operating, number: Id) -> Response:
    with visit.store.write() as db:
        incidents.reopen(db, numbered(db, number).incident.id, visit.who)
    return reply()


@router.put("/api/v1/incidents/{number}/finding")
def judge(visit: Operating, number: Id) -> Response:
    finding = visit.sent(Judgement).finding
    with visit.store.write() as db:
        incident_id = numbered(db, number).incident.id
        answers.judge_incident(db, incident_id, finding, visit.who)
        incidents.acknowledge(db, incident_id, visit.who)
    return reply()


@router.delete("/api/v1/incidents/{number}/finding")
def withdraw_finding(visit: Operating, number: Id) -> Response:
    with visit.store.write() as db:
        incident_id = numbered(db, number).incident.id
        answers.undo(db, visit.who, found(labels.of_incident(db, incident_id), "finding to undo").id)
        incidents.reopen(db, incident_id, visit.who)
    return reply()


@router.post("/api/v1/incidents/{number}/notes")
def add_note(visit: Operating, number: Id) -> Response:
    with visit.store.write() as db:
        incidents.add_note(db, numbered(db, number).incident.id, visit.who, visit.sent(NewNote).text)
    return reply()


def numbered(db: Connection, number: int) -> Case:
    return found(incidents.numbered(db, number), f"incident {number}")


def _filter(visit: Visit, db: Connection) -> incidents.Filter:
    query = visit.asked(Query)
    if query.kind and query.kind not in SIGNATURES:
        raise UserError(f"The kind is one of {', '.join(SIGNATURES)}.")
    return incidents.Filter(
        state=None if query.state == "all" else query.state,
        severity=query.severity,
        kind=query.kind,
        host=query.host and devices.meant_by(db, query.host).ip,
        text=query.text,
        since=visit.clock.read(query.since),
        until=visit.clock.read(query.until),
    )


def _listing(visit: Visit) -> Page[Case]:
    query = visit.asked(Query)
    with visit.store.read() as db:
        return Page.of(query, incidents.page(db, _filter(visit, db), offset=query.offset, limit=query.limit + 1))


def _dossier(visit: Visit, number: int) -> Dossier:
    with visit.store.read() as db:
        case = numbered(db, number)
        incident = case.incident
        pcap, label = packets.of_incident(db, incident.id), labels.of_incident(db, incident.id)
        notes = incidents.notes(db, incident.id)
    start = incident.first - CONTEXT
    steps, left_out = timeline(pcap, start, incident.last + CONTEXT) if pcap else ([], 0)
    return Dossier(
        case, SIGNATURES[incident.kind], label.who if label else None, notes, bool(pcap), start, steps, left_out
    )


def _rows(visit: Visit, db: Connection) -> Iterator[tuple[object, ...]]:
    wanted, names, exact = _filter(visit, db), inventory.names(db), visit.clock.exact
    for offset in count(0, MAX_PAGE_SIZE):
        cases = incidents.page(db, wanted, offset=offset, limit=MAX_PAGE_SIZE)
        if not cases:
            return
        for case in cases:
            incident, alert, signature = case.incident, case.incident.alert, SIGNATURES[case.incident.kind]
            notes = "\n".join(f"{note.who}: {note.text}" for note in incidents.notes(db, incident.id))
            yield (
                *(case.number, exact(incident.first), exact(incident.last), incident.severity, incident.kind),
                *(signature.title, signature.technique, alert.summary, alert.actor, names.name(alert.actor)),
                *(
                    " ".join(incident.outstations),
                    incident.count,
                    case.state,
                    case.acknowledged_by,
                    case.finding,
                    notes,
                ),
            )
