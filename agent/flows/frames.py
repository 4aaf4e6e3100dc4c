"""Finds the frames in each side's bytes, however they were cut, repeated or reordered on the way."""

from typing import Final

from mypy_extensions import i64

from agent.counters import Counters
from agent.dnp3.link import BAD_CRC, INCOMPLETE, Frame, mix, next_start
from agent.dnp3.names import READ, RESPONSE
from agent.dnp3.transport import function_in
from agent.flows.connection import Connection, Side
from agent.flows.facts import BAD_CRCS, MALFORMED_MESSAGES
from agent.flows.macs import Macs
from agent.flows.memory import Memory
from agent.flows.messages import Messages
from agent.flows.observation import Observation, blank_observation
from agent.net.packet import NO_MAC
from agent.net.stream import UNKNOWN, Segment
from agent.times import SECOND

HOLE_PATIENCE: Final = 1 * SECOND  # covers reordering and a first retransmission
COMMAND_SLOTS: Final = 1 << 16
MAX_HELD_SEGMENTS: Final = 64  # in one stream
MAX_HELD_BYTES: Final = 4 << 20  # in all streams


class Frames:
    def __init__(self, messages: Messages, macs: Macs) -> None:
        self.messages = messages
        self.macs = macs
        self.counters: Counters = messages.counters
        self.frame = Frame()
        self.commands = Memory(COMMAND_SLOTS)
        self.seen: Observation = blank_observation(messages.fragment)
        self.waiting: dict[Side, Connection] = {}  # sides with a hole in their stream
        self.held_bytes: i64 = 0

    def segment(self, connection: Connection, side: Side, position: i64, data: bytes, at: i64, end: i64) -> None:
        """TCP payload that is not ahead of the stream."""
        stream = side.stream
        time = connection.last_seen
        if position < stream.expected:
            if position == stream.abandoned:  # the hole was real, and what came after it may not have been
                stream.expected = position
                stream.abandoned = UNKNOWN
                side.lose_place()
            else:
                skipped = self._revisit(connection, side, position, data, at, end)
                at += skipped
                position += skipped
        if position + end - at > stream.expected:
            stream.advance(position + end - at, time)
        if at < end:
            self.read(connection, side, position + end - at, data, at, end)

    def cut(self, side: Side, position: i64) -> None:
        """The snap length cut off the stream up to `position`."""
        side.stream.expected = max(side.stream.expected, position)
        side.lose_place()

    def hold(self, connection: Connection, side: Side, segment: Segment) -> None:
        side.stream.hold(segment)
        self.waiting[side] = connection
        self.held_bytes += len(segment.payload) + 100
        if len(side.stream.held or []) > MAX_HELD_SEGMENTS or self.held_bytes > MAX_HELD_BYTES:
            self.skip_hole(connection, side)

    def release(self, connection: Connection, side: Side) -> None:
        """Reads the held segments that no hole lies before any more."""
        while (segment := side.stream.release()) is not None:
            size = len(segment.payload)
            self.held_bytes -= size + 100
            self.segment(connection, side, segment.position, segment.payload, 0, size)
            if segment.missing:
                self.cut(side, segment.position + size + segment.missing)
        if side.stream.held is None:
            self.waiting.pop(side, None)

    def skip_hole(self, connection: Connection, side: Side) -> None:
        self.counters.discard("capture_gap")
        side.stream.abandon_hole()
        side.lose_place()
        self.release(connection, side)

    def skip_all_holes(self, connection: Connection, side: Side) -> None:
        while side.stream.held is not None:
            self.skip_hole(connection, side)

    def expire(self, now: i64) -> None:
        for side, connection in list(self.waiting.items()):
            held = side.stream.held
            if held is not None and now - held[0].time > HOLE_PATIENCE:
                self.skip_all_holes(connection, side)

    def read(self, connection: Connection, side: Side, position: i64, data: bytes, at: i64, end: i64) -> None:
        """Reads the side's next bytes, which end at `position` in its stream."""
        if len(side.partial):
            data = side.partial + data[at:end]
            side.partial = b""
            at = 0
            end = len(data)
        frame = self.frame
        start = at
        while at < end:
            size = frame.read(data, at, end)
            if size > 0:
                at += size
                side.adrift = False
                if self._is_new(connection, side, position - end + at):
                    self._deliver(connection, side)
            elif size == INCOMPLETE:
                side.partial = data[at:end]
                return
            else:
                if connection.recognised or at == start:  # encrypted bytes hold start bytes here and there
                    self._fault(connection, side, size)
                at = next_start(data, at + 1, end)

    def _revisit(self, connection: Connection, side: Side, position: i64, data: bytes, start: i64, end: i64) -> i64:
        """Reads frames in bytes already passed, which differ after an injection. Returns how many bytes are done."""
        stream = side.stream
        passed = min(start + stream.expected - position, end)
        at = start
        while at < passed and (size := self.frame.read(data, at, end)) > 0:
            at += size
            if self._is_new(connection, side, position + at - start):
                if position < stream.abandoned:
                    side.gaps += 1
                self._deliver(connection, side)
        if at > passed:
            side.partial = b""
        return max(at, passed) - start

    def _is_new(self, connection: Connection, side: Side, end: i64) -> bool:
        """Commands are few, so they are remembered for long: one is read under however old a sequence number."""
        frame = self.frame
        new = side.is_new_frame(end, frame.digest)
        if READ < function_in(frame) < RESPONSE:
            return not self.commands.recall(mix(mix(frame.digest, end), connection.epoch))
        return new

    def _deliver(self, connection: Connection, side: Side) -> None:
        seen = self.seen
        seen.begin(connection, side, connection.last_seen)
        if not connection.recognised:
            connection.recognised = connection.first.host.speaks = connection.second.host.speaks = True
            if side.mac != NO_MAC:
                self.macs.used(side.host, side.mac, seen.time, seen)
        self.messages.frame(seen, self.frame)

    def _fault(self, connection: Connection, side: Side, fault: i64) -> None:
        if fault != BAD_CRC and side.adrift:
            return
        side.adrift = True
        side.gaps += 1
        if not connection.recognised and not connection.expected:
            return
        self.counters.discard("bad_crc" if fault == BAD_CRC else "bytes_between_frames")
        seen = self.seen
        seen.begin(connection, side, connection.last_seen)
        seen.note(BAD_CRCS if fault == BAD_CRC else MALFORMED_MESSAGES)
        self.messages.listener.conclude(seen)
