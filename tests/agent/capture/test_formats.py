import struct

import pytest

from agent.capture.formats import Reader
from agent.errors import DamagedCaptureError
from agent.events import Message
from agent.pipeline import Pipeline
from tests.agent.wire import Result, Talk, Wire, pcap


@pytest.fixture(scope="module")
def wire():
    wire = Wire()
    Talk(wire).poll(4)
    return wire


def pcapng(packets, order="<"):
    """Alternates between an Ethernet interface in microseconds and a raw one in nanoseconds with an offset."""

    def block(kind, body):
        body += bytes(-len(body) % 4)
        size = struct.pack(f"{order}I", len(body) + 12)
        return struct.pack(f"{order}I", kind) + size + body + size

    parts = [
        block(0x0A0D0D0A, struct.pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1)),
        block(1, struct.pack(f"{order}HHI", 1, 0, 0)),
        block(1, struct.pack(f"{order}HHIHHB3xHHq", 101, 0, 0, 9, 1, 9, 14, 8, 1000)),
        block(5, bytes(12)),
    ]
    for number, (time, frame) in enumerate(packets):
        ticks, frame = ((time - 10**9) * 1000, frame[14:]) if number % 2 else (time, frame)
        head = struct.pack(f"{order}IIIII", number % 2, *divmod(ticks, 2**32), len(frame), len(frame))
        parts.append(block(6, head + frame))
    return b"".join(parts)


FORMATS = {
    "big-endian pcap": lambda packets: pcap(packets, order=">"),
    "nanosecond pcap": lambda packets: pcap(packets, nanoseconds=True),
    "pcapng": pcapng,
    "big-endian pcapng": lambda packets: pcapng(packets, ">"),
    "two sections": lambda packets: pcapng(packets[:4]) + pcapng(packets[4:], ">"),
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_messages_even_a_byte_at_a_time(wire, name):
    pipeline = Pipeline(transcript=True)
    reader = Reader(pipeline)
    for byte in FORMATS[name](wire.packets):
        reader.feed(bytes([byte]))
    messages = [event for event in pipeline.drain() if isinstance(event, Message)]
    assert len(messages) == 8
    assert messages == wire.read().messages
    assert not reader.rest


def test_a_record_that_claims_gigabytes_is_refused_before_it_is_awaited(wire):
    with pytest.raises(DamagedCaptureError, match="claims to be"):
        Result(pcap(wire.packets) + struct.pack("<IIII", 1, 0, 2**31, 2**31))
