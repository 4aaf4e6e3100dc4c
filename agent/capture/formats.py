"""The pcap and pcapng formats, read from blocks of bytes cut anywhere."""

from typing import Final

from mypy_extensions import i64

from agent.errors import DamagedCaptureError, UserError
from agent.net.fields import be32, field16, field32, le32
from agent.net.packet import LINK_TYPES
from agent.times import LATEST, SECOND

MAX_PACKET_BYTES: Final = 1 << 20  # four times libpcap's own limit
MAX_BLOCK_BYTES: Final = 16 << 20  # Wireshark's limit; blocks of names or secrets can be large
MAX_INTERFACES: Final = 1_024
SHORTEST_HEADER: Final = 24

_PCAP_MICROSECONDS: Final = 0xA1B2C3D4
_PCAP_NANOSECONDS: Final = 0xA1B23C4D
_SECTION: Final = 0x0A0D0D0A
_BYTE_ORDER: Final = 0x1A2B3C4D
_INTERFACE: Final = 1
_OLD_PACKET: Final = 2
_SIMPLE_PACKET: Final = 3
_PACKET: Final = 6
_RESOLUTION: Final = 9
_OFFSET: Final = 14


class Sink:
    """Takes the frames of a capture."""

    def packet(self, data: bytes, start: i64, end: i64, wire_length: i64, link_type: i64, time: i64) -> None:
        raise NotImplementedError


class FirstTime(Sink):
    """Finds when a capture begins."""

    def __init__(self) -> None:
        self.time: i64 = 0

    def packet(self, data: bytes, start: i64, end: i64, wire_length: i64, link_type: i64, time: i64) -> None:
        self.time = self.time or time


class Format:
    def __init__(self, sink: Sink) -> None:
        self.sink = sink
        self.big_endian = False
        self.link_types: list[int] = []

    def read(self, data: bytes, at: i64) -> i64:
        """Reads every whole record from `at` on, and returns where the rest begins."""
        raise NotImplementedError


class Pcap(Format):
    def __init__(self, sink: Sink, header: bytes) -> None:
        super().__init__(sink)
        self.big_endian = header[0] == 0xA1
        self.nanoseconds = field32(header, 0, self.big_endian) == _PCAP_NANOSECONDS
        self.link_type: i64 = field32(header, 20, self.big_endian) & 0xFFFF
        self.link_types = [int(self.link_type)]

    def read(self, data: bytes, at: i64) -> i64:
        size: i64 = len(data)
        big = self.big_endian
        while at + 16 <= size:
            length = field32(data, at + 8, big)
            if length > MAX_PACKET_BYTES:
                raise DamagedCaptureError(f"a packet claims to be {length:,} bytes long")
            end = at + 16 + length
            if end > size:
                break
            fraction = field32(data, at + 4, big)
            time = field32(data, at, big) * SECOND + (fraction // 1000 if self.nanoseconds else fraction)
            self.sink.packet(data, at + 16, end, field32(data, at + 12, big), self.link_type, time)
            at = end
        return at


class Interface:
    def __init__(self, link_type: i64) -> None:
        self.link_type: i64 = link_type
        self.ticks: int = SECOND  # in a second
        self.offset: int = 0

    def time(self, high: i64, low: i64) -> i64:
        if high < 1 << 30 and not self.offset:
            if self.ticks == SECOND:
                return min(high << 32 | low, LATEST)
            if self.ticks == 1000 * SECOND:
                return (high << 32 | low) // 1000
        exact: int = (int(high) << 32 | int(low)) * SECOND // self.ticks + self.offset * SECOND
        return max(0, min(exact, LATEST))


class Pcapng(Format):
    def __init__(self, sink: Sink) -> None:
        super().__init__(sink)
        self.interfaces: list[Interface] = []
        self.time: i64 = 0

    def read(self, data: bytes, at: i64) -> i64:
        size: i64 = len(data)
        while at + 12 <= size:
            kind = field32(data, at, self.big_endian)
            if kind == _SECTION:
                self.big_endian = be32(data, at + 8) == _BYTE_ORDER
            length = field32(data, at + 4, self.big_endian)
            if length < 12 or length & 3 or length > MAX_BLOCK_BYTES:
                raise DamagedCaptureError(f"a block claims to be {length:,} bytes long")
            if at + length > size:
                break
            self._block(kind, data, at + 8, at + length - 4)
            at += length
        return at

    def _block(self, kind: i64, data: bytes, at: i64, end: i64) -> None:
        big = self.big_endian
        if kind in (_PACKET, _OLD_PACKET):
            if at + 20 > end or at + 20 + field32(data, at + 12, big) > end:
                raise DamagedCaptureError("a packet is longer than its block")
            interface = self._interface(field32(data, at, big) if kind == _PACKET else field16(data, at, big))
            self.time = interface.time(field32(data, at + 4, big), field32(data, at + 8, big))
            stop = at + 20 + field32(data, at + 12, big)
            self.sink.packet(data, at + 20, stop, field32(data, at + 16, big), interface.link_type, self.time)
        elif kind == _SIMPLE_PACKET and at + 4 <= end:  # has no time of its own
            length = field32(data, at, big)
            self.sink.packet(data, at + 4, min(at + 4 + length, end), length, self._interface(0).link_type, self.time)
        elif kind == _INTERFACE and at + 8 <= end:
            self._describe_interface(data, at, end)
        elif kind == _SECTION:
            self.interfaces = []

    def _interface(self, number: i64) -> Interface:
        if number >= len(self.interfaces):
            raise DamagedCaptureError(f"a packet comes from interface {number}, which the file does not describe")
        return self.interfaces[number]

    def _describe_interface(self, data: bytes, at: i64, end: i64) -> None:
        if len(self.interfaces) >= MAX_INTERFACES:
            raise DamagedCaptureError(f"it describes more than {MAX_INTERFACES:,} interfaces")
        interface = Interface(field16(data, at, self.big_endian))
        at += 8
        while at + 4 <= end:
            code = field16(data, at, self.big_endian)
            length = field16(data, at + 2, self.big_endian)
            value = data[at + 4 : min(at + 4 + length, end)]
            if code == _RESOLUTION and value:
                base: int = 2 if value[0] & 0x80 else 10
                interface.ticks = base ** (value[0] & 0x7F)
            elif code == _OFFSET:
                interface.offset = int.from_bytes(value[:8], "big" if self.big_endian else "little", signed=True)
            at += 4 + (length + 3 & ~3)
        self.interfaces.append(interface)
        if interface.link_type not in self.link_types:
            self.link_types.append(interface.link_type)


class Reader:
    """Feeds one capture file to a sink."""

    def __init__(self, sink: Sink) -> None:
        self.sink = sink
        self.format: Format | None = None
        self.rest = b""  # of a record that is not yet whole

    def feed(self, block: bytes) -> None:
        data = self.rest + block
        at: i64 = 0
        if self.format is None:
            if len(data) < SHORTEST_HEADER:
                self.rest = data
                return
            self.format = _format_of(data, self.sink)
            at = SHORTEST_HEADER if isinstance(self.format, Pcap) else 0
        self.rest = data[self.format.read(data, at) :]

    def unknown_link_types(self) -> list[int]:
        """Empty if the capture has any link type that can be read."""
        types = [] if self.format is None else self.format.link_types
        return [] if any(link_type in LINK_TYPES for link_type in types) else types


def _format_of(header: bytes, sink: Sink) -> Format:
    if le32(header, 0) == _SECTION and _BYTE_ORDER in (le32(header, 8), be32(header, 8)):
        return Pcapng(sink)
    for magic in (le32(header, 0), be32(header, 0)):
        if magic in (_PCAP_MICROSECONDS, _PCAP_NANOSECONDS):
            return Pcap(sink, header)
    raise UserError("this is not a pcap or pcapng capture. Save it as one from Wireshark, or with `editcap -F pcapng`.")
