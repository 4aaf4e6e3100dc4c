"""A gateway's rules to and from the rule file."""

from agent.errors import UserError
from agent.rules.file import RuleFile, format_rules
from agent.rules.hours import ALWAYS
from agent.store import Connection, rules


def export_rules(db: Connection, zone: str) -> str:
    """The approved rules alone, since `scan` enforces all that a file holds."""
    return format_rules(rules.approved(db), rules.directory(db), zone)


def import_rules(db: Connection, content: bytes, name: str, zone: str, who: str) -> list[int]:
    """Proposes every rule of the file, or none. Names mean what this gateway's inventory says."""
    file = RuleFile(content, name)
    found = list(file.rules(rules.directory(db)).values())
    if file.zone != zone and any(rule.hours != ALWAYS for rule in found):
        raise UserError(
            f"{name} gives hours in {file.zone}, and this site is in {zone}. Correct them and its time_zone."
        )
    return rules.propose(db, found, who)
