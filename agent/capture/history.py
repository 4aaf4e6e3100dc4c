"""The most recent packets, in a fixed amount of memory, from which an incident or a window gets its pcap.

Records lie end to end in one ring of bytes. A position counts bytes since the start, so a record is intact while it
is less than one ring behind the newest. Each record points back to the previous one whose flow falls in the same
bucket, so finding a flow's packets needs neither a scan nor a table that grows with the number of flows.
"""

import struct
from bisect import bisect_left
from collections.abc import Sequence
from typing import Final

ARP_FLOW: Final = 0
MAX_PCAP_PACKETS: Final = 1_000  # several times a busy window; keeps a flood's pcap near 100 KiB
MAX_PCAP_BYTES: Final = 1 << 20  # reached only by jumbo frames
_BUCKETS: Final = 16_381  # a prime, so that flow ids with a pattern still spread
_NONE: Final = -(1 << 60)  # older than any ring
_SNAP_LENGTH: Final = 262_144  # the largest that libpcap accepts

_RECORD: Final = struct.Struct("<QqqIH")  # flow id, time, previous position, length, link type
_RECORD_SIZE: Final = 30
_pack_record: Final = _RECORD.pack_into
_PCAP_HEADER: Final = struct.Struct("<IHHiIII")
_PCAP_RECORD: Final = struct.Struct("<IIII")


class History:
    def __init__(self, capacity: int) -> None:
        self._ring = bytearray(capacity)
        self._capacity = capacity
        self._position = 0
        self._latest = [_NONE] * _BUCKETS

    def keep(self, flow_id: int, time: int, link_type: int, data: bytes, start: int, end: int) -> None:
        size = _RECORD_SIZE + end - start
        if size > self._capacity:
            return
        offset = self._position % self._capacity
        if offset + size > self._capacity:
            self._position += self._capacity - offset
            offset = 0
        bucket = flow_id % _BUCKETS
        _pack_record(self._ring, offset, flow_id, time, self._latest[bucket], end - start, link_type)
        self._ring[offset + _RECORD_SIZE : offset + size] = data[start:end]
        self._latest[bucket] = self._position
        self._position += size

    def pcap(self, flow_ids: Sequence[int], start: int, end: int, around: int) -> bytes:
        """The flows' packets from `start` to `end`, or those nearest `around` if they are too many.

        Empty once the packets up to `around` have left the ring, since the rest would not show what happened.
        """
        found = sorted(packet for flow_id in set(flow_ids) for packet in self._find(flow_id, start, end))
        if not found or found[0][0] > around:
            return b""
        longest = max(packet[2] for packet in found)
        room = max(1, min(MAX_PCAP_PACKETS, MAX_PCAP_BYTES // max(longest, 1)))
        first = max(0, min(bisect_left([packet[0] for packet in found], around) - room // 2, len(found) - room))
        return self._write(found[first : first + room])

    def _find(self, flow_id: int, start: int, end: int) -> list[tuple[int, int, int, int]]:
        """Time, position, length and link type of each of a flow's packets."""
        found: list[tuple[int, int, int, int]] = []
        position = self._latest[flow_id % _BUCKETS]
        while position >= self._position - self._capacity:
            owner, time, previous, length, link_type = _RECORD.unpack_from(self._ring, position % self._capacity)
            if owner == flow_id:
                if time < start:
                    break
                if time <= end:
                    found.append((time, position, length, link_type))
            position = previous
        return found

    def _write(self, packets: list[tuple[int, int, int, int]]) -> bytes:
        file_link_type = packets[-1][3]  # a pcap has one link type
        parts = [_PCAP_HEADER.pack(0xA1B2C3D4, 2, 4, 0, 0, _SNAP_LENGTH, file_link_type)]
        for time, position, length, link_type in packets:
            if link_type == file_link_type:
                offset = position % self._capacity + _RECORD_SIZE
                parts.append(_PCAP_RECORD.pack(time // 1_000_000 & 0xFFFFFFFF, time % 1_000_000, length, length))
                parts.append(bytes(self._ring[offset : offset + length]))
        return b"".join(parts)
