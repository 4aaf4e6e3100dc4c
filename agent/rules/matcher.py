"""Decides whether an act falls within a scope."""

import socket
from ipaddress import ip_network
from typing import Final
from zoneinfo import ZoneInfo

from mypy_extensions import i64

from agent.rules.scope import Act, Hours, Prohibition, Scope
from agent.times import MINUTE, to_datetime

MAX_CACHED: Final = 4_096  # pairs of subject and action whose rules are kept at hand
_ABSENT: Final = -1
_IPV6: Final = 1 << 128  # set in IPv6 addresses' numbers, to keep them apart from IPv4's


def _number(ip: str) -> int:
    """Text that is no IP address, such as the MAC address behind an ARP alert, falls in no network."""
    try:
        if ":" in ip:
            return int.from_bytes(socket.inet_pton(socket.AF_INET6, ip), "big") | _IPV6
        return int.from_bytes(socket.inet_pton(socket.AF_INET, ip), "big")
    except OSError:
        return _ABSENT


class Span:
    """A network, and optionally one link address in it."""

    def __init__(self, text: str, address: int | None) -> None:
        network = ip_network(text, strict=False)
        self.low = _number(str(network.network_address))
        self.high = self.low + network.num_addresses - 1
        self.address: i64 = _ABSENT if address is None else address


class Schedule:
    def __init__(self, hours: Hours) -> None:
        self.zone = ZoneInfo(hours.zone)
        self.hours = hours
        self.minute: i64 = _ABSENT
        self.answer = False

    def includes(self, time: i64) -> bool:
        if time // MINUTE != self.minute:
            self.minute = time // MINUTE
            self.answer = self._within(time) != self.hours.outside
        return self.answer

    def _within(self, time: i64) -> bool:
        local = to_datetime(time).astimezone(self.zone)
        hours = self.hours
        minute = local.hour * 60 + local.minute
        if hours.start < hours.end:
            return hours.start <= minute < hours.end and local.weekday() in hours.days
        if minute >= hours.start:
            return local.weekday() in hours.days
        return minute < hours.end and (local.weekday() - 1) % 7 in hours.days


class Deed:
    """An act with its addresses as numbers, so that many scopes can be tried on it quickly."""

    def __init__(self, act: Act, time: i64) -> None:
        self.subject = _number(act.subject)
        self.action = act.action
        self.outstation = _number(act.outstation)
        self.address: i64 = _ABSENT if act.address is None else act.address
        self.point: i64 = _ABSENT if act.point is None else act.point
        self.time: i64 = time


class Matcher:
    def __init__(self, scope: Scope, schedules: dict[Hours, Schedule] | None = None) -> None:
        self.subjects = None if scope.subjects is None else [Span(text, None) for text in scope.subjects]
        self.actions = scope.actions
        self.targets = None if scope.targets is None else [Span(t.network, t.address) for t in scope.targets]
        self.points = scope.points
        self.anywhere = scope.targets is None and scope.points is None and scope.hours is None
        shared = {} if schedules is None else schedules
        self.schedule = None if scope.hours is None else shared.setdefault(scope.hours, Schedule(scope.hours))

    def matches(self, act: Act, time: int) -> bool:
        return self.covers(Deed(act, time))

    def covers(self, deed: Deed) -> bool:
        return self.covers_actor(deed) and self.covers_target(deed)

    def covers_actor(self, deed: Deed) -> bool:
        if self.actions is not None and deed.action not in self.actions:
            return False
        return self.subjects is None or _in_any(self.subjects, deed.subject, _ABSENT)

    def covers_target(self, deed: Deed) -> bool:
        if self.targets is not None and not _in_any(self.targets, deed.outstation, deed.address):
            return False
        if self.points is not None and not any(low <= deed.point <= high for low, high in self.points):
            return False
        return self.schedule is None or self.schedule.includes(deed.time)


def _in_any(spans: list[Span], ip: int, address: i64) -> bool:
    """An act with no link address, such as SSH, reaches every outstation at its IP address."""
    for span in spans:
        if span.low <= ip <= span.high and (span.address == _ABSENT or address in (_ABSENT, span.address)):
            return True
    return False


class Rule:
    def __init__(self, prohibition: Prohibition, schedules: dict[Hours, Schedule]) -> None:
        self.prohibition = prohibition
        self.scope = Matcher(prohibition.scope, schedules)
        self.unless = [Matcher(scope, schedules) for scope in prohibition.unless]

    def may_forbid(self, deed: Deed) -> bool:
        """Judging by who acts and how, but not where or when."""
        exempt = any(allowed.anywhere and allowed.covers_actor(deed) for allowed in self.unless)
        return not exempt and self.scope.covers_actor(deed)

    def forbids(self, deed: Deed) -> bool:
        return self.scope.covers_target(deed) and not any(allowed.covers(deed) for allowed in self.unless)


class Prohibitions:
    def __init__(self, prohibitions: list[Prohibition]) -> None:
        schedules: dict[Hours, Schedule] = {}
        self.rules = [Rule(prohibition, schedules) for prohibition in prohibitions]
        self.schedules = list(schedules.values())
        self.candidates: dict[tuple[str, str], list[Rule]] = {}

    def violated(self, act: Act, time: int) -> list[Prohibition]:
        deed = Deed(act, time)
        rules = self.candidates.get((act.subject, act.action))
        if rules is None:
            if len(self.candidates) >= MAX_CACHED:
                self.candidates.clear()
            rules = self.candidates[act.subject, act.action] = [rule for rule in self.rules if rule.may_forbid(deed)]
        return [rule.prohibition for rule in rules if rule.forbids(deed)]

    def hours_in_force(self, time: int) -> list[bool]:
        """While this stays the same, so does the answer for any act."""
        return [schedule.includes(time) for schedule in self.schedules]
