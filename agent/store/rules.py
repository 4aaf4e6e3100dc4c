"""Access rules and their approval. What a rule says never changes, so an approval or an alert means one thing."""

from functools import lru_cache
from sqlite3 import Connection, Row
from typing import Final, Literal

from msgspec import Struct, json, structs

from agent import times
from agent.errors import UserError
from agent.rules.directory import Directory
from agent.rules.enforcement import RuleSet
from agent.rules.rule import MAX_RULES, Rule, Source, checked
from agent.rules.scope import Prohibition, Target
from agent.store import audit, inventory, revisions

State = Literal["proposed", "approved", "withdrawn"]

_RULES: Final = json.Decoder(Rule)


class Entry(Struct, frozen=True):
    id: int
    state: State
    proposed_by: str
    approved_by: str
    approved_at: int | None
    rule: Rule


def directory(db: Connection) -> Directory:
    return _directory(tuple(inventory.devices(db)))


@lru_cache(maxsize=1)
def _directory(devices: tuple[inventory.Device, ...]) -> Directory:
    """The same object until the inventory changes, so that drafts made from it can be kept."""
    return Directory((name, Target(d.ip, d.address)) for d in devices for name in (d.name, d.role, d.group))


def waiting(db: Connection) -> int:
    return int(db.execute("SELECT count(*) FROM rules WHERE state = 'proposed'").fetchone()[0])


def entries(db: Connection, *states: State) -> list[Entry]:
    rows = db.execute(f"SELECT * FROM rules WHERE state IN ({', '.join('?' * len(states))}) ORDER BY id", states)
    return list(map(_entry, rows))


def get(db: Connection, rule_id: int) -> Entry | None:
    row = db.execute("SELECT * FROM rules WHERE id = ?", (rule_id,)).fetchone()
    return row and _entry(row)


def approved(db: Connection) -> dict[int, Rule]:
    return {entry.id: entry.rule for entry in entries(db, "approved")}


def prohibitions(db: Connection, zone: str) -> list[Prohibition]:
    """What capture enforces. It changes with the revisions "rules" and "inventory"."""
    rules = approved(db)
    return RuleSet(rules, directory(db), zone).prohibitions() if rules else []


def propose(db: Connection, rules: list[Rule], who: str) -> list[int]:
    """The id of each. A rule that is already proposed or approved is not added again."""
    names = directory(db)
    known = {entry.rule: entry.id for entry in entries(db, "proposed", "approved")}
    wanted = [checked(rule, names) for rule in rules]
    for rule in wanted:
        if rule not in known:
            query = "INSERT INTO rules (state, proposed_by, body) VALUES ('proposed', ?, ?) RETURNING id"
            (known[rule],) = db.execute(query, (who, json.encode(rule))).fetchone()
            audit.record(db, who, "rule.propose", _describe(known[rule], rule))
    if len(known) > MAX_RULES:
        raise UserError(f"A gateway holds at most {MAX_RULES:,} rules. Withdraw some, or merge them by using groups.")
    return [known[rule] for rule in wanted]


def approve(db: Connection, rule_ids: list[int], who: str) -> None:
    names = directory(db)
    for rule_id in rule_ids:
        entry = standing(db, rule_id)
        if entry.state == "proposed":
            checked(entry.rule, names)
            query = "UPDATE rules SET state = 'approved', approved_by = ?, approved_at = ? WHERE id = ?"
            db.execute(query, (who, times.now(), rule_id))
            revisions.bump(db, "rules")
            audit.record(db, who, "rule.approve", _describe(rule_id, entry.rule))


def withdraw(db: Connection, rule_id: int, who: str) -> None:
    """A rule that was enforced is kept, since its violations are evidence."""
    entry = standing(db, rule_id)
    if entry.state == "approved":
        db.execute("UPDATE rules SET state = 'withdrawn' WHERE id = ?", (rule_id,))
        revisions.bump(db, "rules")
    else:
        db.execute("DELETE FROM rules WHERE id = ?", (rule_id,))
    audit.record(db, who, "rule.withdraw", _describe(rule_id, entry.rule))


def move_source(db: Connection, entry: Entry, source: Source) -> None:
    """Follows a statement to its page in a new version of its document."""
    db.execute(
        "UPDATE rules SET body = ? WHERE id = ?", (json.encode(structs.replace(entry.rule, source=source)), entry.id)
    )
    revisions.bump(db, "rules")


def standing(db: Connection, rule_id: int) -> Entry:
    entry = get(db, rule_id)
    if entry is None or entry.state == "withdrawn":
        raise UserError(f"There is no rule {rule_id}. It may have been withdrawn or replaced.")
    return entry


def _describe(rule_id: int, rule: Rule) -> str:
    return f"rule {rule_id}: {rule.describe()}" + (f" ({rule.source.place})" if rule.source else "")


def _entry(row: Row) -> Entry:
    rule = _RULES.decode(row["body"])
    return Entry(row["id"], row["state"], row["proposed_by"], row["approved_by"], row["approved_at"], rule)
