"""One request by a caller who may make it. A route reaches the gateway only through this, so it names its guard."""

import asyncio
from typing import TYPE_CHECKING, Annotated, Any, Final, TypeVar
from urllib.parse import urlencode

import msgspec
from fastapi import Depends, HTTPException, Path, Request, Response
from starlette.requests import ClientDisconnect

from agent.console.callers import PERMISSIONS, Caller
from agent.console.navigation import Entry
from agent.console.rendering import html
from agent.console.wording import Clock
from agent.errors import UserError
from agent.gateway import Gateway
from agent.store import inventory
from agent.store.tokens import Permission

if TYPE_CHECKING:
    from typing_extensions import TypeForm

MAX_BODY: Final = 256 << 10  # bytes; a long note takes 16 KiB, and a link with 10,000 points 60 KiB
MAX_PAUSE: Final = 30  # seconds between two pieces of a body, after which the sender is taken to be gone
MAX_INTEGER: Final = 2**63 - 1  # SQLite's

T = TypeVar("T")
Id = Annotated[int, Path(ge=0, le=MAX_INTEGER)]


class Visit:
    def __init__(self, request: Request, body: bytes) -> None:
        self.request = request
        self.body = body
        self.caller: Caller = request.state.caller
        self.who = self.caller.name
        self.gateway: Gateway = request.app.state.gateway
        self.store = self.gateway.store
        self.clock = Clock(self.gateway.config.site.time_zone)
        self.query = {name: value.strip() for name, value in request.query_params.items() if value.strip()}

    def may(self, permission: str) -> bool:
        return Permission(permission) in self.caller.permissions

    def sent(self, kind: "TypeForm[T]") -> T:
        """The JSON body. Numbers and booleans may be quoted, as a form's are."""
        try:
            record: T = msgspec.json.decode(self.body or b"{}", type=kind, strict=False)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise UserError(f"The request cannot be read: {error}.") from None
        return record

    def asked(self, kind: type[T]) -> T:
        """The query's parameters, without the empty ones."""
        try:
            return msgspec.convert(self.query, kind, strict=False)
        except msgspec.ValidationError as error:
            raise UserError(f"The query cannot be read: {error}.") from None

    def link(self, path: str = "", **changes: object) -> str:
        """This query with some parameters changed, or dropped by None, on this path or another."""
        query = urlencode({name: value for name, value in (self.query | changes).items() if value is not None})
        return (path or self.request.url.path) + (f"?{query}" if query else "")

    def page(self, template: str, /, **context: Any) -> Response:
        entries: list[Entry] = [entry for entry in self.request.app.state.entries if self.may(entry.permission)]
        with self.store.read() as db:
            rail = [(entry, entry.waiting(db) if entry.waiting else 0) for entry in entries]
            names = inventory.names(db)
        return html(template, visit=self, clock=self.clock, names=names, rail=rail, **context)


def needs(permission: Permission, max_body: int = MAX_BODY) -> Any:
    """The guard of a route, as in `visit: Annotated[Visit, needs(...)]`. It reads the body only once satisfied."""

    async def guard(request: Request) -> Visit:
        caller: Caller = request.state.caller
        if permission not in caller.permissions:
            role = next(role for role, granted in PERMISSIONS.items() if permission in granted)
            lacking = f"the {role} role" if caller.role or permission == Permission.ADMINISTER else None
            raise HTTPException(403, f"This needs {lacking or f'a token with the {permission} scope'}. Ask an admin.")
        return Visit(request, await read_body(request, max_body))

    return Depends(guard)


async def read_body(request: Request, limit: int) -> bytes:
    size = f"{limit >> 20} MiB" if limit >> 20 else f"{limit >> 10} KiB"
    too_large = HTTPException(413, f"This is larger than the {size} that the gateway takes here.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body, pieces = bytearray(), request.stream()
    try:
        while piece := await asyncio.wait_for(anext(pieces), MAX_PAUSE):
            body += piece
            if len(body) > limit:
                raise too_large
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, "The request stopped halfway. Send it again.") from None
    return bytes(body)


def found(thing: T | None, name: str) -> T:
    if thing is None:
        raise HTTPException(404, f"There is no {name}.")
    return thing


Reading = Annotated[Visit, needs(Permission.READ)]
Operating = Annotated[Visit, needs(Permission.OPERATE)]
Configuring = Annotated[Visit, needs(Permission.CONFIGURE)]
Administering = Annotated[Visit, needs(Permission.ADMINISTER)]
