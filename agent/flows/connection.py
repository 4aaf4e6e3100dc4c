"""One TCP connection or UDP exchange that carries DNP3, or may."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i32, i64, mypyc_attr

from agent.bounded import Entry
from agent.events import Flow
from agent.flows.facts import EVIDENCE_COUNT
from agent.flows.inventory import NEVER, HostState
from agent.flows.window import OpenWindow
from agent.net.packet import NO_MAC, TCP
from agent.net.stream import Stream

_REMEMBERED: Final = 8  # frames a side; a retransmission seldom reaches further back
_EMPTY: Final = -1
_NO_EVIDENCE: Final = vec[i32]([0] * EVIDENCE_COUNT)


@mypyc_attr(acyclic=True)
class Side:
    """One end of a connection, and what it has sent."""

    def __init__(self, endpoint: i64, host: HostState) -> None:
        self.endpoint: i64 = endpoint
        self.host = host
        self.stream = Stream()
        self.partial = b""  # the start of a frame whose rest is still to come
        self.adrift = True  # between frames, for a reason that has been counted
        self.gaps: i64 = 0
        self.mac: i64 = NO_MAC
        self.mac_changed: i64 = -NEVER
        self.disordered: i64 = -NEVER  # when a segment last came twice or out of order
        self.ttl: i64 = 0
        self.last_sent: i64 = -NEVER
        self.burst_start: i64 = 0  # positions sent within the last moment, of which a mirror may send copies
        self.burst_end: i64 = 0
        self.recent = vec[i64]([_EMPTY] * _REMEMBERED)
        self.frames: i64 = 0
        self.newest: i64 = 0  # where the furthest frame ends

    def lose_place(self) -> None:
        self.partial = b""
        self.adrift = True
        self.gaps += 1

    def forget_frames(self) -> None:
        for slot in range(_REMEMBERED):
            self.recent[slot] = _EMPTY
        self.newest = 0

    def is_new_frame(self, end: i64, digest: i64) -> bool:
        """Remembers a frame by where it ends. One from before all that are remembered is taken to have been seen."""
        key = (end & 0xFFFFFFFF) << 30 | digest & 0x3FFFFFFF
        if end > self.newest:
            self.newest = end
        else:
            within_memory = False
            for known in self.recent:
                if known == key:
                    return False
                within_memory = within_memory or known == _EMPTY or (end - (known >> 30)) & 0x80000000 == 0
            if not within_memory:
                return False
        self.recent[self.frames % _REMEMBERED] = key
        self.frames += 1
        return True


class Connection(Entry):
    def __init__(self, flow_id: i64, protocol: i64, first: Side, second: Side, time: i64) -> None:
        super().__init__(time)
        self.flow_id: i64 = flow_id
        self.protocol: i64 = protocol
        self.first = first  # sent the first packet seen
        self.second = second
        self.chained: Connection | None = None  # the next in the same bucket of the table
        self.expected = False  # one end is where DNP3 is known to be served
        self.recognised = False  # a sound frame has been seen
        self.used = False  # it has carried a payload
        self.opened = False  # its SYN was seen
        self.closed = False
        self.epoch: i64 = 0  # unique to each opening, since the same ports can be opened again
        self.unread: i64 = 0  # bytes before it was recognised
        self.window: OpenWindow | None = None
        self.forward = first  # sent the window's first packet
        self.windows: i64 = 0
        self.evidence = _NO_EVIDENCE[:]

    def clear_evidence(self) -> None:
        self.evidence = _NO_EVIDENCE[:]

    def peer_of(self, side: Side) -> Side:
        return self.second if side is self.first else self.first

    def flow_from(self, side: Side) -> Flow:
        peer = self.peer_of(side)
        protocol = "TCP" if self.protocol == TCP else "UDP"
        return Flow(self.flow_id, protocol, side.host.ip, side.endpoint & 0xFFFF, peer.host.ip, peer.endpoint & 0xFFFF)
