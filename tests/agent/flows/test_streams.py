"""The same messages, however the network and the mirror treat the bytes."""

import pytest

from tests.agent.wire import MASTER, OUTSTATION, Result, Talk, Wire, frames, pcap
from trainer.lab.frames import link_frame

LONG = bytes([30, 1, 0, 0, 59]) + bytes(range(150)) * 2
ODD_PORTS = (40000, 4001)


def two_messages(talk):
    return talk.response(LONG) + talk.response(function=130)


@pytest.mark.parametrize("tcp", [True, False])
def test_a_stream_cut_at_any_byte_gives_the_same_messages_on_any_port(tcp):
    for cut in range(1, len(two_messages(Talk(Wire())))):
        wire = Wire()
        talk = Talk(wire, ports=ODD_PORTS, tcp=tcp)
        stream = two_messages(talk)
        talk.send(1, stream[:cut])
        talk.send(1, stream[cut:])
        assert wire.read().names == ["RESPONSE", "UNSOLICITED_RESPONSE"], cut


def test_a_stream_sent_a_byte_at_a_time_gives_the_same_messages():
    wire = Wire()
    talk = Talk(wire, ports=ODD_PORTS)
    for byte in two_messages(talk):
        talk.send(1, bytes([byte]))
    assert wire.read().names == ["RESPONSE", "UNSOLICITED_RESPONSE"]


@pytest.mark.parametrize("order", [(0, 2, 1, 3), (3, 2, 1, 0), (0, 1, 1, 3, 0, 2, 3)])
def test_reordered_and_repeated_segments_give_each_message_once(order):
    wire = Wire()
    talk = Talk(wire).connect()
    stream = two_messages(talk)
    packets = [talk.packet(1, stream[at : at + 100]) for at in range(0, len(stream), 100)]
    for number in order:
        wire.put(packets[number])
    result = wire.read()
    assert (result.names, result.kinds) == (["RESPONSE", "UNSOLICITED_RESPONSE"], set())


def test_a_retransmission_that_joins_old_bytes_to_new_gives_only_the_new():
    wire = Wire()
    talk = Talk(wire)
    start, first = talk.sent[0], talk.request()
    talk.send(0, first)
    talk.sent[0] = start
    talk.send(0, first + talk.request(23, b""))
    assert wire.read().names == ["READ", "DELAY_MEASURE"]


@pytest.mark.parametrize("polls_since", [0, 12])
def test_other_bytes_under_a_used_sequence_number_are_read_too(polls_since):
    wire = Wire()
    talk = Talk(wire)
    talk.poll(5)
    start = talk.sent[0]
    talk.poll(1 + polls_since)
    talk.sent[0] = start
    talk.send(0, talk.request(13, b""))
    assert wire.read().kinds == {"cold_restart"}


def test_a_session_is_picked_up_within_a_frame_with_roles_from_the_direction_bit():
    wire = Wire()
    talk = Talk(wire, ports=ODD_PORTS)
    talk.send(1, two_messages(talk)[130:])
    talk.poll(1)
    result = wire.read()
    assert result.names == ["UNSOLICITED_RESPONSE", "READ", "RESPONSE"]
    assert [(link.master, link.outstation) for link in result.pipeline.baseline().links] == [(MASTER, OUTSTATION)]


@pytest.mark.parametrize(("at", "reason"), [(3, "bad_crc"), (12, "bad_crc"), (0, "bytes_between_frames")])
def test_after_a_damaged_frame_the_next_is_read_and_the_damage_counted(at, reason):
    wire = Wire()
    talk = Talk(wire)
    talk.poll(1)
    damaged = bytearray(talk.request())
    damaged[at] ^= 0x10
    talk.send(0, bytes(damaged) + talk.request(23, b""))
    result = wire.read()
    assert result.names[2:] == ["DELAY_MEASURE"]
    assert result.counters[f"discard_{reason}"] == 1


def test_a_text_banner_is_skipped_and_counted():
    wire = Wire()
    talk = Talk(wire, ports=ODD_PORTS).connect()
    talk.send(1, b"Serial server ready\r\n" + talk.response(function=130))
    assert wire.read().names == ["UNSOLICITED_RESPONSE"]


def test_a_frame_that_stops_short_does_not_swallow_the_next():
    wire = Wire()
    talk = Talk(wire)
    talk.send(0, talk.request(2, bytes(200))[:20])
    talk.send(0, talk.request(13, b""))
    assert wire.read().names == ["COLD_RESTART"]


def test_a_capture_file_copied_over_the_link_is_not_taken_for_dnp3():
    quoted, wire = Wire(), Wire()
    Talk(quoted).ask(13, b"")
    Talk(wire, ports=(40000, 80)).send(0, b"HTTP/1.1 200 OK\r\n\r\n" + pcap(quoted.packets) + bytes(50))
    assert wire.read().events == []


@pytest.mark.parametrize("tcp", [True, False])
def test_a_mirrors_copies_count_once_whatever_their_vlan_ttl_or_mac(tcp):
    wire = Wire()
    talk = Talk(wire, tcp=tcp).start_up()
    talk.poll(80)
    copies = [(time + 300, f[:6] + b"router\x81\0\0\7" + f[12:22] + b"\x3f" + f[23:]) for time, f in wire.packets]
    doubled = Result(pcap(sorted(wire.packets + copies)))
    assert doubled.windows == wire.read().windows
    assert (doubled.kinds, doubled.counters["discard_mirror_copy"]) == (set(), len(copies))


def test_copies_that_have_crossed_a_router_may_come_later():
    wire = Wire()
    talk = Talk(wire)
    for _ in range(5):
        wire.wait(2)
        response = talk.response(LONG)
        for piece in (response[:292], response[292:]):
            wire.put(talk.packet(1, piece), after=0.002)
    copies = [(time + 5000, f[:6] + b"router" + f[12:22] + b"\x3f" + f[23:]) for time, f in wire.packets]
    doubled = Result(pcap(sorted(wire.packets + copies)))
    assert (doubled.windows, doubled.kinds) == (wire.read().windows, set())


@pytest.mark.parametrize("tcp", [True, False])
def test_a_gap_in_the_capture_is_no_attack(tcp):
    wire = Wire()
    Talk(wire, tcp=tcp).poll(300)
    wire.packets = [packet for number, packet in enumerate(wire.packets) if number % 41 > 6 and number % 29]
    result = wire.read()
    assert (len(result.messages), result.kinds) == (len(wire.packets), set())


def test_several_outstations_on_one_connection_keep_their_fragments_apart():
    wire = Wire()
    talk = Talk(wire)
    one, other = (frames(0x44, 1, address, bytes([0xC0, 129, 0, 0]) + LONG) for address in (10, 11))
    talk.send(1, one[0] + other[0] + one[1] + other[1])
    assert [(message.source, message.objects) for message in wire.read().messages] == [
        (10, ["g30v1 0-59"]),
        (11, ["g30v1 0-59"]),
    ]


def test_a_link_only_frame_has_lengths_of_zero():
    wire = Wire()
    Talk(wire).send(0, link_frame(0xC9, 10, 1, b""))
    result = wire.read()
    assert result.names == ["REQUEST_LINK_STATUS"]
    assert [result.total(name) for name in ("TotLenfwdDL", "TotLenfwdTR", "TotLenfwdAPP")] == [0, 0, 0]


def test_a_clock_that_steps_back_closes_the_windows_and_goes_on():
    wire = Wire()
    talk = Talk(wire)
    talk.poll(10)
    wire.wait(-3600)
    talk.poll(10)
    result = wire.read()
    assert ([window.features[1] for window in result.windows], result.kinds) == ([10, 10], set())
