"""The control log: every point that a master selected or operated."""

from typing import Annotated, Final

from fastapi import APIRouter, Response
from msgspec import Meta

from agent.console import devices
from agent.console.navigation import Entry
from agent.console.paging import Page, Paging
from agent.console.rendering import csv_download, reply
from agent.console.visits import Reading, Visit
from agent.events import Control
from agent.store import Connection, controls, inventory
from agent.store.baseline import MAX_POINT

ENTRIES: Final = [Entry(order=50, group="Plant", title="Control log", path="/controls", icon="switch", key="c")]
router = APIRouter()


class Query(Paging):
    host: str | None = None
    point: Annotated[int, Meta(ge=0, le=MAX_POINT)] | None = None
    since: str | None = None
    until: str | None = None


@router.get("/controls")
def controls_page(visit: Reading) -> Response:
    return visit.page("controls.html", query=visit.asked(Query), page=_listing(visit), result=controls.result)


@router.get("/api/v1/controls")
def list_controls(visit: Reading) -> Response:
    return reply(_listing(visit))


@router.get("/api/v1/controls.csv")
def export_controls(visit: Reading) -> Response:
    with visit.store.read() as db:
        found = controls.newest(db, _filter(visit, db))
        return csv_download("controls.csv", controls.export_csv(found, inventory.names(db)))


def _filter(visit: Visit, db: Connection) -> controls.Filter:
    query = visit.asked(Query)
    return controls.Filter(
        host=query.host and devices.meant_by(db, query.host).ip,
        point=query.point,
        since=visit.clock.read(query.since),
        until=visit.clock.read(query.until),
    )


def _listing(visit: Visit) -> Page[Control]:
    query = visit.asked(Query)
    with visit.store.read() as db:
        return Page.of(query, controls.newest(db, _filter(visit, db), offset=query.offset, limit=query.limit + 1))
