"""API tokens: what a program presents instead of signing in."""

import secrets
from collections.abc import Collection
from enum import StrEnum
from sqlite3 import Connection, Row
from typing import Final

from msgspec import Struct

from agent import times
from agent.errors import UserError
from agent.store import audit, credentials

PREFIX: Final = "dnpw_"  # lets a secret scanner find a leaked token
MAX_DAYS: Final = 3650


class Permission(StrEnum):
    """What a token's scopes and an account's role are made of."""

    READ = "read"
    OPERATE = "operate"
    CONFIGURE = "configure"
    AUDIT = "audit"
    METRICS = "metrics"
    EXAMPLES = "examples"
    BUNDLES = "bundles"
    ADMINISTER = "administer"


# Accounts, tokens, and what model or rule is in force are for people to decide, so no token may administer.
SCOPES: Final = {
    Permission.READ: "Read incidents, packets, questions, inventory and logs",
    Permission.OPERATE: "Triage, answer questions, suppress alerts and propose rules",
    Permission.CONFIGURE: "Edit the inventory and the baseline",
    Permission.AUDIT: "Read the audit log",
    Permission.METRICS: "Read the Prometheus metrics",
    Permission.EXAMPLES: "Fetch labelled examples, as the site trainer does",
    Permission.BUNDLES: "Offer signed models, as the site trainer does",
}


class Token(Struct, frozen=True):
    name: str
    scopes: tuple[Permission, ...]
    created: int
    created_by: str
    expires: int | None
    last_used: int | None  # to the hour


def issued(db: Connection) -> list[Token]:
    return list(map(_token, db.execute("SELECT * FROM tokens ORDER BY name")))


def create(db: Connection, name: str, scopes: Collection[str], who: str, days: int | None = None) -> str:
    """The token's secret, which cannot be shown again."""
    name = credentials.checked_name(name)
    if not scopes or not set(scopes) <= set(SCOPES):
        raise UserError(f"Give the token one or more of these scopes: {', '.join(SCOPES)}.")
    if days is not None and not 1 <= days <= MAX_DAYS:
        raise UserError(f"A token lasts 1 to {MAX_DAYS} days, or until it is revoked.")
    secret, now = PREFIX + secrets.token_urlsafe(credentials.SECRET_BYTES), times.now()
    listed = " ".join(scope for scope in SCOPES if scope in scopes)
    row = (name, credentials.digest(secret), listed, now, who, days and now + days * times.DAY)
    if not db.execute("INSERT OR IGNORE INTO tokens VALUES (?, ?, ?, ?, ?, ?, NULL)", row).rowcount:
        raise UserError(f"The token {name} exists already. Choose another name, or revoke it first.")
    audit.record(db, who, "token.add", f"{name} for {listed}")
    return secret


def revoke(db: Connection, name: str, who: str) -> None:
    name = credentials.checked_name(name)
    if not db.execute("DELETE FROM tokens WHERE name = ?", (name,)).rowcount:
        raise UserError(f"There is no token {name}. `dnpwatch tokens list` shows them all.")
    audit.record(db, who, "token.revoke", name)


def of_secret(db: Connection, secret: str, now: int) -> Token | None:
    query = "SELECT * FROM tokens WHERE digest = ? AND (expires IS NULL OR expires > ?)"
    row = db.execute(query, (credentials.digest(secret), now)).fetchone()
    return row and _token(row)


def mark_used(db: Connection, name: str, now: int) -> None:
    db.execute("UPDATE tokens SET last_used = ? WHERE name = ?", (now, name))


def _token(row: Row) -> Token:
    scopes = tuple(map(Permission, row["scopes"].split()))
    return Token(row["name"], scopes, row["created"], row["created_by"], row["expires"], row["last_used"])
