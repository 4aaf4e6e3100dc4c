"""The points and values of a control request, or of the answer that echoes it."""

import math
import struct
from typing import Final

from mypy_extensions import i64

from agent.dnp3.objects import RELAY_OUTPUT, Header, unsigned

_ANALOG_FORMATS: Final = ("<i", "<h", "<f", "<d")
_OPERATIONS: Final = ("no operation", "pulse on", "pulse off", "latch on", "latch off")


class Command:
    def __init__(self, group: int, point: int, value: float, status: int) -> None:
        self.group = group
        self.point = point
        self.value = value  # a relay output's control code, or an analog output's set point
        self.status = status

    def operation(self) -> str:
        if self.group != RELAY_OUTPUT:
            return "set"
        code = int(self.value)
        if code >> 6 in (1, 2):
            return "close" if code >> 6 == 1 else "trip"
        return _OPERATIONS[code & 15] if code < 0xC0 and code & 15 < len(_OPERATIONS) else f"code {code:#04x}"

    def describe(self) -> str:
        target = f"{self.operation()} point {self.point}"
        return target if self.group == RELAY_OUTPUT else f"{target} to {self.value:g}"


def read_commands(header: Header, data: bytes, commands: list[Command]) -> None:
    """Appends the commands under a header whose extent has been checked."""
    if header.bits == 1:
        _read_pattern_mask(header, data, commands)
    if header.bits < 8:
        return
    size = header.bits >> 3
    at = header.objects
    for number in range(header.count):
        point: i64 = unsigned(data, at, header.prefix) if header.prefix else header.first + number
        at += header.prefix
        commands.append(Command(header.group, point, _value(header, data, at), data[at + size - 1] & 0x7F))
        at += size


def _read_pattern_mask(header: Header, data: bytes, commands: list[Command]) -> None:
    """A mask applies the pattern block before it to each point whose bit is set."""
    if not commands or header.prefix:
        return
    pattern = commands.pop()
    for number in range(header.count):
        if data[header.objects + (number >> 3)] >> (number & 7) & 1:
            commands.append(Command(RELAY_OUTPUT, header.first + number, pattern.value, pattern.status))


def _value(header: Header, data: bytes, at: i64) -> float:
    if header.group == RELAY_OUTPUT:
        return float(data[at])
    value = float(struct.unpack_from(_ANALOG_FORMATS[header.variation - 1], data, at)[0])
    return math.inf if math.isnan(value) else value  # NaN equals nothing, and SQLite stores it as NULL
