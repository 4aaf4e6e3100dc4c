"""Signing in and out."""

import math
import re
import secrets
from typing import Annotated, Final
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from agent import times
from agent.console.callers import cookie_name
from agent.console.rendering import html, reply
from agent.console.throttle import Throttle
from agent.console.visits import Reading, read_body
from agent.console.wording import span
from agent.errors import UserError
from agent.gateway import Gateway
from agent.store import accounts, credentials

MAX_FORM: Final = 8 << 10  # bytes; the longest password, percent-encoded, takes 3 KiB
MAX_TYPED_NAME: Final = 100  # characters that the throttle remembers; no account's name is so long
TICKET_LIFETIME: Final = times.HOUR

_LOCAL_PATH: Final = re.compile(r"/(?![/\\])[!-~]*")  # browsers read "//" and "/\" as another site

router = APIRouter()


class Doorkeeper:
    """Checks passwords at a bounded rate, and keeps the tickets that stand in for one."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._throttle = Throttle()
        self._tickets: dict[bytes, tuple[str, int]] = {}

    def check(self, name: str, password: str, client: str) -> bool:
        if wait := self._throttle.attempt(client, name, times.now()):
            seconds = math.ceil(wait / times.SECOND)
            message = f"Too many failed attempts. Try again in {span(seconds * times.SECOND)}."
            raise HTTPException(429, message, {"Retry-After": str(seconds)})
        with self._gateway.store.read() as db:
            hashed = accounts.password_hash(db, name)
        if not credentials.password_matches(password, hashed):
            # An unknown name stays out of the log: it is often a password in the wrong box.
            self._gateway.audit(name if hashed else "(unknown)", "login.failure", f"from {client}")
            return False
        self._throttle.succeeded(client, name)
        return True

    def issue_ticket(self, name: str) -> str:
        ticket = secrets.token_urlsafe(credentials.SECRET_BYTES)
        self._tickets[credentials.digest(ticket)] = (name, times.now() + TICKET_LIFETIME)
        return ticket

    def redeem(self, ticket: str) -> str | None:
        """The ticket's account, once."""
        name, expires = self._tickets.pop(credentials.digest(ticket), (None, 0))
        return name if times.now() < expires else None


def client_of(request: Request) -> str:
    return request.client.host if request.client else "unknown"


async def _form(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await read_body(request, MAX_FORM)).decode("latin-1")))


@router.get("/login")
def login_page(request: Request, ticket: str = "") -> Response:
    if name := request.app.state.doorkeeper.redeem(ticket):
        return _admit(request, name)
    return _ask(request, problem="This link has been used or is too old. Sign in instead." if ticket else "")


@router.post("/login")
def sign_in(request: Request, form: Annotated[dict[str, str], Depends(_form)]) -> Response:
    name = form.get("name", "").strip().lower()[:MAX_TYPED_NAME]
    try:
        if request.app.state.doorkeeper.check(name, form.get("password", ""), client_of(request)):
            return _admit(request, name)
    except HTTPException as throttled:
        response = _ask(request, throttled.status_code, name, throttled.detail)
        response.headers.update(throttled.headers or {})
        return response
    return _ask(request, 401, name, "That name and password do not match.")


@router.delete("/api/v1/session")
def sign_out(visit: Reading) -> Response:
    if not visit.caller.session:
        raise UserError("A token has no session to end. Revoke it instead.")
    with visit.store.write() as db:
        accounts.close_session(db, visit.caller.session, visit.who)
    response = reply()
    response.delete_cookie(cookie_name(visit.request), secure=visit.request.url.scheme == "https")
    return response


def _ask(request: Request, status: int = 200, name: str = "", problem: str = "") -> Response:
    with request.app.state.gateway.store.read() as db:
        unclaimed = not accounts.everyone(db)
    return html("login.html", status, name=name, problem=problem, unclaimed=unclaimed)


def _admit(request: Request, name: str) -> Response:
    with request.app.state.gateway.store.write() as db:
        key = accounts.open_session(db, accounts.require(db, name).name, client_of(request), times.now())
    wanted = request.query_params.get("next", "")
    response = RedirectResponse(wanted if _LOCAL_PATH.fullmatch(wanted) else "/", 303)
    response.set_cookie(cookie_name(request), key, secure=request.url.scheme == "https", httponly=True, samesite="lax")
    return response
