"""The checks that every request passes before any route sees it. A new route is closed without doing anything."""

import hmac
import re
import socket
from typing import Final
from urllib.parse import urlencode

from fastapi import HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agent.config import ConsoleConfig
from agent.console import callers
from agent.console.refusals import is_for_program, refusal
from agent.console.rendering import STYLESHEET_HASH
from agent.errors import UserError
from agent.gateway import Gateway

OPEN_PATHS: Final = ("/login", "/healthz")
SAFE_METHODS: Final = ("GET", "HEAD")
MAX_PORT: Final = 65_535

_HOST: Final = re.compile(r"([\w.-]+|\[[0-9a-f:]+\])(?::([0-9]{1,5}))?")

HEADERS: Final = {
    "content-security-policy": f"default-src 'none'; script-src 'self'; style-src 'self' '{STYLESHEET_HASH}'; "
    "img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "cache-control": "no-store",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
}


def own_names(config: ConsoleConfig) -> set[str]:
    """What a browser may call this gateway. Any other name may be a hostile site's, pointed at our address."""
    names = {"localhost", "127.0.0.1", "::1", socket.gethostname(), config.address, *config.host_names}
    return {name.lower() for name in names} - {"0.0.0.0", "::"}


class Gate:
    def __init__(self, app: ASGIApp, gateway: Gateway) -> None:
        self._app = app
        self._gateway = gateway

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                given = dict(message["headers"])
                added = [(name.encode(), value.encode()) for name, value in HEADERS.items()]
                message["headers"] = [*message["headers"], *(pair for pair in added if pair[0] not in given)]
            await send(message)

        refused = await run_in_threadpool(self._refuse, Request(scope))
        await (refused or self._app)(scope, receive, send_with_headers)

    def _refuse(self, request: Request) -> Response | None:
        try:
            self._check_host(request)
            _check_origin(request)
            if request.scope["path"] in OPEN_PATHS:
                return None
            caller = callers.identify(request, self._gateway.store)
            if caller is None:
                return _ask_for_credentials(request)
            _check_csrf_token(request, caller)
        except (HTTPException, UserError) as error:
            return refusal(request, error)
        request.state.caller = caller
        return None

    def _check_host(self, request: Request) -> None:
        if (host := _HOST.fullmatch(request.headers.get("host", "").lower())) and int(host[2] or 0) <= MAX_PORT:
            name, reached = host[1].strip("[]"), request.scope["server"][0].removeprefix("::ffff:")
            if name == reached or name in own_names(self._gateway.config.console):
                return
        raise HTTPException(400, "The gateway is not known by this name. Add it to console.host_names.")


def _check_origin(request: Request) -> None:
    origin = request.headers.get("origin")
    if request.method not in SAFE_METHODS and origin and origin.partition("://")[2] != request.headers["host"]:
        raise HTTPException(403, "This request came from another site. Use the console's own pages.")


def _check_csrf_token(request: Request, caller: callers.Caller) -> None:
    if caller.session and request.method not in SAFE_METHODS:
        given = request.headers.get("x-csrf-token", "")
        if not hmac.compare_digest(given.encode(), caller.csrf_token.encode()):
            raise HTTPException(403, "This page belongs to an earlier sign-in. Reload it and try again.")


def _ask_for_credentials(request: Request) -> Response:
    if is_for_program(request) or request.method not in SAFE_METHODS:
        raise HTTPException(401, "Sign in, or send a valid API token.", {"WWW-Authenticate": "Bearer"})
    wanted = request.url.path + (f"?{request.url.query}" if request.url.query else "")
    return RedirectResponse("/login" if wanted == "/" else f"/login?{urlencode({'next': wanted})}", 303)
