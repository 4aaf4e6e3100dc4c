"""Walks the packets in one block of the kernel's TPACKET_V3 ring."""

from mypy_extensions import i64

from agent.capture.formats import Sink
from agent.net.fields import le16, le32
from agent.times import SECOND


def read_block(block: bytes, link_type: i64, sink: Sink) -> i64:
    """Returns how many packets it held. The offsets are those of `tpacket_hdr_v1` and `tpacket3_hdr`."""
    count = le32(block, 12)
    at = le32(block, 16)
    for _ in range(count):
        time = le32(block, at + 4) * SECOND + le32(block, at + 8) // 1000
        start = at + le16(block, at + 24)
        sink.packet(block, start, min(start + le32(block, at + 12), len(block)), le32(block, at + 16), link_type, time)
        at += le32(block, at)
    return count
