"""The site baseline: what the pipeline reports as usual, and people's edits to it.

The pipeline works on a copy. Each edit raises the revision, the daemon then hands over a new copy, and reports made
from an older copy are dropped, so that they cannot undo the edit.
"""

from collections.abc import Iterable
from sqlite3 import Connection
from typing import Final, TypeVar

from msgspec import json, structs

from agent import addresses
from agent.errors import UserError
from agent.events import Baseline, Conversation, Host, Learning, Link
from agent.rules.scope import Action
from agent.store import audit, revisions

MAX_POINT: Final = 0xFFFF_FFFF  # the widest index that DNP3 carries

Entry = Link | Host | Conversation
Report = Entry | Learning
Kind = TypeVar("Kind", bound=Entry)

_DECODER: Final = json.Decoder(Report)


def load(db: Connection) -> Baseline:
    reports = [_DECODER.decode(body) for (body,) in db.execute("SELECT body FROM baseline")]
    return Baseline(
        learning_until=next((report.until for report in reports if isinstance(report, Learning)), None),
        links=[report for report in reports if isinstance(report, Link)],
        hosts=[report for report in reports if isinstance(report, Host)],
        conversations=[report for report in reports if isinstance(report, Conversation)],
    )


def record(db: Connection, reports: Iterable[Report], revision: int) -> None:
    """Stores what a pipeline reported while it held this revision of the baseline."""
    if revision == revisions.current(db)["baseline"]:
        _put(db, reports)


def replace(db: Connection, baseline: Baseline, who: str) -> None:
    learning = [] if baseline.learning_until is None else [Learning(baseline.learning_until)]
    db.execute("DELETE FROM baseline")
    _put(db, [*learning, *map(checked, entries(baseline))])
    _edited(db, who, "replace", summary(baseline))


def find(db: Connection, like: Kind) -> Kind | None:
    """The stored entry with the same addresses as this one, such as `Host(ip="192.0.2.1")`."""
    row = db.execute("SELECT body FROM baseline WHERE kind = ? AND key = ?", _key(checked(like))).fetchone()
    return row and json.decode(row["body"], type=type(like))


def save(db: Connection, entry: Entry, who: str) -> None:
    """Adds or overwrites one entry."""
    entry = checked(entry)
    _put(db, [entry])
    _edited(db, who, "edit", f"{describe(entry)}: {_settings(entry)}")


def accept(db: Connection, like: Link | Conversation, who: str) -> None:
    entry = _require(db, like)
    _put(db, [structs.replace(entry, accepted=True)])
    _edited(db, who, "accept", describe(entry))


def remove(db: Connection, like: Entry, who: str) -> None:
    entry = _require(db, like)
    db.execute("DELETE FROM baseline WHERE kind = ? AND key = ?", _key(entry))
    _edited(db, who, "remove", describe(entry))


def relearn(db: Connection, who: str) -> None:
    """Forgets all but the declared masters. The next DNP3 packet starts a new learning period."""
    declared = [host for host in load(db).hosts if host.declared_master]
    db.execute("DELETE FROM baseline")
    _put(db, declared)
    _edited(db, who, "relearn", f"kept {len(declared)} declared masters")


def end_learning(db: Connection, now: int, who: str) -> None:
    _put(db, [Learning(now)])
    _edited(db, who, "arm", "ended the learning period")


def entries(baseline: Baseline) -> list[Entry]:
    return [*baseline.links, *baseline.hosts, *baseline.conversations]


def pending(baseline: Baseline) -> list[Link | Conversation]:
    """What awaits review."""
    return [entry for entry in entries(baseline) if not isinstance(entry, Host) and not entry.accepted]


def summary(baseline: Baseline) -> str:
    return f"{len(baseline.links)} links, {len(baseline.hosts)} hosts and {len(baseline.conversations)} conversations"


def describe(entry: Entry) -> str:
    match entry:
        case Link():
            return f"link {entry.master} to {entry.outstation}/{entry.address}"
        case Host():
            return f"host {entry.ip}"
        case Conversation():
            return f"{entry.application} from {entry.client} to {entry.server}"


def checked(entry: Kind) -> Kind:
    """The entry as the pipeline would spell it. Refuses what could never match."""
    match entry:
        case Link():
            if unknown := set(entry.actions).difference(Action):
                raise UserError(f"{min(unknown)!r} is no action. The actions are {', '.join(Action)}.")
            if not all(0 <= point <= MAX_POINT for point in entry.points):
                raise UserError(f"Points are numbered from 0 to {MAX_POINT}.")
            return structs.replace(
                entry,
                master=addresses.ip(entry.master),
                outstation=addresses.ip(entry.outstation),
                address=addresses.link_address(entry.address),
                actions=sorted(set(map(str, entry.actions))),
                points=sorted(set(entry.points)),
            )
        case Host():
            macs = list(dict.fromkeys(map(addresses.mac, entry.macs)))
            return structs.replace(entry, ip=addresses.ip(entry.ip), macs=macs)
        case Conversation():
            client, server = addresses.ip(entry.client), addresses.ip(entry.server)
            return structs.replace(entry, client=client, server=server, application=entry.application.lower())


def _settings(entry: Entry) -> str:
    decided = ("accepted", "actions", "points", "poll_period", "macs", "declared_master")
    return json.encode({field: value for field, value in structs.asdict(entry).items() if field in decided}).decode()


def _require(db: Connection, like: Kind) -> Kind:
    entry = find(db, like)
    if entry is None:
        raise UserError(f"The baseline has no {describe(like)}. `dnpwatch baseline show` lists what it has.")
    return entry


def _edited(db: Connection, who: str, verb: str, detail: str) -> None:
    revisions.bump(db, "baseline")
    audit.record(db, who, f"baseline.{verb}", detail)


def _put(db: Connection, reports: Iterable[Report]) -> None:
    rows = ((*_key(report), json.encode(report)) for report in reports)
    db.executemany("INSERT OR REPLACE INTO baseline VALUES (?, ?, ?)", rows)


def _key(report: Report) -> tuple[str, str]:
    return type(report).__name__, "" if isinstance(report, Learning) else describe(report)
