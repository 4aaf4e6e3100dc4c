"""The demonstration's packets: a bundled capture that ends now, and then its last stretch again and again."""

import gzip
import re
import struct
from collections import deque
from collections.abc import Iterator
from typing import Final

from agent import samples, times
from agent.config import CaptureConfig
from agent.dnp3.link import crc
from agent.events import Alert
from agent.health import InterfaceHealth
from agent.net.packet import ETHERNET
from agent.pipeline import Pipeline

LAP: Final = 2 * times.MINUTE  # the capture ends with this much polling, a master's control and a workstation's

_FILE_HEADER_SIZE: Final = 24
_RECORD: Final = struct.Struct("<IIII")
# The lab's time sync: Ethernet, IPv4 and TCP without options, then one link frame that writes group 50.
_TIME_SYNC: Final = re.compile(
    rb"(?P<front>.{50})(?P<checksum>..)(?P<headers>..\x05\x64.{8})"
    rb"(?P<request>..\x02\x32[\x01\x03]\x07\x01)(?P<time>.{6})..",
    re.DOTALL,
)


class Replay:
    def __init__(self) -> None:
        self._packets = list(demo_packets())
        self._end = self._packets[-1][0]
        self._waiting: deque[tuple[int, bytes]] = deque()
        self._lap_end = 0
        self._health = InterfaceHealth(name="demo")

    def configure(self, config: CaptureConfig) -> None:
        if not self._lap_end:
            self._queue(self._packets, times.now())
            self._packets = [(time, frame) for time, frame in self._packets if time > self._end - LAP]

    def descriptors(self) -> list[int]:
        return []

    def read(self, pipeline: Pipeline) -> int:
        now, before = times.now(), self._health.packets
        if self._lap_end and not self._waiting and now > self._lap_end:
            pipeline.flush()  # the next lap's connections start afresh, or they would be retransmissions
            self._queue(self._packets, now + LAP)
        while self._waiting and self._waiting[0][0] <= now:
            time, frame = self._waiting.popleft()
            pipeline.packet(frame, 0, len(frame), len(frame), ETHERNET, time)
            self._health.packets += 1
            self._health.last_packet = time
        return self._health.packets - before

    def check(self) -> list[Alert]:
        return []

    def health(self) -> list[InterfaceHealth]:
        return [self._health]

    def close(self) -> None:
        self._waiting.clear()
        self._lap_end = 0

    def _queue(self, packets: list[tuple[int, bytes]], end: int) -> None:
        shift = end - self._end
        self._waiting.extend((time + shift, _shifted(frame, shift)) for time, frame in packets)
        self._lap_end = end


def _shifted(frame: bytes, shift: int) -> bytes:
    """A time sync must move with its packet, or the master would seem to set the clock back to the capture's date."""
    sync = _TIME_SYNC.fullmatch(frame)
    if not sync:
        return frame
    written = int.from_bytes(sync["time"], "little") + shift // times.MILLISECOND
    block = sync["request"] + written.to_bytes(6, "little")
    block += struct.pack("<H", crc(block, 0, len(block)))
    # A ones' complement sum is the remainder by 0xFFFF. The block has an odd length, so TCP pads it with a byte.
    growth = (int.from_bytes(block) - int.from_bytes(frame[-len(block) :])) << 8
    checksum = (int.from_bytes(sync["checksum"]) - growth) % 0xFFFF
    return sync["front"] + checksum.to_bytes(2) + sync["headers"] + block


def demo_packets() -> Iterator[tuple[int, bytes]]:
    pcap = gzip.decompress(samples.DEMO.read_bytes())
    offset = _FILE_HEADER_SIZE
    while offset < len(pcap):
        seconds, microseconds, length, _ = _RECORD.unpack_from(pcap, offset)
        offset += _RECORD.size + length
        yield seconds * times.SECOND + microseconds, pcap[offset - length : offset]
