"""Reviewing and editing the site baseline."""

from typing import Literal

from fastapi import APIRouter, Response
from msgspec import Struct, structs

from agent import addresses
from agent.console.paging import Page, Paging
from agent.console.rendering import download, reply
from agent.console.visits import Configuring, Reading
from agent.events import Conversation, Host, Link
from agent.rules.scope import Action
from agent.store import baseline, baseline_file, inventory

router = APIRouter()


class Query(Paging):
    show: Literal["review", "links", "conversations", "hosts"] | None = None
    text: str = ""


class Rights(Struct, forbid_unknown_fields=True):
    master: str
    outstation: str
    address: int
    actions: list[Action] = []
    points: str = ""  # such as "0-15, 20"


@router.get("/inventory/baseline")
def baseline_page(visit: Reading) -> Response:
    query = visit.asked(Query)
    with visit.store.read() as db:
        site, names = baseline.load(db), inventory.names(db)
    lists: dict[str, list[baseline.Entry]] = {
        "review": [*baseline.pending(site)],
        "links": [*site.links],
        "conversations": [*site.conversations],
        "hosts": [*site.hosts],
    }
    show = query.show or ("review" if lists["review"] else "links")
    entries = [entry for entry in lists[show] if query.text.casefold() in _searchable(entry, names).casefold()]
    return visit.page(
        "baseline.html",
        learning_until=site.learning_until,
        lists=lists,
        show=show,
        page=Page.cut(query, entries),
        actions=list(Action),
    )


@router.get("/api/v1/baseline")
def get_baseline(visit: Reading) -> Response:
    with visit.store.read() as db:
        return reply(baseline.load(db))


@router.get("/api/v1/baseline/export")
def export(visit: Reading) -> Response:
    with visit.store.read() as db:
        return download("baseline.json", "application/json", baseline_file.encode(baseline.load(db)))


@router.put("/api/v1/baseline/links")
def set_rights(visit: Configuring) -> Response:
    rights = visit.sent(Rights)
    new = Link(master=rights.master, outstation=rights.outstation, address=rights.address)
    points = addresses.points([rights.points] if rights.points.strip() else [])
    with visit.store.write() as db:
        link = baseline.find(db, new) or new
        baseline.save(db, structs.replace(link, actions=rights.actions, points=[*points], accepted=True), visit.who)
    return reply()


@router.put("/api/v1/baseline/hosts")
def save_host(visit: Configuring) -> Response:
    with visit.store.write() as db:
        baseline.save(db, visit.sent(Host), visit.who)
    return reply()


@router.post("/api/v1/baseline/masters")
def declare_master(visit: Configuring) -> Response:
    declared = visit.sent(Host)
    with visit.store.write() as db:
        known = baseline.find(db, declared) or declared
        baseline.save(db, Host(ip=declared.ip, macs=known.macs + declared.macs, declared_master=True), visit.who)
    return reply()


@router.post("/api/v1/baseline/accept")
def accept(visit: Configuring) -> Response:
    with visit.store.write() as db:
        baseline.accept(db, visit.sent(Link | Conversation), visit.who)
    return reply()


@router.post("/api/v1/baseline/remove")
def remove(visit: Configuring) -> Response:
    with visit.store.write() as db:
        baseline.remove(db, visit.sent(baseline.Entry), visit.who)
    return reply()


@router.post("/api/v1/baseline/arm")
def arm(visit: Configuring) -> Response:
    with visit.store.write() as db:
        baseline.end_learning(db, visit.clock.now, visit.who)
    return reply()


@router.post("/api/v1/baseline/relearn")
def relearn(visit: Configuring) -> Response:
    with visit.store.write() as db:
        baseline.relearn(db, visit.who)
    return reply()


def _searchable(entry: baseline.Entry, names: inventory.Names) -> str:
    match entry:
        case Link():
            return f"{names.describe(entry.master)} {names.describe(entry.outstation, entry.address)}"
        case Conversation():
            return f"{names.describe(entry.client)} {names.describe(entry.server)} {entry.application}"
        case Host():
            return " ".join([names.describe(entry.ip), *entry.macs])
