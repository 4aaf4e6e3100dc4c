"""DNP3 as scapy layers, after IEEE 1815-2012. Nothing is shared with the gateway's parser, which the lab checks."""

# ruff: noqa: RUF012  # scapy declares a layer's fields as a list

from enum import IntEnum, IntFlag
from typing import Final

from scapy.fields import (
    BitField,
    ByteField,
    FieldLenField,
    LEIntField,
    LEShortField,
    LESignedIntField,
    StrField,
    StrFixedLenField,
    XShortField,
)
from scapy.libs.crc import CRC
from scapy.packet import Packet

crc: Final = CRC.from_parameters(  # type: ignore[no-untyped-call]
    name="CRC-16/DNP", size=16, poly=0x3D65, init_crc=0, xor=0xFFFF, reflect_input=True, reflect_output=True
)

BROADCAST: Final = 0xFFFF
ONLINE: Final = 0x01  # a point's flags
STATE: Final = 0x80


class LinkControl(IntFlag):
    """The link header's control byte. A secondary ACK is all zeros."""

    ACK = 0
    CONFIRMED_DATA = 3
    UNCONFIRMED_DATA = 4
    REQUEST_STATUS = 9
    STATUS = 11
    COUNT_VALID = 0x10
    COUNT_BIT = 0x20
    PRIMARY = 0x40
    FROM_MASTER = 0x80


class Function(IntEnum):
    CONFIRM = 0
    READ = 1
    WRITE = 2
    SELECT = 3
    OPERATE = 4
    DIRECT_OPERATE = 5
    DIRECT_OPERATE_NR = 6
    FREEZE = 7
    COLD_RESTART = 13
    WARM_RESTART = 14
    INITIALIZE_DATA = 15
    STOP_APPLICATION = 18
    ENABLE_UNSOLICITED = 20
    DISABLE_UNSOLICITED = 21
    DELAY_MEASURE = 23
    RECORD_CURRENT_TIME = 24
    OPEN_FILE = 25
    CLOSE_FILE = 26
    RESPONSE = 129
    UNSOLICITED_RESPONSE = 130


class Indication(IntEnum):
    """Bits of the internal indications, as they lie on the wire."""

    RESTART = 0x8000
    NEED_TIME = 0x1000
    FUNCTION_UNSUPPORTED = 0x0001
    OBJECT_UNKNOWN = 0x0002
    PARAMETER_ERROR = 0x0004


class Operation(IntEnum):
    LATCH_ON = 0x03
    LATCH_OFF = 0x04
    CLOSE = 0x41
    TRIP = 0x81


class LinkHeader(Packet):
    fields_desc = [
        XShortField("start", 0x0564),
        ByteField("length", 5),
        ByteField("control", 0),
        LEShortField("destination", 0),
        LEShortField("source", 0),
    ]


class Transport(Packet):
    fields_desc = [BitField("final", 1, 1), BitField("first", 1, 1), BitField("sequence", 0, 6)]


class Request(Packet):
    fields_desc = [
        *(BitField("first", 1, 1), BitField("final", 1, 1), BitField("confirm", 0, 1), BitField("unsolicited", 0, 1)),
        BitField("sequence", 0, 4),
        ByteField("function", Function.READ),
    ]


class Response(Packet):
    fields_desc = [*Request.fields_desc, XShortField("indications", 0)]


def _objects(qualifier: int) -> tuple[ByteField, ...]:
    return ByteField("group", 0), ByteField("variation", 0), ByteField("qualifier", qualifier)


class AllObjects(Packet):
    fields_desc = [*_objects(0x06)]


class ShortRange(Packet):
    fields_desc = [*_objects(0x00), ByteField("start", 0), ByteField("stop", 0)]


class LongRange(Packet):
    fields_desc = [*_objects(0x01), LEShortField("start", 0), LEShortField("stop", 0)]


class Counted(Packet):
    fields_desc = [*_objects(0x07), ByteField("count", 1)]


class Indexed(Packet):
    """Each object that follows starts with its point's index."""

    fields_desc = [*_objects(0x28), LEShortField("count", 1)]


class FreeFormat(Packet):
    fields_desc = [*_objects(0x5B), ByteField("count", 1), LEShortField("size", 0)]


class Index(Packet):
    fields_desc = [LEShortField("point", 0)]


class Measurement(Packet):
    """A 32-bit analog input or counter, with flags."""

    fields_desc = [ByteField("state", ONLINE), LESignedIntField("value", 0)]


class RelayOutput(Packet):
    fields_desc = [
        ByteField("operation", Operation.TRIP),
        ByteField("count", 1),
        LEIntField("on_ms", 500),
        LEIntField("off_ms", 0),
        ByteField("status", 0),
    ]


class AnalogOutput(Packet):
    fields_desc = [LESignedIntField("value", 0), ByteField("status", 0)]


class Delay(Packet):
    fields_desc = [LEShortField("milliseconds", 0)]


class FileCommand(Packet):
    fields_desc = [
        LEShortField("name_offset", 26),
        FieldLenField("name_size", None, length_of="path", fmt="<H"),
        StrFixedLenField("created", b"", 6),
        LEShortField("permissions", 0),
        LEIntField("key", 0),
        LEIntField("size", 0),
        LEShortField("mode", 1),  # read
        LEShortField("block_size", 1024),
        LEShortField("request", 1),
        StrField("path", b""),
    ]


class FileStatus(Packet):
    fields_desc = [
        LEIntField("handle", 1),
        LEIntField("size", 0),
        LEShortField("block_size", 1024),
        LEShortField("request", 1),
        ByteField("status", 0),
    ]


class FileBlock(Packet):
    fields_desc = [LEIntField("handle", 1), LEIntField("block", 0), StrField("content", b"")]
