"""Learns who does what to which outstation, and reports departures once learning is over."""

from collections import deque
from typing import Final

from mypy_extensions import i64

from agent.detect.alerts import Alerts, alert_for, target_of
from agent.detect.profile import host_report, link_report, pin
from agent.events import Event
from agent.flows.inventory import NEVER, HostState, Inventory, LinkState
from agent.flows.observation import Observation
from agent.rules.scope import Action
from agent.times import MINUTE

TAINT: Final = 1 * MINUTE  # what a host does this close to an alert of its own is part of the attack
MAX_POINTS: Final = 200_000  # controlled points in the whole plant
MAX_RECENT: Final = 1_024
UNANSWERED_REQUESTS: Final = 10  # after which a link is listed all the same: the mirror may show one direction
REPORT_EVERY: Final = 10 * MINUTE  # how stale a link's stored "last seen" may be

_READ: Final = Action.READ.value
_CONTROL: Final = Action.CONTROL.value
_DEEDS: Final = {
    Action.CONTROL.value: "sent its first control",
    Action.WRITE.value: "sent its first write",
    Action.FILE_TRANSFER.value: "began its first file transfer",
    Action.CONFIGURE.value: "sent its first configuration command",
    Action.RESTART.value: "sent its first restart",
}


class Lesson:
    def __init__(self, time: i64, link: LinkState, action: str, point: int | None) -> None:
        self.time: i64 = time
        self.link = link
        self.action = action
        self.point = point


class SiteBaseline:
    def __init__(self, inventory: Inventory, alerts: Alerts, events: list[Event]) -> None:
        self.inventory = inventory
        self.alerts = alerts
        self.events = events
        self.changed: dict[LinkState, None] = {}  # in order, so that runs repeat exactly
        self.unreported: deque[LinkState] = deque()
        self.lessons: deque[Lesson] = deque(maxlen=MAX_RECENT)
        self.points: i64 = 0

    def check(self, seen: Observation, link: LinkState) -> None:
        if not link.pinned and (link.outstation.heard or link.requests >= UNANSWERED_REQUESTS):
            self._admit(seen, link)
        if not seen.from_master:
            return
        if seen.time < self.inventory.learning_until:
            self._learn(seen, link)
        elif link.accepted:
            self._check_action(seen, link)
        elif link.outstation.known or link.master.master_since == NEVER:
            summary = f"{link.master.ip} spoke as a master to {target_of(seen)}, which the baseline does not accept."
            self.alerts.add(alert_for("new_master", seen, summary))
            self.changed[link] = None

    def distrust(self, seen: Observation) -> None:
        """The sender has raised an alert: unlearn what it has just done, and the sender too if it is a newcomer."""
        host = seen.sender.host
        again = seen.time - host.alerted < TAINT
        host.alerted = seen.time
        if again or seen.time >= self.inventory.learning_until:
            return
        for lesson in self.lessons:
            if lesson.link.master is host and seen.time - lesson.time < TAINT:
                self._unlearn(lesson)
        links = host.links or {}
        if not host.declared and not any(link.pinned and link.trusted(seen.time) for link in links):
            host.distrusted = True
            host.master_since = NEVER
            for link in links:
                link.accepted = False
                self.changed[link] = None

    def settle_changes(self) -> None:
        """Called once a second, so that a busy link is reported no more often than that."""
        if self.changed:
            self.unreported.extend([link for link in self.changed if link.pinned])
            self.changed.clear()

    def report(self, most: int) -> None:
        for _ in range(min(most, len(self.unreported))):
            link = self.unreported.popleft()
            link.reported = link.last_seen
            self._report_host(link.master)
            self._report_host(link.outstation.host)
            self.events.append(link_report(link))

    def refresh(self) -> None:
        for link in self.inventory.links.entries.values():
            if link.last_seen - link.reported > REPORT_EVERY:
                self.changed[link] = None

    def _report_host(self, host: HostState) -> None:
        if host.reported_macs != len(host.macs):
            host.reported_macs = len(host.macs)
            self.events.append(host_report(host))

    def _admit(self, seen: Observation, link: LinkState) -> None:
        if len(self.inventory.links.entries) >= self.inventory.links.limit:
            return
        pin(link)
        self.changed[link] = None
        outstation = link.outstation
        if seen.time >= self.inventory.learning_until and not outstation.known and link.master.master_since != NEVER:
            link.accepted = True
            alert = alert_for("new_outstation", seen, f"{target_of(seen)} is new; {link.master.ip} polls it.")
            alert.actor = link.master.ip
            self.alerts.add(alert)
        if link.accepted:
            outstation.known = True
            link.master.master_since = min(link.master.master_since, link.first_seen)

    def _learn(self, seen: Observation, link: LinkState) -> None:
        self.changed[link] = None
        action = seen.action
        if not action or not link.accepted or (action != _READ and seen.time - link.master.alerted < TAINT):
            return
        if action not in link.actions:
            link.actions += (action,)
            if action != _READ:
                self.lessons.append(Lesson(seen.time, link, action, None))
        if action not in link.master.actions:
            link.master.actions += (action,)
        for point in self._new_points(seen, link):
            self.lessons.append(Lesson(seen.time, link, action, point))

    def _unlearn(self, lesson: Lesson) -> None:
        link = lesson.link
        self.changed[link] = None
        if lesson.point is not None:
            (link.points or set()).discard(lesson.point)
            return
        link.actions = tuple([action for action in link.actions if action != lesson.action])
        link.master.actions = tuple({action for other in link.master.links or {} for action in other.actions})

    def _check_action(self, seen: Observation, link: LinkState) -> None:
        self.changed[link] = None
        master = link.master
        if seen.action not in _DEEDS or master.alerted == seen.time:
            return
        commands = seen.fragment.commands
        if seen.action not in master.actions:
            detail = f": {commands[0].describe()}" if commands else ""
            summary = f"{master.ip} {_DEEDS[seen.action]} to {target_of(seen)}{detail}."
            self.alerts.add(alert_for("first_action", seen, summary, commands[0].point if commands else None))
            if link.first or master.declared:  # a plant's own master may switch only once a month: say it once
                master.actions += (seen.action,)
                self._new_points(seen, link)
            return
        for point in self._new_points(seen, link):
            summary = f"{master.ip} controlled point {point} of {target_of(seen)} for the first time."
            self.alerts.add(alert_for("first_point", seen, summary, point))

    def _new_points(self, seen: Observation, link: LinkState) -> list[int]:
        """Remembers the points that a control names, and returns those that were not known."""
        if seen.action != _CONTROL:
            return []
        known = link.points = link.points or set()
        new = sorted({command.point for command in seen.fragment.commands} - known)
        if self.points < MAX_POINTS:
            self.points += len(new)
            known.update(new)
        return new
