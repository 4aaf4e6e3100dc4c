import struct

import pytest

from tests.agent.wire import MASTER, Result, Talk, Wire, ethernet, ip_packet, pcap, udp


def gre(flags, carried, rest):
    return ethernet(ip_packet("198.51.100.1", "198.51.100.2", 47, struct.pack(">HH", flags, carried) + rest))


def vxlan(frame):
    return ethernet(ip_packet("198.51.100.1", "198.51.100.2", 17, udp(5000, 4789, b"\x08" + bytes(7) + frame)))


WRAPPINGS = {
    "ethernet with padding": (1, lambda frame: frame + bytes(18)),
    "vlan": (1, lambda frame: frame[:12] + b"\x81\0\0\7" + frame[12:]),
    "qinq": (1, lambda frame: frame[:12] + b"\x88\xa8\0\7\x81\0\0\x08" + frame[12:]),
    "hsr": (1, lambda frame: frame[:12] + b"\x89\x2f\0\0\0\1" + frame[12:]),
    "cooked": (113, lambda frame: b"\0\0\0\1\0\6" + frame[6:12] + bytes(2) + frame[12:]),
    "cooked 2": (276, lambda frame: frame[12:14] + bytes(6) + b"\0\1\0\6" + frame[6:12] + bytes(2) + frame[14:]),
    "bsd loopback": (0, lambda frame: b"\2\0\0\0" + frame[14:]),
    "raw": (101, lambda frame: frame[14:]),
    "gre": (1, lambda frame: gre(0, int.from_bytes(frame[12:14], "big"), frame[14:])),
    "bridged gre with key": (1, lambda frame: gre(0x2000, 0x6558, bytes(4) + frame)),
    "erspan 1": (1, lambda frame: gre(0, 0x88BE, frame)),
    "erspan 2": (1, lambda frame: gre(0x1000, 0x88BE, bytes(12) + frame)),
    "erspan 3": (1, lambda frame: gre(0x1000, 0x22EB, bytes(15) + b"\1" + bytes(8) + frame)),
    "vxlan": (1, vxlan),
}


@pytest.mark.parametrize("hosts", [(MASTER, "192.0.2.9"), ("2001:db8::1", "2001:db8::9")], ids=["v4", "v6"])
@pytest.mark.parametrize("tcp", [True, False], ids=["tcp", "udp"])
@pytest.mark.parametrize("name", WRAPPINGS)
def test_every_link_layer_and_tunnel_gives_the_same_messages(name, tcp, hosts):
    wire = Wire()
    Talk(wire, *hosts, tcp=tcp).poll(3)
    link_type, wrap = WRAPPINGS[name]
    result = Result(pcap([(time, wrap(frame)) for time, frame in wire.packets], link_type))
    assert result.names == ["READ", "RESPONSE"] * 3
    assert result.messages == wire.read().messages
    assert result.messages[0].flow.src_ip == hosts[0]


def test_tunnels_nested_past_the_limit_are_counted_and_left():
    wire = Wire()
    talk = Talk(wire)
    frame = talk.packet(0, talk.request())
    for _ in range(5):
        frame = vxlan(frame)
    wire.put(frame)
    assert wire.read().counters["discard_tunnel_too_deep"] == 1


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (1, 1, 2, 0)])
def test_a_fragmented_datagram_is_reassembled_in_any_order(order):
    wire = Wire()
    datagram = udp(20000, 20000, Talk(wire).response(bytes([30, 1, 0, 0, 99]) + bytes(500)))
    for number in order:
        piece = datagram[number * 240 :][:240]
        wire.put(ethernet(ip_packet("192.0.2.9", MASTER, 17, piece, fragment=number * 30 | (number < 2) << 13)))
    assert [message.objects for message in wire.read().messages] == [["g30v1 0-99"]]


def test_a_length_of_zero_from_segmentation_offload_means_the_whole_frame():
    wire = Wire()
    talk = Talk(wire)
    frame = talk.packet(0, talk.request())
    wire.put(frame[:16] + bytes(2) + frame[18:])
    assert wire.read().names == ["READ"]
