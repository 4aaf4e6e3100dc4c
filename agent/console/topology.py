"""The map of who talks to whom: callers on the left, outstations and other servers on the right."""

from collections import defaultdict
from statistics import fmean
from typing import Final

from msgspec import Struct

from agent.console.devices import address_order
from agent.events import Baseline
from agent.rules.scope import Action

ROW: Final = 56  # pixels from one node to the next
MAX_SPREAD: Final = 12 * ROW  # callers stay on the first screen, however long the list of outstations


class Wire(Struct):
    """Everything that one host does to another."""

    caller: str
    server: str
    uses: set[str] = set()  # actions and other protocols
    dnp3: bool = False
    accepted: bool = True

    @property
    def style(self) -> str:
        kind = "other" if not self.dnp3 else "controls" if Action.CONTROL in self.uses else "reads"
        return kind if self.accepted else f"{kind} new"


class Drawing(Struct):
    height: int
    callers: dict[str, float]  # by IP address, the height of the node's middle
    servers: dict[str, float]
    wires: list[Wire]
    accepted: set[str]  # the hosts with a wire that needs no review


def wires_by_server(baseline: Baseline) -> list[list[Wire]]:
    wires: dict[tuple[str, str], Wire] = {}
    for link in baseline.links:
        wire = wires.setdefault((link.master, link.outstation), Wire(link.master, link.outstation))
        wire.uses.update(link.actions)
        wire.dnp3 = True
        wire.accepted &= link.accepted
    for talk in baseline.conversations:
        wire = wires.setdefault((talk.client, talk.server), Wire(talk.client, talk.server))
        wire.uses.add(talk.application)
        wire.accepted &= talk.accepted
    grouped = defaultdict(list)
    for wire in wires.values():
        grouped[wire.server].append(wire)
    return [
        grouped[ip] for ip in sorted(grouped, key=lambda ip: (not any(w.dnp3 for w in grouped[ip]), address_order(ip)))
    ]


def draw(groups: list[list[Wire]]) -> Drawing:
    """Each caller sits in the order of the servers that it calls, which keeps crossings few."""
    rows = defaultdict(list)
    for row, group in enumerate(groups):
        for wire in group:
            rows[wire.caller].append(row)
    height = ROW * max(len(groups), len(rows))
    callers = _spread(sorted(rows, key=lambda ip: fmean(rows[ip])), min(height, max(MAX_SPREAD, ROW * len(rows))))
    servers = _spread([group[0].server for group in groups], height)
    wires = sorted((wire for group in groups for wire in group), key=lambda wire: not wire.accepted)  # new on top
    accepted = {ip for wire in wires if wire.accepted for ip in (wire.caller, wire.server)}
    return Drawing(height, callers, servers, wires, accepted)


def _spread(ips: list[str], height: int) -> dict[str, float]:
    return {ip: round(height * (index + 0.5) / len(ips), 1) for index, ip in enumerate(ips)}
