"""What a rule would have flagged in the stored history, judged by the matcher that would enforce it."""

from collections.abc import Iterator
from typing import Final

from msgspec import Struct, structs

from agent.rules.enforcement import Conflict, RuleSet
from agent.rules.matcher import Matcher, Prohibitions
from agent.rules.rule import Rule, checked
from agent.rules.scope import Act, Action, Prohibition
from agent.store import Connection, baseline, controls, rules, windows

MAX_SIGHTINGS: Final = 100_000  # judged one by one, which takes about half a second
MAX_FINDINGS: Final = 100
CANDIDATE: Final = 0  # the id of the rule that is tried

_Sighting = tuple[Act, int, int, int]  # with its count, first time and last time


class Finding(Struct):
    act: Act  # on any of the points
    count: int  # of commands for a control, of conversations for another protocol, and otherwise of windows
    first: int
    last: int


class Preview(Struct, kw_only=True):
    rule: Rule  # in its standard spelling
    prohibits: bool  # False for a plain permission, which nothing can violate
    history_since: int | None  # None where nothing is stored
    count: int = 0
    findings: list[Finding] = []  # the most frequent
    complete: bool = True  # False where there was too much to judge, and the oldest was left out
    conflicts: list[Conflict]  # with approved rules


def preview(db: Connection, rule: Rule, zone: str, replaces: int | None = None) -> Preview:
    directory = rules.directory(db)
    rule = checked(rule, directory)
    others = {rule_id: other for rule_id, other in rules.approved(db).items() if rule_id != replaces}
    together = RuleSet(others | {CANDIDATE: rule}, directory, zone)
    own = [prohibition for prohibition in together.prohibitions() if prohibition.rule_id == CANDIDATE]
    conflicts = [conflict for conflict in together.conflicts() if CANDIDATE in structs.astuple(conflict)]
    result = Preview(rule=rule, prohibits=bool(own), history_since=windows.earliest(db), conflicts=conflicts)
    if own:
        _judge(_sightings(db, own[0]), Prohibitions(own), result)
    return result


def _judge(sightings: Iterator[_Sighting], prohibitions: Prohibitions, result: Preview) -> None:
    findings: dict[Act, Finding] = {}
    for judged, (act, count, first, last) in enumerate(sightings):
        if judged == MAX_SIGHTINGS:
            result.complete = False
            break
        if prohibitions.violated(act, first) or (last != first and prohibitions.violated(act, last)):
            alike = structs.replace(act, point=None)
            found = findings.setdefault(alike, Finding(alike, 0, first, last))
            found.count, found.first, found.last = found.count + count, min(found.first, first), max(found.last, last)
    result.count = sum(finding.count for finding in findings.values())
    result.findings = sorted(findings.values(), key=lambda finding: -finding.count)[:MAX_FINDINGS]


def _sightings(db: Connection, prohibition: Prohibition) -> Iterator[_Sighting]:
    """The rarest kinds first, so that a limit leaves out only polls."""
    scope, links = prohibition.scope, windows.links(db)
    outstations = {outstation for _, outstation in links}
    for seen in baseline.load(db).conversations:
        if scope.targets is not None or seen.server in outstations:
            yield (
                Act(subject=seen.client, action=seen.application, outstation=seen.server),
                1,
                seen.first_seen,
                seen.last_seen,
            )
    is_timed = any(each.hours for each in (scope, *prohibition.unless))
    at_any_time = Matcher(structs.replace(scope, hours=None))
    for action in reversed(Action):
        if scope.actions is not None and action not in scope.actions:
            continue
        if action == Action.CONTROL:
            yield from _controls(db)
            continue
        for master, outstation in links:
            act = Act(subject=master, action=action, outstation=outstation)
            if at_any_time.matches(act, 0):
                for address, count, first, last in windows.with_action(db, master, outstation, action, is_timed):
                    yield structs.replace(act, address=address), count, first, last


def _controls(db: Connection) -> Iterator[_Sighting]:
    for each in controls.newest(db, controls.Filter()):
        act = Act(
            subject=each.master,
            action=Action.CONTROL,
            outstation=each.outstation,
            address=each.address,
            point=each.point,
        )
        yield act, 1, each.time, each.time
