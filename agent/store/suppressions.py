"""Expected work. A suppression always has a scope, a reason and an end, and stays listed once it has ended."""

from sqlite3 import Connection
from typing import Final

from msgspec import json, structs

from agent import addresses, times
from agent.detect.signatures import SIGNATURES
from agent.errors import UserError
from agent.rules.scope import Scope, Suppression, Target
from agent.store import audit, revisions

MAX_DAYS: Final = 31  # a long outage; anything permanent belongs in the baseline
MAX_REASON: Final = 500  # characters
MAX_UNEXPIRED: Final = 200  # each alert is matched against all of them


def add(db: Connection, draft: Suppression) -> Suppression:
    """Stores the draft under a new id. Its author goes to the audit log."""
    draft = structs.replace(draft, scope=_respelled(draft.scope))
    _check(draft)
    if len(unexpired(db, times.now())) >= MAX_UNEXPIRED:
        raise UserError(f"{MAX_UNEXPIRED} suppressions are in force already. End some first.")
    (number,) = db.execute("INSERT INTO suppressions VALUES (NULL, ?, '') RETURNING id", (draft.end,)).fetchone()
    suppression = structs.replace(draft, id=number)
    _put(db, suppression)
    audit.record(db, draft.author, "suppression.add", _describe(suppression))
    return suppression


def end(db: Connection, suppression_id: int, who: str) -> None:
    """Ends it now."""
    suppression = get(db, suppression_id)
    if suppression is None:
        raise UserError(f"There is no suppression {suppression_id}.")
    now = times.now()
    if suppression.end > now:
        _put(db, structs.replace(suppression, start=min(suppression.start, now), end=now))
        audit.record(db, who, "suppression.end", _describe(suppression))


def get(db: Connection, suppression_id: int) -> Suppression | None:
    return next(iter(_select(db, "id = ?", suppression_id)), None)


def unexpired(db: Connection, now: int) -> list[Suppression]:
    """Those in force or still to begin, the soonest to end first."""
    return _select(db, "end > ? ORDER BY end", now)


def expired(db: Connection, now: int, limit: int = 50) -> list[Suppression]:
    return _select(db, "end <= ? ORDER BY end DESC LIMIT ?", now, limit)


def _check(draft: Suppression) -> None:
    sides = (draft.scope.subjects or (), [target.network for target in draft.scope.targets or ()])
    if not (draft.kinds or any(side and not any(network.endswith("/0") for network in side) for side in sides)):
        raise UserError("This would suppress every alert. Name a host, an outstation or a kind of alert.")
    if unknown := [kind for kind in draft.kinds or () if kind not in SIGNATURES]:
        raise UserError(f"{unknown[0]!r} is no kind of alert. The kinds are {', '.join(SIGNATURES)}.")
    if not 0 < draft.end - draft.start <= MAX_DAYS * times.DAY:
        raise UserError(f"A suppression must end after it starts, and within {MAX_DAYS} days.")
    if draft.start < 0 or draft.end > times.LATEST:
        raise UserError("A suppression must lie between the years 1970 and 9999.")
    if not 0 < len(draft.reason.strip()) <= MAX_REASON:
        raise UserError(f"Give a reason, such as the work order, in at most {MAX_REASON} characters.")


def _respelled(scope: Scope) -> Scope:
    return structs.replace(
        scope,
        subjects=scope.subjects and tuple(map(addresses.ip_or_subnet, scope.subjects)),
        targets=scope.targets
        and tuple(
            Target(addresses.ip_or_subnet(target.network), target.address and addresses.link_address(target.address))
            for target in scope.targets
        ),
    )


def _describe(suppression: Suppression) -> str:
    start, end = (f"{times.to_datetime(moment):%Y-%m-%d %H:%M}" for moment in (suppression.start, suppression.end))
    scope = structs.asdict(suppression.scope) | {"kinds": suppression.kinds}
    limits = json.encode({field: value for field, value in scope.items() if value is not None}).decode()
    return f"suppression {suppression.id} from {start} to {end} UTC of {limits}: {suppression.reason}"


def _put(db: Connection, suppression: Suppression) -> None:
    row = (suppression.end, json.encode(suppression), suppression.id)
    db.execute("UPDATE suppressions SET end = ?, body = ? WHERE id = ?", row)
    revisions.bump(db, "suppressions")


def _select(db: Connection, condition: str, *values: int) -> list[Suppression]:
    rows = db.execute(f"SELECT body FROM suppressions WHERE {condition}", values)
    return [json.decode(body, type=Suppression) for (body,) in rows]
