"""One TCP connection or UDP exchange, as a mirror port near its client sees it."""

from dataclasses import dataclass, field
from random import Random
from typing import Final

from agent.times import MILLISECOND, SECOND
from trainer.lab import packets
from trainer.lab.chance import chance
from trainer.lab.packets import ACK, FIN, PSH, RST, SYN
from trainer.lab.plant import Line

MAX_SEGMENT: Final = 1460
_TURNAROUND: Final = 40  # microseconds between one host's packets
_MIN_RETRANSMIT: Final = 200 * MILLISECOND


@dataclass
class Tap:
    """Timed frames on their way to a capture, in no order yet."""

    vlan: int = 0
    frames: list[tuple[int, bytes]] = field(default_factory=list)


@dataclass
class Node:
    ip: str
    mac: str  # changes in a fail-over
    ident: int = 0  # of its last IP packet

    def announce(self, tap: Tap, time: int) -> None:
        tap.frames.append((time, packets.arp(tap.vlan, self.mac, self.ip, packets.EVERYONE, self.ip)))

    def resolve(self, other: "Node", tap: Tap, time: int) -> None:
        tap.frames.append((time, packets.arp(tap.vlan, self.mac, self.ip, packets.EVERYONE, other.ip)))
        tap.frames.append((time + _TURNAROUND, packets.arp(tap.vlan, other.mac, other.ip, self.mac, self.ip)))


@dataclass
class End:
    node: Node
    port: int
    seq: int  # of the next byte that it will send
    last_sent: int = 0  # when it last sent a payload


class Connection:
    """Each packet moves `now` on, so one exchange cannot overtake another."""

    def __init__(self, tap: Tap, client: End, server: End, line: Line, udp: bool, now: int, random: Random) -> None:
        self.tap, self.client, self.server, self.line, self.udp = tap, client, server, line, udp
        self.now = now
        self._random = random

    def wait(self, duration: int) -> None:
        self.now += duration

    def open(self) -> None:
        self._signal(self.client, SYN)
        self._signal(self.server, SYN | ACK)
        self._signal(self.client, ACK)

    def be_refused(self) -> None:
        self._signal(self.client, SYN)
        self._signal(self.server, RST | ACK)

    def close(self) -> None:
        self._signal(self.client, FIN | ACK)
        self._signal(self.server, FIN | ACK)
        self._signal(self.client, ACK)

    def reset(self, sender: End) -> None:
        self._signal(sender, RST | ACK)

    def send(self, sender: End, payload: bytes) -> None:
        """The client's bytes pass the tap and then cross the line; the server's cross it first."""
        crossing = self.line.round_trip // 2 + len(payload) * 8 * SECOND // self.line.bits_per_second
        if sender is self.server:
            self.now += crossing
        for at in range(0, len(payload), MAX_SEGMENT):
            segment = payload[at : at + MAX_SEGMENT]
            self._emit(sender, PSH | ACK, segment)
            sender.last_sent = self.now - _TURNAROUND
            if not self.udp and not self.line.serial and chance(self._random, self.line.loss):
                self.now += _MIN_RETRANSMIT + 2 * self.line.round_trip
                self._emit(sender, PSH | ACK, segment)
            sender.seq += len(segment)
        if sender is self.client:
            self.now += crossing

    def acknowledge(self, sender: End) -> None:
        self._signal(sender, ACK)

    def _signal(self, sender: End, flags: int) -> None:
        if self.udp:
            return
        if sender is self.server:
            self.now += self.line.round_trip
        self._emit(sender, flags, b"")
        sender.seq += bool(flags & (SYN | FIN))

    def _emit(self, sender: End, flags: int, payload: bytes) -> None:
        receiver = self.server if sender is self.client else self.client
        source, target = sender.node, receiver.node
        source.ident += 1
        template = packets.template(self.tap.vlan, source.mac, source.ip, target.mac, target.ip, self.udp)
        ack = receiver.seq if flags & ACK else 0
        frame = template.frame(source.ident, (sender.port, receiver.port), sender.seq, ack, flags, payload)
        self.tap.frames.append((self.now, frame))
        self.now += _TURNAROUND


def draw_ends(client: Node, server: Node, port: int, random: Random) -> tuple[End, End]:
    return End(client, random.randrange(32768, 61000), random.getrandbits(32)), End(
        server, port, random.getrandbits(32)
    )
