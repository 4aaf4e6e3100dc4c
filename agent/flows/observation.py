"""What one packet, frame or message showed, and the interface through which detectors hear of it."""

from typing import Final

from mypy_extensions import i64

from agent.counters import Counters
from agent.dnp3.application import Fragment
from agent.flows.connection import Connection, Side
from agent.flows.facts import EVIDENCE_COUNT
from agent.flows.inventory import HostState, LinkState
from agent.net.packet import TCP

NONE: Final = -1
_MOST: Final = 1 << 30


class Observation:
    """One instance is reused. A fact that only later traffic can settle is noted on a `snapshot`."""

    def __init__(self, connection: Connection, fragment: Fragment) -> None:
        self.connection = connection
        self.sender = connection.first
        self.fragment = fragment  # stands for this message only where `function` is set, and not in a snapshot
        self.time: i64 = 0
        self.facts: i64 = 0
        self.window: i64 = NONE  # in a snapshot, which of the connection's windows was open
        self.mac: i64 = 0
        self.from_master = True
        self.address: i64 = NONE  # the outstation's
        self.function: i64 = NONE
        self.action = ""
        self.link: LinkState | None = None
        self.amount: i64 = 0  # how far a clock was moved

    def begin(self, connection: Connection, sender: Side, time: i64) -> None:
        self.connection = connection
        self.sender = sender
        self.time = time
        self.facts = 0
        self.mac = sender.mac
        self.from_master = not sender.host.is_outstation
        self.address = self.function = NONE
        self.action = ""
        self.link = None

    def note(self, fact: i64) -> None:
        self.facts |= 1 << fact
        connection = self.connection
        if fact < EVIDENCE_COUNT and self.window in (NONE, connection.windows) and connection.evidence[fact] < _MOST:
            connection.evidence[fact] += 1

    def shows(self, fact: i64) -> bool:
        return self.facts >> fact & 1 != 0

    def snapshot(self) -> "Observation":
        copy = Observation(self.connection, self.fragment)
        copy.begin(self.connection, self.sender, self.time)
        copy.window = self.connection.windows
        copy.mac = self.mac
        copy.from_master = self.from_master
        copy.address = self.address
        copy.function = self.function
        copy.action = self.action
        copy.link = self.link
        return copy

    def receiver(self) -> Side:
        return self.connection.peer_of(self.sender)

    def outstation_ip(self) -> str:
        return (self.receiver() if self.from_master else self.sender).host.ip


def blank_observation(fragment: Fragment) -> Observation:
    nobody = Side(0, HostState("", 0))
    return Observation(Connection(0, TCP, nobody, nobody, 0), fragment)


class Listener:
    """Hears of each observation that shows one of the facts in `interests`."""

    def __init__(self, counters: Counters) -> None:
        self.counters = counters
        self.interests: i64 = 0

    def observe(self, seen: Observation) -> None:
        raise NotImplementedError

    def take_over(self, host: HostState, intruder: i64, owner: i64, time: i64, seen: Observation | None) -> None:
        """`seen` is None where ARP showed it."""
        raise NotImplementedError

    def conclude(self, seen: Observation) -> None:
        if seen.facts & self.interests:
            self.observe(seen)

    def settle(self, snapshot: Observation, fact: i64) -> None:
        snapshot.note(fact)
        self.conclude(snapshot)
