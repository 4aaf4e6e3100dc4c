"""What a set of rules prohibits, and where its rules contradict each other.

Deny wins: no rule lifts another's denial, and `only` is a denial of everyone else. An `allow` rule prohibits nothing
but its own subjects acting outside its hours, and not even that where another rule allows it.
"""

from collections.abc import Mapping

from msgspec import Struct, structs

from agent.rules import hours
from agent.rules.directory import ANY, Directory
from agent.rules.regions import overlap, regions
from agent.rules.rule import Rule, point_ranges
from agent.rules.scope import Prohibition, Scope, Target


class Conflict(Struct, frozen=True):
    permitting: int  # rule ids
    denying: int  # this one wins


class RuleSet:
    """Takes rules that have passed `agent.rules.rule.checked`, by id."""

    def __init__(self, rules: Mapping[int, Rule], directory: Directory, zone: str) -> None:
        self._rules = rules
        self._directory = directory
        self._scopes = {rule_id: self._scope(rule, zone) for rule_id, rule in rules.items()}
        self._permissions = {key: scope for key, scope in self._scopes.items() if rules[key].effect != "deny"}

    def prohibitions(self) -> list[Prohibition]:
        found = [self._denial(rule_id) for rule_id, rule in self._rules.items() if rule.effect != "allow"]
        timed = {
            rule_id: structs.replace(scope, hours=structs.replace(scope.hours, outside=not scope.hours.outside))
            for rule_id, scope in self._permissions.items()
            if scope.hours and self._rules[rule_id].effect == "allow"
        }
        region = regions([*timed.values(), *self._permissions.values()] if timed else [])
        permitted = [(scope, region[scope]) for scope in self._permissions.values() if timed]
        for rule_id, scope in timed.items():
            own = region[scope]
            unless = tuple(other for other, theirs in permitted if overlap(own, theirs))
            found.append(Prohibition(rule_id=rule_id, scope=scope, unless=unless, reason=self._reason(rule_id)))
        return found

    def conflicts(self) -> list[Conflict]:
        denials = [self._denial(rule_id) for rule_id, rule in self._rules.items() if rule.effect != "allow"]
        region = regions([*self._permissions.values(), *(scope for d in denials for scope in (d.scope, *d.unless))])
        denied = [(d.rule_id, region[d.scope], [region[scope] for scope in d.unless]) for d in denials]
        permitted = [(rule_id, region[scope]) for rule_id, scope in self._permissions.items()]
        return [
            Conflict(rule_id, denying)
            for rule_id, own in permitted
            for denying, scope, unless in denied
            if denying != rule_id and overlap(own, scope, unless)
        ]

    def _denial(self, rule_id: int) -> Prohibition:
        rule, scope = self._rules[rule_id], self._scopes[rule_id]
        unless = [Scope(targets=self._targets(rule.except_resources))] if rule.except_resources else []
        if rule.effect == "only":
            unless = [Scope(subjects=scope.subjects, hours=scope.hours)]
            scope = structs.replace(scope, subjects=None, hours=None)
        return Prohibition(rule_id=rule_id, scope=scope, unless=tuple(unless), reason=self._reason(rule_id))

    def _reason(self, rule_id: int) -> str:
        rule = self._rules[rule_id]
        if rule.source is None:
            return rule.describe()
        return f"“{rule.source.text}”" + (f" ({rule.source.place})" if rule.source.place else "")

    def _scope(self, rule: Rule, zone: str) -> Scope:
        subjects = self._targets(rule.subjects or ())
        return Scope(
            subjects=None if subjects is None else tuple(dict.fromkeys(target.network for target in subjects)),
            actions=None if rule.actions == (ANY,) else rule.actions,
            targets=self._targets(rule.resources or ()),
            points=point_ranges(rule.points or ""),
            hours=hours.parse(rule.hours or "", zone),
        )

    def _targets(self, terms: tuple[str, ...]) -> tuple[Target, ...] | None:
        if terms == (ANY,):
            return None
        return tuple(dict.fromkeys(target for term in terms for target in self._directory.targets(term)))
