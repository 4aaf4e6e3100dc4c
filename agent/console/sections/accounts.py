"""Accounts, API tokens, and a person's own password."""

from typing import Final

from fastapi import APIRouter, HTTPException, Response
from msgspec import Struct

from agent.console.login import client_of
from agent.console.navigation import Entry
from agent.console.rendering import reply
from agent.console.visits import Administering, Reading, found
from agent.errors import UserError
from agent.store import accounts, tokens
from agent.store.accounts import Role
from agent.store.credentials import MIN_PASSWORD
from agent.store.tokens import Permission

ENTRIES: Final = [
    Entry(
        order=120,
        group="Gateway",
        title="Accounts",
        path="/accounts",
        icon="key",
        key="u",
        permission=Permission.ADMINISTER,
    )
]
router = APIRouter()


class NewAccount(Struct, forbid_unknown_fields=True):
    name: str
    role: Role
    password: str


class AccountChange(Struct, forbid_unknown_fields=True):
    role: Role | None = None
    password: str | None = None


class PasswordChange(Struct, forbid_unknown_fields=True):
    current: str
    new: str
    again: str


class NewToken(Struct, forbid_unknown_fields=True):
    name: str
    scopes: list[str] = []
    days: int | None = None


@router.get("/accounts")
def accounts_page(visit: Administering) -> Response:
    with visit.store.read() as db:
        people, issued = accounts.everyone(db), tokens.issued(db)
    return visit.page("accounts.html", accounts=people, tokens=issued, scopes=tokens.SCOPES, min_password=MIN_PASSWORD)


@router.get("/profile")
def profile_page(visit: Reading) -> Response:
    return visit.page("profile.html", min_password=MIN_PASSWORD)


@router.get("/api/v1/accounts")
def list_accounts(visit: Administering) -> Response:
    with visit.store.read() as db:
        return reply({"items": accounts.everyone(db)})


@router.post("/api/v1/accounts")
def add_account(visit: Administering) -> Response:
    new = visit.sent(NewAccount)
    with visit.store.write() as db:
        return reply(accounts.create(db, new.name, new.role, new.password, visit.who), 201)


@router.patch("/api/v1/accounts/{name}")
def change_account(visit: Administering, name: str) -> Response:
    change = visit.sent(AccountChange)
    with visit.store.write() as db:
        found(accounts.find(db, name), "such account")
        if change.role is not None:
            accounts.set_role(db, name, change.role, visit.who)
        if change.password is not None:
            accounts.set_password(db, name, change.password, visit.who)
        return reply(accounts.find(db, name))


@router.delete("/api/v1/accounts/{name}")
def remove_account(visit: Administering, name: str) -> Response:
    with visit.store.write() as db:
        found(accounts.find(db, name), "such account")
        accounts.remove(db, name, visit.who)
    return reply()


@router.put("/api/v1/password")
def change_own_password(visit: Reading) -> Response:
    change = visit.sent(PasswordChange)
    if change.new != change.again:
        raise UserError("The two new passwords differ. Type them again.")
    if not visit.request.app.state.doorkeeper.check(visit.who, change.current, client_of(visit.request)):
        raise HTTPException(403, "That is not your current password.")
    with visit.store.write() as db:
        accounts.set_password(db, visit.who, change.new, visit.who)
    return reply()


@router.get("/api/v1/tokens")
def list_tokens(visit: Administering) -> Response:
    with visit.store.read() as db:
        return reply({"items": tokens.issued(db)})


@router.post("/api/v1/tokens")
def add_token(visit: Administering) -> Response:
    new = visit.sent(NewToken)
    with visit.store.write() as db:
        return reply({"name": new.name, "secret": tokens.create(db, new.name, new.scopes, visit.who, new.days)}, 201)


@router.delete("/api/v1/tokens/{name}")
def revoke_token(visit: Administering, name: str) -> Response:
    with visit.store.write() as db:
        tokens.revoke(db, name, visit.who)
    return reply()
