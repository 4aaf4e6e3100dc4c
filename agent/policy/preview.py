"""What a rule would have flagged in the stored history, judged by the matcher that would enforce it."""

import math
from collections.abc import Iterator
from typing import Final

from msgspec import Struct, structs

from agent.rules.enforcement import Conflict, RuleSet
from agent.rules.matcher import Matcher, Prohibitions
from agent.rules.rule import Rule, checked
from agent.rules.scope import Act, Action, Prohibition
from agent.store import Connection, baseline, history, rules, windows
from agent.times import DAY, MINUTE

MAX_HISTORY: Final = 400 * DAY  # so that one packet with a wrong date cannot make the calendar endless
MAX_FINDINGS: Final = 100
CANDIDATE: Final = 0  # the id of the rule that is tried

_ZONE_MINUTES: Final = 15  # every time zone is a multiple of this away from UTC
_Sighting = tuple[Act, int, int]  # with its count and its last time


class Finding(Struct):
    act: Act  # on any of the points
    count: int  # of commands for a control, of sightings for another protocol, and otherwise of windows
    last: int


class Preview(Struct, kw_only=True):
    rule: Rule  # in its standard spelling
    prohibits: bool  # False for a plain permission, which nothing can violate
    history_since: int | None  # None where nothing is stored
    count: int
    findings: list[Finding]  # the most frequent
    conflicts: list[Conflict]  # with approved rules


def preview(db: Connection, rule: Rule, zone: str, replaces: int | None = None) -> Preview:
    directory = rules.directory(db)
    rule = checked(rule, directory)
    others = {rule_id: other for rule_id, other in rules.approved(db).items() if rule_id != replaces}
    together = RuleSet(others | {CANDIDATE: rule}, directory, zone)
    own = [prohibition for prohibition in together.prohibitions() if prohibition.rule_id == CANDIDATE]
    span = history.span(db)
    since, until = (max(span[0], span[1] - MAX_HISTORY), span[1] + 1) if span else (0, 0)
    findings = _judge(_sightings(db, own[0], since, until), Prohibitions(own)) if own else []
    return Preview(
        rule=rule,
        prohibits=bool(own),
        history_since=since if span else None,
        count=sum(finding.count for finding in findings),
        findings=sorted(findings, key=lambda finding: -finding.count)[:MAX_FINDINGS],
        conflicts=[conflict for conflict in together.conflicts() if CANDIDATE in structs.astuple(conflict)],
    )


def _judge(sightings: Iterator[_Sighting], prohibitions: Prohibitions) -> list[Finding]:
    findings: dict[Act, Finding] = {}
    for act, count, last in sightings:
        if prohibitions.violated(act, last):
            alike = structs.replace(act, point=None)
            found = findings.setdefault(alike, Finding(alike, 0, last))
            found.count, found.last = found.count + count, max(found.last, last)
    return list(findings.values())


def _sightings(db: Connection, prohibition: Prohibition, since: int, until: int) -> Iterator[_Sighting]:
    """All that may fall in the prohibition's scope, counted by the database in groups that share one verdict."""
    scope, links = prohibition.scope, windows.links(db)
    yield from _conversations(db, None if scope.targets else {outstation for _, outstation in links})
    actions = [action for action in Action if scope.actions is None or action in scope.actions]
    parties = Matcher(structs.replace(scope, actions=None, points=None, hours=None))
    links = [link for link in links if parties.matches(Act(subject=link[0], action="", outstation=link[1]), 0)]
    for start, end in _stretches(prohibition, since, until):
        if Action.CONTROL in actions:
            yield from history.controls(db, since=start, until=end)
        for master, outstation in links if set(actions) - {Action.CONTROL} else []:
            for action, address, count, last in windows.tally(db, master, outstation, actions, since=start, until=end):
                yield Act(subject=master, action=action, outstation=outstation, address=address), count, last


def _conversations(db: Connection, servers: set[str] | None) -> Iterator[_Sighting]:
    """Only their first and last times are kept."""
    for seen in baseline.load(db).conversations:
        if servers is None or seen.server in servers:
            act = Act(subject=seen.client, action=seen.application, outstation=seen.server)
            yield from ((act, 1, time) for time in {seen.first_seen, seen.last_seen})


def _stretches(prohibition: Prohibition, since: int, until: int) -> Iterator[tuple[int, int]]:
    """The history, cut wherever any of the prohibition's hours start or end."""
    spans = [scope.hours for scope in (prohibition.scope, *prohibition.unless) if scope.hours]
    step = math.gcd(_ZONE_MINUTES, *(edge for hours in spans for edge in (hours.start, hours.end))) * MINUTE
    in_force = Prohibitions([prohibition]).hours_in_force
    start, state = since, in_force(since)
    for time in range(since - since % step + step, until, step) if spans else ():
        if in_force(time) != state:
            yield start, time
            start, state = time, in_force(time)
    yield start, until
