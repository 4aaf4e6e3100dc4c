import struct

import pytest

from agent.dnp3.link import crc
from agent.events import Control
from tests.agent.wire import CLOSE, Talk, Wire, relay


def exchange(function, objects, answer=b""):
    wire = Wire()
    Talk(wire).ask(function, objects, answer)
    return wire.read()


def test_the_crc_has_the_published_check_value():
    assert crc(b"123456789", 0, 9) == 0xEA82


def test_every_control_in_a_message_has_its_own_point_value_and_status():
    def objects(status):
        analog = bytes([41, 3, 0x28]) + struct.pack("<HHfB", 1, 700, 12.5, status)
        return relay(1) + relay(2, code=CLOSE, status=status) + analog

    controls = exchange(5, objects(0), objects(4)).of(Control)
    assert [(c.group, c.point, c.operation, c.value, c.status) for c in controls] == [
        (12, 1, "trip", 0x81, 0),
        (12, 2, "close", 0x41, 4),
        (41, 700, "set", 12.5, 4),
    ]


def test_a_pattern_mask_names_each_point_that_it_switches():
    pattern = bytes([12, 2, 7, 1, CLOSE, 1, *[0] * 9]) + bytes([12, 3, 0, 4, 12, 0b101, 1])
    assert [control.point for control in exchange(5, pattern).of(Control)] == [4, 6, 12]


def test_an_unanswered_control_is_logged_without_a_status():
    wire = Wire()
    talk = Talk(wire)
    talk.send(0, talk.request(5, relay(9)))
    assert [(control.point, control.status) for control in wire.read().of(Control)] == [(9, None)]


@pytest.mark.parametrize(
    ("objects", "reason"),
    [
        (bytes([200, 9, 0, 0, 3, 1, 2, 3]), "unknown_object"),
        (bytes([12, 1, 0x17, 5, 1]), "malformed_message"),
        (bytes([30, 1, 0, 9, 2]), "malformed_message"),
        (bytes([70, 5, 0x59, 255, 255, 255, 255, 0, 0]), "malformed_message"),
    ],
)
def test_function_and_addresses_stand_when_the_objects_cannot_be_read(objects, reason):
    result = exchange(2, objects)
    assert (result.names[0], result.messages[0].source, result.messages[0].destination) == ("WRITE", 1, 10)
    assert result.counters[f"discard_{reason}"] == 1


def test_objects_of_every_layout_are_walked_to_the_end():
    layouts = {
        "g1v1 0-9": bytes([1, 1, 0, 0, 9, 255, 3]),
        "g3v1 0-4": bytes([3, 1, 0, 0, 4, 0, 0]),
        "g32v3 x2": bytes([32, 3, 0x28, 2, 0]) + bytes(26),
        "g110v3 5-5": bytes([110, 3, 0, 5, 5]) + b"abc",
        "g0v252 0-0": bytes([0, 252, 0, 0, 0, 1, 4]) + b"ACME",
        "g70v4 x1": bytes([70, 4, 0x5B, 1, 13, 0]) + bytes(13),
        "g52v2 x1": bytes([52, 2, 7, 1, 0, 0]),
    }
    assert exchange(1, b"", b"".join(layouts.values())).messages[1].objects == list(layouts)


def test_a_fragment_of_many_frames_is_one_message():
    result = exchange(1, b"", bytes([30, 1, 1, 0, 0, 143, 1]) + bytes(2000))
    assert [message.objects for message in result.messages] == [[], ["g30v1 0-399"]]


def test_a_fragment_without_end_is_dropped_at_the_limit():
    result = exchange(1, b"", bytes(20_000))
    assert result.names == ["READ"]
    assert result.counters["discard_fragment_too_long"] == 1
