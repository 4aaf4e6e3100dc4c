"""Where one direction of a TCP connection stands, and the segments that wait for a hole before them to fill.

Positions are sequence numbers unwrapped, so that they compare as ordinary integers.
"""

from typing import Final

from mypy_extensions import i64, mypyc_attr

from agent.times import SECOND

UNKNOWN: Final = -1
MAX_JUMP: Final = 1 << 24  # further than any DNP3 device's window: a connection whose opening was missed
SETTLING_TIME: Final = 3 * SECOND  # longer than a network reorders or duplicates packets


@mypyc_attr(acyclic=True)
class Segment:
    def __init__(self, position: i64, payload: bytes, missing: i64, time: i64) -> None:
        self.position: i64 = position
        self.payload = payload
        self.missing: i64 = missing
        self.time: i64 = time


@mypyc_attr(acyclic=True)
class Stream:
    def __init__(self) -> None:
        self.expected: i64 = UNKNOWN
        self.origin: i64 = UNKNOWN  # the SYN's sequence number
        self.held: list[Segment] | None = None  # in order of position
        self.abandoned: i64 = UNKNOWN  # the start of the latest hole that was given up
        self.highest_ack: i64 = UNKNOWN  # of the other direction, as this side has acknowledged it
        self.settled: i64 = UNKNOWN  # all before this was sent at least `SETTLING_TIME` ago
        self.settling: i64 = UNKNOWN
        self.settling_since: i64 = 0

    def restart(self, sequence: i64) -> None:
        self.expected = (1 << 32) + sequence  # so that positions behind it stay positive
        self.abandoned = self.highest_ack = self.settled = self.settling = UNKNOWN

    def distance(self, sequence: i64) -> i64:
        """How far a sequence number lies ahead of the next byte expected; negative where it is behind."""
        return (sequence - self.expected + 0x80000000 & 0xFFFFFFFF) - 0x80000000

    def is_lost_at(self, sequence: i64) -> bool:
        distance = self.distance(sequence)
        return self.expected == UNKNOWN or distance > MAX_JUMP or distance < -MAX_JUMP

    def advance(self, position: i64, time: i64) -> None:
        if time - self.settling_since >= SETTLING_TIME:
            self.settled = self.settling
            self.settling = self.expected
            self.settling_since = time
        self.expected = position

    def is_long_past(self, position: i64, time: i64) -> bool:
        """Never where time has run back, as when two files overlap."""
        if time - self.settling_since >= SETTLING_TIME:
            return position <= self.settling
        return time >= self.settling_since and position <= self.settled

    def acknowledge(self, acknowledged: i64) -> bool:
        """Notes what this side acknowledges. False where it has already acknowledged more, as no live sender would."""
        if self.highest_ack != UNKNOWN and 0 < (self.highest_ack - acknowledged) & 0xFFFFFFFF < MAX_JUMP:
            return False
        self.highest_ack = acknowledged
        return True

    def hold(self, segment: Segment) -> None:
        held = self.held or []
        index = len(held)
        while index and held[index - 1].position > segment.position:
            index -= 1
        held.insert(index, segment)
        self.held = held

    def release(self) -> Segment | None:
        """The next held segment, if no hole lies before it."""
        held = self.held
        if held is None or held[0].position > self.expected:
            return None
        if len(held) == 1:
            self.held = None
        return held.pop(0)

    def abandon_hole(self) -> None:
        if self.held is not None:
            self.abandoned = self.expected
            self.expected = self.held[0].position
