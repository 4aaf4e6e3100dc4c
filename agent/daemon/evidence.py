"""Asking the capture process for the packets of incidents and questions before they leave its ring."""

import time
from collections.abc import Callable
from typing import Final

from agent.capture.history import ARP_FLOW
from agent.daemon.messages import FetchPackets, Subject
from agent.events import Alert, Incident, Window
from agent.times import LATEST, SECOND

LEAD_IN: Final = 120 * SECOND  # a whole window, so the usual polling shows before the alert
FOLLOW_SECONDS: Final = 5  # an incident's pcap is taken again after this, with the answers and what came next
MAX_FLOWS: Final = 32  # of one incident; a sweep's first connections show what the rest are like


class Evidence:
    def __init__(self, send: Callable[[FetchPackets], None]) -> None:
        self._send = send
        self._following: dict[int, tuple[float, FetchPackets]] = {}  # by incident, the earliest due first

    def of_question(self, question_id: int, window: Window) -> None:
        subject = Subject("question", question_id)
        flows = [window.flow.flow_id]
        self._send(FetchPackets(subject=subject, flow_ids=flows, start=window.start, end=window.end, around=window.end))

    def of_new(self, incident: Incident) -> None:
        alert = incident.alert
        if flows := _flows(alert):
            subject = Subject("incident", incident.id)
            start = incident.first - LEAD_IN
            request = FetchPackets(subject=subject, flow_ids=flows, start=start, end=LATEST, around=alert.time)
            self._send(request)
            self._following[incident.id] = (time.monotonic() + FOLLOW_SECONDS, request)

    def of_repeat(self, incident: Incident, alert: Alert) -> None:
        if incident.id in self._following:
            _, request = self._following[incident.id]
            request.flow_ids = list(dict.fromkeys(request.flow_ids + _flows(alert)))[:MAX_FLOWS]

    def follow_up(self, now: float) -> None:
        for incident_id in [key for key, (due, _) in self._following.items() if due <= now]:
            self._send(self._following.pop(incident_id)[1])


def _flows(alert: Alert) -> list[int]:
    arp = [ARP_FLOW] if alert.kind == "address_takeover" else []
    return arp if alert.flow is None else [alert.flow.flow_id, *arp]
