"""Raises alerts, and holds back their repeats so that an attack cannot bury the outputs."""

from typing import Final

from mypy_extensions import i64

from agent.dnp3.link import FIRST_BROADCAST
from agent.events import Alert, Event
from agent.flows.observation import NONE, Observation
from agent.net.packet import mac_text

MAX_PER_SECOND: Final = 200  # distinct alerts; past this, more of a kind are only counted


def outstation_name(ip: str, address: i64) -> str:
    if address >= FIRST_BROADCAST:
        return f"every outstation at {ip}"
    return f"outstation {ip}" if address == NONE else f"outstation {ip}/{address}"


def target_of(seen: Observation) -> str:
    return outstation_name(seen.outstation_ip(), seen.address)


def alert_for(kind: str, seen: Observation, summary: str, point: int | None = None) -> Alert:
    return Alert(
        time=seen.time,
        kind=kind,
        summary=summary[0].upper() + summary[1:] if summary.startswith(("outstation ", "a ")) else summary,
        actor=seen.sender.host.ip,
        outstation=seen.outstation_ip(),
        address=None if seen.address == NONE else int(seen.address),
        action=seen.action,
        function=None if seen.function == NONE else int(seen.function),
        point=point,
        mac=mac_text(seen.mac),
        flow=seen.connection.flow_from(seen.sender),
    )


class Alerts:
    """The first of each alert goes out at once. Its repeats follow as one, with a count, at the next `release`."""

    def __init__(self, events: list[Event]) -> None:
        self.events = events
        self.repeats: dict[object, Alert | None] = {}

    def add(self, alert: Alert) -> None:
        # A sweep's every frame goes to another address, and is the same alert all the same.
        address = None if alert.kind == "address_sweep" else alert.address
        key: object = (alert.kind, alert.actor, alert.outstation, address, alert.action, alert.rule_id)
        if key not in self.repeats and len(self.repeats) >= MAX_PER_SECOND:
            key = alert.kind
        if key not in self.repeats:
            self.repeats[key] = None
            self.events.append(alert)
            return
        earlier = self.repeats[key]
        if earlier is not None:
            alert.count += earlier.count
        self.repeats[key] = alert

    def release(self) -> None:
        if self.repeats:
            self.events.extend([alert for alert in self.repeats.values() if alert is not None])
            self.repeats.clear()
