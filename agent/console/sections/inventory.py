"""The inventory: devices' names, roles and groups, and the map of who talks to whom."""

from typing import Annotated, Final

from fastapi import APIRouter, Response

from agent import addresses
from agent.console import devices, topology
from agent.console.devices import Sighting
from agent.console.navigation import Entry
from agent.console.paging import Page, Paging
from agent.console.rendering import csv_download, reply
from agent.console.visits import Configuring, Reading, Visit, needs
from agent.store import baseline, inventory
from agent.store.tokens import Permission

ENTRIES: Final = [Entry(order=40, group="Plant", title="Inventory", path="/inventory", icon="network", key="n")]
router = APIRouter()


class Query(Paging):
    text: str = ""


class MapQuery(Paging):
    host: str | None = None


@router.get("/inventory")
def devices_page(visit: Reading) -> Response:
    return visit.page("devices.html", page=_listing(visit))


@router.get("/inventory/map")
def map_page(visit: Reading) -> Response:
    query = visit.asked(MapQuery)
    with visit.store.read() as db:
        known, listed = baseline.load(db), inventory.devices(db)
    hosts = {each.ip: each for each in reversed(devices.sightings(listed, known))}
    groups = topology.wires_by_server(known)
    if query.host:
        groups = [kept for group in groups if (kept := [w for w in group if query.host in (w.caller, w.server)])]
    page = Page.cut(query, groups)
    return visit.page("map.html", page=page, drawing=topology.draw(page.items), hosts=hosts)


@router.get("/api/v1/devices")
def list_devices(visit: Reading) -> Response:
    return reply(_listing(visit))


@router.get("/api/v1/devices.csv")
def export_devices(visit: Reading) -> Response:
    with visit.store.read() as db:
        return csv_download("inventory.csv", inventory.export_csv(db))


@router.post("/api/v1/devices.csv")
def import_devices(visit: Annotated[Visit, needs(Permission.CONFIGURE, inventory.MAX_FILE_BYTES)]) -> Response:
    source = visit.query.get("filename", "The file")[: inventory.MAX_TEXT]
    with visit.store.write() as db:
        return reply({"imported": inventory.import_csv(db, visit.body, source, visit.who)})


@router.put("/api/v1/devices")
def save_device(visit: Configuring) -> Response:
    with visit.store.write() as db:
        inventory.save(db, visit.sent(inventory.Device), visit.who)
    return reply()


@router.post("/api/v1/devices/remove")
def remove_device(visit: Configuring) -> Response:
    place = visit.sent(inventory.Device)
    address = place.address and addresses.link_address(place.address)
    with visit.store.write() as db:
        inventory.remove(db, addresses.ip_or_subnet(place.ip), address, visit.who)
    return reply()


def _listing(visit: Visit) -> Page[Sighting]:
    query = visit.asked(Query)
    with visit.store.read() as db:
        sightings = devices.sightings(inventory.devices(db), baseline.load(db))
    return Page.cut(query, [each for each in sightings if each.mentions(query.text)])
