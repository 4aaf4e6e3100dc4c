"""Who is calling, and what they may do."""

import hmac
from contextlib import suppress
from typing import Final

from fastapi import Request
from msgspec import Struct

from agent import times
from agent.store import Store, StoreUnavailableError, accounts, tokens
from agent.store.accounts import Role
from agent.store.tokens import Permission

PERMISSIONS: Final = {
    Role.VIEWER: frozenset({Permission.READ, Permission.METRICS}),
    Role.OPERATOR: frozenset({Permission.READ, Permission.METRICS, Permission.OPERATE}),
    Role.ADMIN: frozenset(Permission),
}
USE_NOTED_EVERY: Final = times.HOUR  # a write for each scrape would wear the flash storage


class Caller(Struct, frozen=True):
    name: str  # as the audit log spells it
    permissions: frozenset[Permission]
    role: Role | None = None  # None for a token
    session: str = ""

    @property
    def csrf_token(self) -> str:
        return hmac.new(self.session.encode(), b"csrf", "sha256").hexdigest()


def cookie_name(request: Request) -> str:
    """Browsers share cookies between ports, and an engineer may have several gateways tunnelled to localhost."""
    return f"{'__Host-' if request.url.scheme == 'https' else ''}dnpwatch-{request.url.port or 0}"


def identify(request: Request, store: Store) -> Caller | None:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return _token_holder(store, secret.strip())
    session = request.cookies.get(cookie_name(request), "")
    with store.read() as db:
        account = accounts.of_session(db, session, times.now())
    return None if account is None else Caller(account.name, PERMISSIONS[account.role], account.role, session)


def _token_holder(store: Store, secret: str) -> Caller | None:
    now = times.now()
    with store.read() as db:
        token = tokens.of_secret(db, secret, now)
    if token is None:
        return None
    if now - (token.last_used or 0) > USE_NOTED_EVERY:
        with suppress(StoreUnavailableError), store.write() as db:  # metrics matter most when the disk is full
            tokens.mark_used(db, token.name, now)
    return Caller(f"token:{token.name}", frozenset(token.scopes))
