"""The audit log: who signed in, and who changed what."""

from collections.abc import Iterator
from typing import Annotated, Final

from fastapi import APIRouter, Response
from msgspec import Meta, Struct

from agent.console.navigation import Entry
from agent.console.paging import MAX_PAGE_SIZE, PAGE_SIZE
from agent.console.rendering import csv_download, reply
from agent.console.visits import MAX_INTEGER, Visit, needs
from agent.store import Connection, audit
from agent.store.tokens import Permission
from agent.tables import csv_lines

ENTRIES: Final = [
    Entry(
        order=110, group="Gateway", title="Audit log", path="/audit", icon="log", key="a", permission=Permission.AUDIT
    )
]
router = APIRouter()

Auditing = Annotated[Visit, needs(Permission.AUDIT)]


class Query(Struct, forbid_unknown_fields=True):
    before: Annotated[int, Meta(ge=0, le=MAX_INTEGER)] | None = None
    text: str | None = None
    limit: Annotated[int, Meta(ge=1, le=MAX_PAGE_SIZE)] = PAGE_SIZE


class Listing(Struct):
    items: list[audit.Entry]
    more: bool


@router.get("/audit")
def audit_page(visit: Auditing) -> Response:
    return visit.page("audit.html", listing=_listing(visit))


@router.get("/api/v1/audit")
def list_entries(visit: Auditing) -> Response:
    return reply(_listing(visit))


@router.get("/api/v1/audit.csv")
def export_entries(visit: Auditing) -> Response:
    with visit.store.read() as db:
        entries = _every_entry(db, visit.asked(Query).text)
        rows = ((visit.clock.exact(entry.time), entry.who, entry.action, entry.detail) for entry in entries)
        return csv_download("audit.csv", csv_lines(("time", "who", "action", "detail"), rows))


def _listing(visit: Visit) -> Listing:
    query = visit.asked(Query)
    with visit.store.read() as db:
        entries = audit.page(db, before=query.before, text=query.text, limit=query.limit + 1)
    return Listing(entries[: query.limit], len(entries) > query.limit)


def _every_entry(db: Connection, text: str | None) -> Iterator[audit.Entry]:
    before = None
    while entries := audit.page(db, before=before, text=text, limit=MAX_PAGE_SIZE):
        yield from entries
        before = entries[-1].id
