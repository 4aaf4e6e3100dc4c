"""Joins the user data of consecutive frames into application fragments."""

from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64

from agent.bounded import Entry, Table
from agent.counters import Counters
from agent.dnp3.link import Frame

FINAL: Final = 0x80
FIRST: Final = 0x40
SEQUENCE: Final = 0x3F

MAX_FRAGMENT_BYTES: Final = 16_384  # the standard's size is 2,048, and few devices go past 4,096
MAX_UNFINISHED: Final = 2_048  # fragments in progress at once, over all sessions


def function_in(frame: Frame) -> i64:
    """The function of the fragment that a frame begins, or -1 where it begins none."""
    if frame.end > frame.start + 2 and frame.data[frame.start] & FIRST:
        return frame.data[frame.start + 2]
    return -1


class Unfinished(Entry):
    def __init__(self, time: i64) -> None:
        super().__init__(time)
        self.content = BytesWriter()
        self.sequence: i64 = 0
        self.digest: i64 = 0  # of the latest frame


class Reassembler:
    """After `add` returns True, the fragment is `data[start:end]`."""

    def __init__(self, counters: Counters) -> None:
        self.counters = counters
        self.unfinished: Table[int, Unfinished] = Table(MAX_UNFINISHED, counters, "evicted_fragment")
        self.data = b""
        self.start: i64 = 0
        self.end: i64 = 0

    def add(self, channel: i64, frame: Frame, time: i64) -> bool:
        """`channel` stands for one direction of one session."""
        header: i64 = frame.data[frame.start]
        if header >= FIRST | FINAL:
            self.data = frame.data
            self.start = frame.start + 1
            self.end = frame.end
            return True
        fragment = self._continued(channel, header, frame.digest, time)
        if fragment is None:
            return False
        fragment.sequence = header & SEQUENCE
        fragment.digest = frame.digest
        fragment.content.write(frame.data[frame.start + 1 : frame.end])
        if len(fragment.content) > MAX_FRAGMENT_BYTES:
            self._drop(channel, "fragment_too_long")
            return False
        if not header & FINAL:
            return False
        self.unfinished.remove(channel)
        self.data = fragment.content.getvalue()
        self.start = 0
        self.end = len(self.data)
        return True

    def _continued(self, channel: i64, header: i64, digest: i64, time: i64) -> Unfinished | None:
        if header & FIRST:
            begun = Unfinished(time)
            self.unfinished.put(channel, begun)
            return begun
        fragment = self.unfinished.get(channel)
        if fragment is not None and digest == fragment.digest and header & SEQUENCE == fragment.sequence:
            self.counters.discard("retransmission")
            return None
        if fragment is None or header & SEQUENCE != (fragment.sequence + 1) & SEQUENCE:
            self._drop(channel, "transport_out_of_sequence")
            return None
        return fragment

    def _drop(self, channel: i64, reason: str) -> None:
        self.counters.discard(reason)
        self.unfinished.remove(channel)
