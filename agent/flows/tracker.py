"""Follows connections packet by packet: which carry DNP3, and which packets are new, copies or resent."""

from typing import Final

from mypy_extensions import i64

from agent.counters import Counters
from agent.dnp3.link import digest_of, looks_like_dnp3, starts_frame
from agent.flows.connection import Connection, Side
from agent.flows.facts import CONNECTION_REFUSED, FLOOD, MAC_CHANGES, REPLAYS, RETRANSMISSIONS
from agent.flows.frames import Frames
from agent.flows.inventory import DNP3_PORT, Inventory
from agent.flows.macs import RIVALRY, Macs
from agent.flows.messages import Messages, address_to
from agent.flows.observation import Listener, Observation
from agent.flows.rate import Rate
from agent.flows.table import Connections
from agent.flows.windows import Windows
from agent.net.packet import ACK, FIN, NO_MAC, RST, SYN, TCP, Packet
from agent.net.stream import UNKNOWN, Segment
from agent.times import MILLISECOND

COPY_DELAY: Final = 1 * MILLISECOND  # a mirror's copy follows within this
ROUTED_COPY_DELAY: Final = 50 * MILLISECOND  # and within this where it has crossed a router
MAX_UNREAD: Final = 2_048  # bytes without a frame, after which a look-alike is let go
CONNECTION_FLOOD: Final = 1_000  # attempts in two seconds; a master that retries at once makes about 100
MAX_FLOOD_TARGETS: Final = 1_024


class Tracker:
    def __init__(self, window_timeout: i64, inventory: Inventory, messages: Messages) -> None:
        self.inventory = inventory
        self.messages = messages
        self.listener: Listener = messages.listener
        self.counters: Counters = messages.counters
        self.connections = Connections(inventory.capacity, messages.counters)
        self.windows = Windows(window_timeout, self.connections)
        self.macs = Macs(inventory, messages.listener)
        self.frames = Frames(messages, self.macs)
        self.attempts: dict[int, Rate] = {}
        self.flow_id: i64 = 0
        self.epoch: i64 = 0

    def packet(self, packet: Packet, protocol: i64) -> Connection | None:
        connection = self.connections.find(packet.source, packet.destination, protocol)
        if connection is None:
            connection = self._consider(packet, protocol)
            if connection is None:
                return None
        connection.last_seen = packet.time
        side = connection.first if connection.first.endpoint == packet.source else connection.second
        if protocol == TCP:
            self._tcp(connection, side, packet)
        elif packet.end > packet.start:
            self._udp(connection, side, packet)
        return connection

    def _consider(self, packet: Packet, protocol: i64) -> Connection | None:
        opening = packet.flags & (SYN | ACK) == SYN
        if not opening and packet.end == packet.start and not packet.missing:
            return None
        expected = packet.destination & 0xFFFF == DNP3_PORT or packet.source & 0xFFFF == DNP3_PORT
        if opening and not expected and self.inventory.services:
            expected = (packet.destination_ip(), packet.destination & 0xFFFF) in self.inventory.services
        if not expected and not looks_like_dnp3(packet.data, packet.start, packet.end):
            return None
        time = packet.time
        first = Side(packet.source, self.inventory.host(packet.source_ip(), time))
        second = Side(packet.destination, self.inventory.host(packet.destination_ip(), time))
        self.flow_id = max(self.flow_id + 1, time)
        connection = Connection(self.flow_id, protocol, first, second, time)
        connection.expected = expected
        self.epoch = connection.epoch = self.epoch + 1
        evicted = self.connections.add(connection)
        if evicted:
            self.windows.close_early(evicted)
        return connection

    def _tcp(self, connection: Connection, side: Side, packet: Packet) -> None:
        flags = packet.flags
        live = True
        if flags & SYN:
            self._open(connection, side, packet)
        elif flags & ACK:
            live = side.stream.acknowledge(packet.acknowledged)
            peer = connection.peer_of(side)
            if peer.stream.held is not None:
                self._skip_acknowledged(connection, peer, packet.acknowledged)
        if (packet.end > packet.start or packet.missing) and not flags & RST:
            self._segment(connection, side, packet, live)
        if flags & (FIN | RST):
            self._close(connection, side)

    def _open(self, connection: Connection, side: Side, packet: Packet) -> None:
        stream = side.stream
        if packet.sequence != stream.origin or connection.closed:
            self._restart(connection, side, packet.sequence + 1 & 0xFFFFFFFF)
            stream.origin = packet.sequence
            if not packet.flags & ACK:
                self.epoch = connection.epoch = self.epoch + 1
                connection.opened = True
                connection.closed = connection.used = False
                self._count_attempt(connection, side, packet)
        packet.sequence += 1

    def _count_attempt(self, connection: Connection, side: Side, packet: Packet) -> None:
        rate = self.attempts.get(packet.destination)
        if rate is None:
            rate = self.attempts[packet.destination] = Rate(packet.time)
        if rate.add(packet.time, CONNECTION_FLOOD) >= CONNECTION_FLOOD:
            self._report(connection, side, True, FLOOD)
        if len(self.attempts) > MAX_FLOOD_TARGETS:
            self.attempts.clear()

    def _restart(self, connection: Connection, side: Side, sequence: i64) -> None:
        self.frames.skip_all_holes(connection, side)
        side.stream.restart(sequence)
        side.lose_place()
        side.forget_frames()
        side.burst_start = side.burst_end = 0

    def _close(self, connection: Connection, side: Side) -> None:
        if connection.opened and not connection.used and not connection.closed and side is connection.second:
            self._report(connection, side, False, CONNECTION_REFUSED)
        connection.closed = True
        if connection.window is None:
            self.connections.remove(connection)

    def _report(self, connection: Connection, side: Side, from_master: bool, fact: i64) -> None:
        seen = self._begin(connection, side)
        seen.from_master = from_master
        self.listener.settle(seen, fact)

    def _skip_acknowledged(self, connection: Connection, sender: Side, acknowledged: i64) -> None:
        """Bytes that the receiver has and the capture lacks will never be sent again."""
        stream = sender.stream
        while stream.held is not None and stream.expected + stream.distance(acknowledged) >= stream.held[0].position:
            self.frames.skip_hole(connection, sender)

    def _segment(self, connection: Connection, side: Side, packet: Packet, live: bool) -> None:
        stream = side.stream
        if stream.is_lost_at(packet.sequence):
            self._restart(connection, side, packet.sequence)
        position = stream.expected + stream.distance(packet.sequence)
        stop = position + packet.end - packet.start + packet.missing
        copy = side.burst_start <= position and stop <= side.burst_end and _follows_at_once(side, packet)
        if copy:
            self.counters.discard("mirror_copy")
        else:
            if position != side.burst_end or packet.time - side.last_sent >= ROUTED_COPY_DELAY:
                side.burst_start = position
            side.burst_end = stop
            flapping = packet.time - side.mac_changed < RIVALRY
            self._meet(connection, side, packet)
            if position != stream.expected and stop - position > 1:  # a keep-alive resends one byte
                side.disordered = packet.time
                if stop <= stream.expected and position != stream.abandoned:
                    self._resent(connection, side, packet, not live and stream.is_long_past(stop, packet.time))
            if flapping and side.mac_changed == packet.time and packet.time - side.disordered < RIVALRY:
                self.messages.replays.relayed(self._peek(connection, side, packet))
        frames = self.frames
        if position <= stream.expected:
            frames.segment(connection, side, position, packet.data, packet.start, packet.end)
            if packet.missing:
                frames.cut(side, stop)
            if stream.held is not None:
                frames.release(connection, side)
        elif not copy:
            payload = packet.data[packet.start : packet.end]
            frames.hold(connection, side, Segment(position, payload, packet.missing, packet.time))
        if not copy:
            self._count(connection, side, packet)

    def _udp(self, connection: Connection, side: Side, packet: Packet) -> None:
        digest = digest_of(packet.data, packet.start, packet.end)
        # With no sequence numbers to go by, a burst is its first and its latest datagram.
        if digest in (side.burst_start, side.burst_end) and _follows_at_once(side, packet):
            self.counters.discard("mirror_copy")
            return
        if packet.time - side.last_sent >= COPY_DELAY:
            side.burst_start = digest
        side.burst_end = digest
        self._meet(connection, side, packet)
        stream = side.stream
        if stream.expected == UNKNOWN:
            stream.restart(0)
        stream.expected += packet.end - packet.start
        self.frames.read(connection, side, stream.expected, packet.data, packet.start, packet.end)
        if packet.missing:
            side.lose_place()
        self._count(connection, side, packet)

    def _meet(self, connection: Connection, side: Side, packet: Packet) -> None:
        connection.used = True
        side.last_sent = packet.time
        side.ttl = packet.ttl
        mac = packet.mac
        if mac == NO_MAC or (mac == side.mac and mac == side.host.mac):
            return
        changed = side.mac not in (NO_MAC, mac)
        side.mac = mac
        if connection.recognised:
            seen = self._begin(connection, side)
            self.macs.used(side.host, mac, packet.time, seen)
            if changed:
                side.mac_changed = packet.time
                seen.note(MAC_CHANGES)
                self.messages.replays.mac_changed(seen)

    def _resent(self, connection: Connection, side: Side, packet: Packet, recorded: bool) -> None:
        """`recorded`: the bytes are long past and acknowledge less than their sender has, so it did not send them."""
        if not connection.recognised:
            return
        self.counters.discard("retransmission")
        seen = self._peek(connection, side, packet)
        seen.note(RETRANSMISSIONS)
        if recorded:
            self.listener.settle(seen, REPLAYS)
        elif side.mac_changed == packet.time:
            self.messages.replays.resent(seen)

    def _peek(self, connection: Connection, side: Side, packet: Packet) -> Observation:
        """Who the packet is for, without reading it into the stream."""
        seen = self._begin(connection, side)
        frame = self.frames.frame
        if frame.read(packet.data, packet.start, packet.end) > 0:
            address_to(seen, frame)
        return seen

    def _count(self, connection: Connection, side: Side, packet: Packet) -> None:
        if packet.missing:
            self.counters.discard("cut_by_snap_length")
        if not connection.recognised and not connection.expected:
            connection.unread += packet.end - packet.start
            if connection.unread > MAX_UNREAD:
                self.connections.remove(connection)
        elif starts_frame(packet.data, packet.start, packet.end):
            self.counters.dnp3_packets += 1
            if not connection.expected and side.host.is_outstation:
                connection.expected = True
                self.inventory.add_service(side.host.ip, side.endpoint & 0xFFFF)
            self.windows.add(connection, side, packet)

    def _begin(self, connection: Connection, side: Side) -> Observation:
        seen = self.frames.seen
        seen.begin(connection, side, connection.last_seen)
        return seen


def _follows_at_once(side: Side, packet: Packet) -> bool:
    return packet.time - side.last_sent < (ROUTED_COPY_DELAY if packet.ttl < side.ttl else COPY_DELAY)
