"""The people who may sign in to the console, and their sessions."""

import secrets
from enum import StrEnum
from sqlite3 import Connection, Row
from typing import Final

from msgspec import Struct

from agent import times
from agent.errors import UserError
from agent.store import audit, credentials

SESSION_LIFETIME: Final = 13 * times.HOUR  # a long shift and its handover
MAX_SESSIONS: Final = 20  # of one account; the oldest then ends


class Role(StrEnum):
    VIEWER = "viewer"
    OPERATOR = "operator"
    ADMIN = "admin"


class Account(Struct, frozen=True):
    name: str
    role: Role
    created: int
    last_login: int | None


def everyone(db: Connection) -> list[Account]:
    return list(map(_account, db.execute("SELECT * FROM accounts ORDER BY name")))


def find(db: Connection, name: str) -> Account | None:
    row = db.execute("SELECT * FROM accounts WHERE name = lower(trim(?))", (name,)).fetchone()
    return row and _account(row)


def require(db: Connection, name: str) -> Account:
    account = find(db, name)
    if account is None:
        raise UserError(f"There is no account {name!r}. `dnpwatch users list` shows them all.")
    return account


def create(db: Connection, name: str, role: Role, password: str, who: str) -> Account:
    name = credentials.checked_name(name)
    if find(db, name):
        raise UserError(f"The account {name} exists already. Choose another name, or change its password.")
    row = (name, role, credentials.hash_password(password), times.now())
    db.execute("INSERT INTO accounts VALUES (?, ?, ?, ?, NULL)", row)
    audit.record(db, who, "account.add", f"{name} as {role}")
    return require(db, name)


def set_password(db: Connection, name: str, password: str, who: str) -> None:
    """Also signs the account out everywhere."""
    name = require(db, name).name
    db.execute("UPDATE accounts SET password = ? WHERE name = ?", (credentials.hash_password(password), name))
    db.execute("DELETE FROM sessions WHERE account = ?", (name,))
    audit.record(db, who, "account.password", name)


def set_role(db: Connection, name: str, role: Role, who: str) -> None:
    account = require(db, name)
    if role != account.role:
        _keep_an_admin(db, account)
        db.execute("UPDATE accounts SET role = ? WHERE name = ?", (role, account.name))
        audit.record(db, who, "account.role", f"{account.name} from {account.role} to {role}")


def remove(db: Connection, name: str, who: str) -> None:
    account = require(db, name)
    _keep_an_admin(db, account)
    db.execute("DELETE FROM accounts WHERE name = ?", (account.name,))
    audit.record(db, who, "account.remove", account.name)


def password_hash(db: Connection, name: str) -> str | None:
    row = db.execute("SELECT password FROM accounts WHERE name = ?", (name,)).fetchone()
    return row["password"] if row else None


def open_session(db: Connection, name: str, client: str, now: int) -> str:
    """The new session's key."""
    key = secrets.token_urlsafe(credentials.SECRET_BYTES)
    db.execute("INSERT INTO sessions VALUES (?, ?, ?)", (credentials.digest(key), name, now + SESSION_LIFETIME))
    db.execute(
        """DELETE FROM sessions WHERE expires <= ? OR rowid IN
           (SELECT rowid FROM sessions WHERE account = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)""",
        (now, name, MAX_SESSIONS),
    )
    db.execute("UPDATE accounts SET last_login = ? WHERE name = ?", (now, name))
    audit.record(db, name, "login.success", f"from {client}")
    return key


def of_session(db: Connection, key: str, now: int) -> Account | None:
    row = db.execute(
        "SELECT accounts.* FROM sessions JOIN accounts ON name = account WHERE digest = ? AND expires > ?",
        (credentials.digest(key), now),
    ).fetchone()
    return row and _account(row)


def close_session(db: Connection, key: str, who: str) -> None:
    db.execute("DELETE FROM sessions WHERE digest = ?", (credentials.digest(key),))
    audit.record(db, who, "login.end")


def _keep_an_admin(db: Connection, leaving: Account) -> None:
    if [account for account in everyone(db) if account.role == Role.ADMIN] == [leaving]:
        raise UserError(f"{leaving.name} is the only admin. Make another account an admin first.")


def _account(row: Row) -> Account:
    return Account(row["name"], Role(row["role"]), row["created"], row["last_login"])
