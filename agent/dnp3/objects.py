"""Object headers, and how much data follows each."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from agent.net.fields import le16, le32

ATTRIBUTE: Final = 0
RELAY_OUTPUT: Final = 12
ANALOG_OUTPUT: Final = 41
TIME: Final = 50
CLASS: Final = 60
FILE: Final = 70
INDICATIONS: Final = 80
AUTHENTICATION: Final = 120

# What `Header.read` returns in place of an offset.
MALFORMED: Final = -1
UNKNOWN: Final = -2

_ALL: Final = 6
_VARIATIONS: Final = 16
_EVENT_ANALOGS: Final = (40, 24, 88, 72, 40, 72, 88, 120)
_EVENT_COUNTERS: Final = (40, 24, 40, 24, 88, 72, 88, 72)

# Bits in one object of variation 1, 2, ... of each group; -1 where the size is not fixed.
_BITS_BY_GROUP: Final[dict[int, tuple[int, ...]]] = {
    1: (1, 8),
    2: (8, 56, 24),
    3: (2, 8),
    4: (8, 56, 24),
    10: (1, 8),
    11: (8, 56),
    RELAY_OUTPUT: (88, 88, 1),
    13: (8, 56),
    20: (40, 24, 40, 24, 32, 16, 32, 16),
    21: (*_EVENT_COUNTERS, 32, 16, 32, 16),
    22: _EVENT_COUNTERS,
    23: _EVENT_COUNTERS,
    30: (40, 24, 32, 16, 40, 72),
    31: (40, 24, 88, 72, 32, 16, 40, 72),
    32: _EVENT_ANALOGS,
    33: _EVENT_ANALOGS,
    34: (16, 32, 32),
    40: (40, 24, 40, 72),
    ANALOG_OUTPUT: (40, 24, 40, 72),
    42: _EVENT_ANALOGS,
    43: _EVENT_ANALOGS,
    TIME: (48, 80, 48, 88),
    51: (48, 48),
    52: (16, 16),
    CLASS: (0, 0, 0, 0),
    INDICATIONS: (1,),
    86: (-1, 8),
    101: (16, 32, 64),
    102: (8,),
    AUTHENTICATION: (-1, -1, 48, 16),
    121: (56,),
    122: (56, 104),
}


def _bits_table() -> vec[i64]:
    table = vec[i64]([-1] * (256 * _VARIATIONS))
    for group, sizes in _BITS_BY_GROUP.items():
        for index, bits in enumerate(sizes):
            table[group * _VARIATIONS + index + 1] = bits
    return table


_BITS: Final = _bits_table()


def unsigned(data: bytes, at: i64, width: i64) -> i64:
    if width == 1:
        return data[at]
    return le16(data, at) if width == 2 else le32(data, at)


def _within(at: i64, end: i64) -> i64:
    if at > end:
        return MALFORMED
    return at


class Header:
    """The latest object header read; one instance is reused."""

    def __init__(self) -> None:
        self.group: i64 = 0
        self.variation: i64 = 0
        self.qualifier: i64 = 0
        self.first: i64 = 0  # index of the first point, where the header gives a range
        self.count: i64 = 0
        self.prefix: i64 = 0  # bytes of index or size before each object
        self.bits: i64 = 0  # in each object, where that is fixed
        self.objects: i64 = 0  # offset of the first prefix or object

    def read(self, data: bytes, at: i64, end: i64, with_values: bool) -> i64:
        """Returns the offset of the next header. Without values, as in a READ, only indexes follow a header."""
        if at + 3 > end:
            return MALFORMED
        self.group = data[at]
        self.variation = data[at + 1]
        self.qualifier = data[at + 2]
        self.first = self.count = self.prefix = self.bits = 0
        if self.qualifier == _ALL:
            return at + 3
        at = self._read_range(data, at + 3, end)
        prefix_code = self.qualifier >> 4
        if at < 0 or prefix_code > 6:
            return MALFORMED
        self.objects = at
        if prefix_code:
            self.prefix = 1 << (prefix_code - 1) % 3
        if prefix_code >= 4:
            return self._skip_sized(data, at, end, self.prefix, 0)
        # A time to freeze at, and the proof of an authenticated request, come even where other values do not.
        if with_values or self.group == AUTHENTICATION or (self.group == TIME and self.variation == 2):
            if self.group == ATTRIBUTE:
                return self._skip_sized(data, at, end, 1, self.prefix + 1)
            self.bits = self._object_bits()
            if self.bits < 0:
                return UNKNOWN
        at += self.count * (self.prefix + (self.bits + 7 >> 3)) if self.prefix else self.count * self.bits + 7 >> 3
        return _within(at, end)

    def describe(self) -> str:
        name = f"g{self.group}v{self.variation}"
        if self.qualifier == _ALL:
            return f"{name} all"
        if self.qualifier & 15 < _ALL:
            return f"{name} {self.first}-{self.first + self.count - 1}"
        return f"{name} x{self.count}"

    def _read_range(self, data: bytes, at: i64, end: i64) -> i64:
        code = self.qualifier & 15
        if code < _ALL:
            width: i64 = 1 << code % 3
            if at + 2 * width > end:
                return MALFORMED
            self.first = unsigned(data, at, width)
            self.count = unsigned(data, at + width, width) - self.first + 1
            if self.count <= 0:
                return MALFORMED
            return at + 2 * width
        if code not in (7, 8, 9, 11):
            return MALFORMED
        width = 1 << (code - 7) % 4
        if at + width > end:
            return MALFORMED
        self.count = unsigned(data, at, width)
        return at + width

    def _object_bits(self) -> i64:
        if 110 <= self.group <= 113:  # octet strings, whose variation is their length
            return 8 * self.variation
        if self.variation >= _VARIATIONS:
            return -1
        return _BITS[self.group * _VARIATIONS + self.variation]

    def _skip_sized(self, data: bytes, at: i64, end: i64, width: i64, lead: i64) -> i64:
        """Skips objects that each give their own size, in `width` bytes after `lead` others."""
        for _ in range(self.count):
            if at + lead + width > end:
                return MALFORMED
            at += lead + width + unsigned(data, at + lead, width)
        return _within(at, end)
