"""The coverage report: each statement, whether it is enforced, and its violations in a period."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Final

from msgspec import Struct

from agent import times
from agent.errors import UserError
from agent.policy.statements import Statements, Status
from agent.rules.rule import Source
from agent.store import Connection, documents, incidents, rules
from agent.store.documents import Version
from agent.store.rules import Entry
from agent.tables import csv_lines

DEFAULT_PERIOD: Final = 90 * times.DAY  # the least for which incidents are kept

_COLUMNS: Final = (
    *("document", "page", "heading", "statement", "status", "rule_ids", "rules", "approved_by", "approved_at"),
    *("violations", "incidents", "period_start", "period_end"),
)


class Line(Struct, kw_only=True):
    source: Source | None  # None for a rule that was written directly
    statement_id: int | None  # None unless the statement is in a current document
    status: Status | str  # or "withdrawn", for a rule that is listed only for its violations
    rules: list[Entry]
    violations: int = 0  # the alerts of those incidents
    incidents: list[int] = []  # numbers of those that were active in the period


class Report(Struct):
    since: int
    until: int
    documents: list[Version]
    lines: list[Line]


def report(db: Connection, since: int | None = None, until: int | None = None) -> Report:
    until = times.now() if until is None else until
    since = max(until - DEFAULT_PERIOD, 0) if since is None else since
    if since >= until:
        raise UserError("The period ends before it starts. Check its dates.")
    view, current = Statements(db), documents.current(db)
    lines: dict[tuple[str, str] | int, Line] = {}
    for version in current:
        for each in view.of(version):
            if each.status:
                source = Source(text=each.text, document=version.name, page=each.page, heading=each.heading)
                line = Line(source=source, statement_id=each.id, status=each.status, rules=each.rules)
                lines.setdefault((version.name, each.text), line)
    cases = _violations(db, since, until)
    for entry in [*view.entries, *(entry for entry in rules.entries(db, "withdrawn") if entry.id in cases)]:
        cited = entry.rule.source
        status = "withdrawn" if entry.state == "withdrawn" else view.status_of([entry])
        alone = Line(source=cited, statement_id=None, status=status, rules=[entry])
        line = (lines.get((cited.document, cited.text)) if cited else None) or lines.setdefault(entry.id, alone)
        line.violations += sum(case.incident.count for case in cases.get(entry.id, []))
        line.incidents += [case.number for case in cases.get(entry.id, [])]
    return Report(since, until, current, list(lines.values()))


def report_csv(found: Report) -> Iterator[str]:
    return csv_lines(_COLUMNS, ([*_cells(line), _iso(found.since), _iso(found.until)] for line in found.lines))


def _violations(db: Connection, since: int, until: int) -> dict[int | None, list[incidents.Case]]:
    by_rule = defaultdict(list)
    for case in incidents.page(db, incidents.Filter(kind="policy_violation", since=since, until=until), limit=-1):
        by_rule[case.incident.alert.rule_id].append(case)
    return by_rule


def _cells(line: Line) -> list[object]:
    source = line.source or Source(text="")
    return [
        *(source.document, source.page, source.heading, source.text, line.status),
        " ".join(str(entry.id) for entry in line.rules),
        " ".join(entry.rule.describe() for entry in line.rules),
        " ".join(entry.approved_by for entry in line.rules if entry.approved_at),
        " ".join(_iso(entry.approved_at) for entry in line.rules if entry.approved_at),
        line.violations,
        " ".join(map(str, sorted(line.incidents))),
    ]


def _iso(moment: int) -> str:
    return times.to_datetime(moment).isoformat(timespec="seconds")
