"""Hands each observation to the detectors, the access rules and the baseline, in that order."""

from typing import Final

from mypy_extensions import i64

from agent.counters import Counters
from agent.detect.access import Access
from agent.detect.alerts import Alerts, alert_for
from agent.detect.baseline import SiteBaseline
from agent.detect.conversations import Conversations
from agent.detect.detectors import all_detectors
from agent.detect.signatures import NOTICE, SIGNATURES
from agent.events import Alert, Event
from agent.flows.facts import NOT_ROUTINE
from agent.flows.inventory import HostState, Inventory
from agent.flows.observation import Listener, Observation
from agent.net.packet import mac_text
from agent.rules.scope import Action

_READ: Final = Action.READ.value


class Watch(Listener):
    def __init__(self, inventory: Inventory, events: list[Event], counters: Counters) -> None:
        super().__init__(counters)
        self.alerts = Alerts(events)
        self.detectors = all_detectors(counters)
        self.access = Access(inventory, self.alerts)
        self.baseline = SiteBaseline(inventory, self.alerts, events)
        self.conversations = Conversations(inventory, self.access, self.alerts, events, counters)
        self.interests = 1 << NOT_ROUTINE
        for detector in self.detectors:
            self.interests |= detector.interests

    def observe(self, seen: Observation) -> None:
        for detector in self.detectors:
            if seen.facts & detector.interests:
                alert = detector.check(seen)
                if alert is not None:
                    self.alerts.add(alert)
                    if seen.from_master and SIGNATURES[alert.kind].severity < NOTICE:
                        self.baseline.distrust(seen)
        link = seen.link
        if link is not None and seen.shows(NOT_ROUTINE):
            violates = self.access.check(seen)
            if violates:
                seen.sender.host.alerted = seen.time
            self.baseline.check(seen, link)
            if seen.action == _READ and not violates and link.pinned:
                link.routine = True

    def take_over(self, host: HostState, intruder: i64, owner: i64, time: i64, seen: Observation | None) -> None:
        mac = mac_text(intruder)
        deed = "claimed by ARP" if seen is None else "sent packets from"
        summary = f"{mac} {deed} the address {host.ip}, which belongs to {mac_text(owner)}."
        if seen is None:
            outstation = host.ip if host.is_outstation else ""
            alert = Alert(time=time, kind="address_takeover", summary=summary, actor=mac, outstation=outstation)
        else:
            alert = alert_for("address_takeover", seen, summary)
        alert.actor = alert.mac = mac
        alert.claimed = host.ip
        self.alerts.add(alert)
