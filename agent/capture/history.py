"""The most recent packets, in a fixed amount of memory, from which an incident or a window gets its pcap.

Records lie end to end in numbered chunks, and the oldest chunk goes when the total is too large. Each record points
back to the previous one whose flow falls in the same bucket, so finding a flow's packets needs neither a scan nor a
table that grows with the number of flows.
"""

import struct
from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from typing import Final

from librt.strings import BytesWriter, read_i32_le, read_i64_le, write_i32_le, write_i64_le
from librt.vecs import vec
from mypy_extensions import i32, i64

from agent.times import SECOND

ARP_FLOW: Final = 0
MAX_PCAP_PACKETS: Final = 1_000  # several times a busy window; keeps a flood's pcap near 100 KiB
MAX_PCAP_BYTES: Final = 1 << 20  # reached only by jumbo frames
CHUNKS: Final = 256  # in a full history, so dropping one loses little
_BUCKETS: Final = 16_381  # a prime, so that flow ids with a pattern still spread
_SNAP_LENGTH: Final = 262_144  # the largest that libpcap accepts

# A position is a chunk's number, from 1, and an offset in it. So position 0 is in no chunk.
_OFFSET_BITS: Final = 24
_OFFSET_MASK: Final = (1 << _OFFSET_BITS) - 1
# The offsets of a record's fields, after the flow id.
_TIME: Final = 8
_PREVIOUS: Final = 16
_LENGTH: Final = 24
_LINK_TYPE: Final = 28
_FRAME: Final = 32

_PCAP_HEADER: Final = struct.Struct("<IHHiIII")
_PCAP_RECORD: Final = struct.Struct("<IIII")


class History:
    def __init__(self, capacity: i64) -> None:
        self._room: i64 = capacity - capacity // CHUNKS  # for the closed chunks
        self._chunk_size: i64 = capacity // CHUNKS
        self._chunks: dict[int, bytes] = {}
        self._oldest: i64 = 1
        self._number: i64 = 1  # of the open chunk
        self._open = BytesWriter()
        self._latest = vec[i64]([0] * _BUCKETS)

    def keep(self, flow_id: i64, time: i64, link_type: i64, data: bytes, start: i64, end: i64) -> None:
        chunk = self._open
        bucket = flow_id % _BUCKETS
        position = self._number << _OFFSET_BITS | len(chunk)
        write_i64_le(chunk, flow_id)
        write_i64_le(chunk, time)
        write_i64_le(chunk, self._latest[bucket])
        write_i32_le(chunk, i32(end - start))
        write_i32_le(chunk, i32(link_type))
        chunk.write(data[start:end])
        self._latest[bucket] = position
        if len(chunk) >= self._chunk_size:
            self._close_chunk()

    def pcap(self, flow_ids: Sequence[int], start: i64, end: i64, around: i64) -> bytes:
        """The flows' packets from `start` to `end`, or those nearest `around` if they are too many.

        Empty once the packets up to `around` are gone, since the rest would not show what happened.
        """
        self._close_chunk()
        found = sorted([packet for flow_id in set(flow_ids) for packet in self._find(flow_id, start, end, around)])
        if not found or found[0][0] > around:
            return b""
        longest = max([len(self._frame(position)) for _, position in found])
        room = max(1, min(MAX_PCAP_PACKETS, MAX_PCAP_BYTES // max(longest, 1)))
        first = max(0, min(bisect_left([time for time, _ in found], around) - room // 2, len(found) - room))
        return self._write(found[first : first + room])

    def _close_chunk(self) -> None:
        if not len(self._open):
            return
        self._chunks[self._number] = self._open.getvalue()
        self._room -= len(self._open)
        self._number += 1
        self._open.truncate(0)
        while self._room < 0:
            self._room += len(self._chunks.pop(self._oldest))
            self._oldest += 1

    def _find(self, flow_id: i64, start: i64, end: i64, around: i64) -> list[tuple[int, int]]:
        """The time and position of as many of a flow's packets, on each side of `around`, as a pcap could hold."""
        before: list[tuple[int, int]] = []
        after: deque[tuple[int, int]] = deque(maxlen=MAX_PCAP_PACKETS)
        position = self._latest[flow_id % _BUCKETS]
        while position >> _OFFSET_BITS >= self._oldest and len(before) < MAX_PCAP_PACKETS:
            chunk, offset = self._chunks[position >> _OFFSET_BITS], position & _OFFSET_MASK
            if read_i64_le(chunk, offset) == flow_id:
                time = read_i64_le(chunk, offset + _TIME)
                if time < start:
                    break
                if time <= around:
                    before.append((time, position))
                elif time <= end:
                    after.append((time, position))
            position = read_i64_le(chunk, offset + _PREVIOUS)
        return [*before, *after]

    def _field(self, position: i64, field: i64) -> i64:
        return i64(read_i32_le(self._chunks[position >> _OFFSET_BITS], (position & _OFFSET_MASK) + field))

    def _frame(self, position: i64) -> bytes:
        start = (position & _OFFSET_MASK) + _FRAME
        return self._chunks[position >> _OFFSET_BITS][start : start + self._field(position, _LENGTH)]

    def _write(self, packets: list[tuple[int, int]]) -> bytes:
        link_type = self._field(packets[-1][1], _LINK_TYPE)  # a pcap has only one
        parts = [_PCAP_HEADER.pack(0xA1B2C3D4, 2, 4, 0, 0, _SNAP_LENGTH, link_type)]
        for time, position in packets:
            if self._field(position, _LINK_TYPE) == link_type:
                frame = self._frame(position)
                parts += [_PCAP_RECORD.pack(time // SECOND & 0xFFFFFFFF, time % SECOND, len(frame), len(frame)), frame]
        return b"".join(parts)
