"""No packet can crash the pipeline or grow a table without bound."""

import math
from contextlib import suppress

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.bounded import Entry, Table
from agent.counters import Counters
from agent.errors import UserError
from agent.net.packet import LINK_TYPES
from agent.outputs import eve
from agent.pipeline import Pipeline
from tests.agent.capture.test_formats import pcapng
from tests.agent.wire import Result, Talk, Wire, pcap, relay
from trainer.lab.frames import link_frame

GROUPS = st.sampled_from([0, 1, 12, 41, 50, 60, 70, 80, 110, 120, 255])
QUALIFIERS = st.sampled_from([0, 1, 2, 6, 7, 9, 0x17, 0x28, 0x39, 0x5B, 0x7F])
OBJECTS = st.tuples(GROUPS, st.integers(0, 7), QUALIFIERS, st.integers(0, 3), st.binary(max_size=30))
FUNCTIONS = st.integers(0, 34) | st.integers(128, 132)
EDITS = st.lists(st.tuples(st.integers(0, 10**6), st.integers(0, 255)), min_size=1, max_size=12)


def ordinary():
    wire = Wire()
    talk = Talk(wire).connect().start_up()
    talk.ask(1, answer=bytes([30, 1, 0, 0, 59]) + bytes(300))
    talk.ask(3, relay(1), relay(1))
    Talk(wire, "2001:db8::1", "2001:db8::2", tcp=False).poll(1)
    return wire.packets


def edited(content, edits):
    content = bytearray(content)
    for at, byte in edits:
        content[at % len(content)] = byte
    return bytes(content)


def check(result):
    assert all(math.isfinite(value) for window in result.windows for value in window.features)
    assert msgspec.msgpack.encode(result.events)
    assert all(eve.line(eve.alert_event(incident)) for incident in result.incidents())


@settings(max_examples=150)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 255), FUNCTIONS, st.lists(OBJECTS, max_size=4)), max_size=12))
def test_any_content_under_sound_crcs_is_survived(messages):
    wire = Wire()
    talk = Talk(wire)
    for side, transport, function, objects in messages:
        head = bytes([transport | 0xC0 * (transport % 4 > 0), transport, function]) + bytes(2 * (function > 128))
        body = b"".join(bytes(header) + rest for *header, rest in objects)
        talk.send(side, link_frame(0x44 if side else 0xC4, *((1, 10) if side else (10, 1)), head + body))
    result = wire.read()
    check(result)
    assert result.counters["dnp3_packets"] == len(messages)


@settings(max_examples=150)
@given(EDITS, st.sampled_from([1, 1, 1, *LINK_TYPES]), st.sampled_from([65535, 65535, 20, 50, 70]))
def test_any_damage_to_packets_is_survived(edits, link_type, snap):
    packets = ordinary()
    for at, byte in edits:
        time, frame = packets[at % len(packets)]
        packets[at % len(packets)] = time, edited(frame, [(at // 64, byte)])
    result = Result(pcap(packets, link_type, snap=snap))
    check(result)
    assert result.counters["packets"] == len(packets)


@settings(max_examples=150)
@given(EDITS, st.sampled_from([pcap, pcapng]))
def test_any_damage_to_a_file_is_survived_or_named(edits, write):
    with suppress(UserError):
        check(Result(edited(write(ordinary()), edits)))


def test_a_full_table_evicts_its_stalest_counts_them_and_keeps_what_is_pinned():
    counters = Counters()
    table = Table(64, counters, "evicted_device")
    for number in range(1000):
        entry = Entry(number)
        entry.pinned = number < 10
        table.put(number, entry)
    assert {*range(10), 999} <= set(table.entries)
    assert len(table.entries) + counters.discards["evicted_device"] == 1000
    assert len(table.entries) <= 64


def test_more_connections_than_the_limit_evict_the_oldest_and_lose_no_window():
    limit = 256
    pipeline, talk = Pipeline(capacity=limit), Talk(Wire())
    frame = talk.packet(0, link_frame(0xC9, 10, 1, b""))
    for port in range(4 * limit):
        packet = frame[:34] + (port + 21000).to_bytes(2, "big") + frame[36:]
        pipeline.packet(packet, 0, len(packet), len(packet), 1, talk.wire.time + port)
    assert len(pipeline.tracker.connections.table.entries) <= limit
    assert pipeline.counters()["discard_evicted_connection"] == len(pipeline.windows.closed) > 0
