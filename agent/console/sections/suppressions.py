"""Suppressions: expected work, during which matching alerts are recorded but call nobody."""

from typing import Annotated, Final

from fastapi import APIRouter, Response
from msgspec import Meta, Struct

from agent.console import devices
from agent.console.navigation import Entry
from agent.console.rendering import reply
from agent.console.visits import Id, Operating, Reading, Visit, found
from agent.rules.scope import Scope, Suppression, Target
from agent.store import suppressions
from agent.times import HOUR

MAX_LISTED: Final = 100  # hosts or outstations in one suppression; a subnet covers more

ENTRIES: Final = [Entry(order=60, group="Plant", title="Suppressions", path="/suppressions", icon="mute", key="s")]
router = APIRouter()


class NewSuppression(Struct, kw_only=True, forbid_unknown_fields=True):
    reason: str = ""
    hours: Annotated[float, Meta(gt=0, le=suppressions.MAX_DAYS * 24)]
    start: int | str | None = None
    subjects: Annotated[list[str], Meta(max_length=MAX_LISTED)] = []
    outstations: Annotated[list[str], Meta(max_length=MAX_LISTED)] = []
    kinds: tuple[str, ...] = ()


@router.get("/suppressions")
def suppressions_page(visit: Reading) -> Response:
    return visit.page("suppressions.html", **_listing(visit))


@router.get("/api/v1/suppressions")
def list_suppressions(visit: Reading) -> Response:
    return reply(_listing(visit))


@router.post("/api/v1/suppressions")
def add_suppression(visit: Operating) -> Response:
    new = visit.sent(NewSuppression)
    start = visit.clock.now if new.start is None else visit.clock.read(str(new.start)) or 0
    with visit.store.write() as db:
        subjects = tuple(devices.meant_by(db, text).ip for text in new.subjects)
        outstations = [devices.meant_by(db, text) for text in new.outstations]
        targets = tuple(Target(device.ip, device.address) for device in outstations)
        draft = Suppression(
            id=0,
            scope=Scope(subjects=subjects or None, targets=targets or None),
            kinds=new.kinds or None,
            start=start,
            end=start + round(new.hours * HOUR),
            reason=new.reason,
            author=visit.who,
        )
        return reply(suppressions.add(db, draft), 201)


@router.delete("/api/v1/suppressions/{number}")
def end_suppression(visit: Operating, number: Id) -> Response:
    with visit.store.write() as db:
        found(suppressions.get(db, number), f"suppression {number}")
        suppressions.end(db, number, visit.who)
    return reply()


def _listing(visit: Visit) -> dict[str, list[Suppression]]:
    now = visit.clock.now
    with visit.store.read() as db:
        return {"unexpired": suppressions.unexpired(db, now), "expired": suppressions.expired(db, now)}
