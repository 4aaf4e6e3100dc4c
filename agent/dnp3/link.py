"""Link frames: a ten-byte header, then user data in blocks of sixteen bytes, each with a CRC."""

from typing import Final

from librt.strings import BytesWriter, read_i64_le, write_i64_le
from librt.vecs import vec
from mypy_extensions import i64

from agent.net.fields import le16, le32

START: Final = 0x6405  # 05 64, little-endian
HEADER_SIZE: Final = 10
MAX_FRAME_SIZE: Final = 292
FIRST_BROADCAST: Final = 0xFFFD

FROM_MASTER: Final = 0x80
PRIMARY: Final = 0x40

# What `Frame.read` returns in place of a size.
INCOMPLETE: Final = 0
NO_START: Final = -1
BAD_CRC: Final = -2


def _crc_of_byte(value: int, zeros_after: int) -> int:
    for _ in range(8 + 8 * zeros_after):
        value = value >> 1 ^ 0xA6BC if value & 1 else value >> 1
    return value


# Four tables end to end, so that four bytes are taken in one step.
_CRC_TABLES: Final = vec[i64]([_crc_of_byte(value, zeros) for zeros in range(4) for value in range(256)])


def crc(data: bytes, at: i64, end: i64) -> i64:
    table = _CRC_TABLES
    value: i64 = 0
    while at + 4 <= end:
        word = le32(data, at) ^ value
        value = table[768 + (word & 255)] ^ table[512 + (word >> 8 & 255)] ^ table[256 + (word >> 16 & 255)]
        value ^= table[word >> 24]
        at += 4
    while at < end:
        value = value >> 8 ^ table[(value ^ data[at]) & 255]
        at += 1
    return value ^ 0xFFFF


def mix(digest: i64, value: i64) -> i64:
    """Folds a value into a 40-bit digest. Nothing here overflows 64 bits, so compiled and interpreted agree."""
    return (digest * 1_000_003 + value + 1) & 0xFF_FFFF_FFFF


def digest_of(data: bytes, start: i64, end: i64) -> i64:
    digest: i64 = 0
    for at in range(start, end):
        digest = mix(digest, data[at])
    return digest


def starts_frame(data: bytes, at: i64, end: i64) -> bool:
    return at + 2 <= end and le16(data, at) == START


def next_start(data: bytes, start: i64, end: i64) -> i64:
    """The first offset at which a frame could begin, or `end`."""
    at = start
    while at + 1 < end:
        second: i64 = data[at + 1]
        if second == 0x64 and data[at] == 5:
            return at
        at += 1 if second == 5 else 2
    if at < end and data[at] == 5:
        return at
    return end


def frame_size(data: bytes, at: i64, end: i64) -> i64:
    """The size of the frame whose header is at `at`, or why there is none."""
    if data[at] != 5 or (at + 1 < end and data[at + 1] != 0x64):
        return NO_START
    if at + HEADER_SIZE > end:
        return INCOMPLETE
    user_bytes: i64 = data[at + 2] - 5
    if user_bytes < 0 or crc(data, at, at + 8) != le16(data, at + 8):
        return BAD_CRC
    return HEADER_SIZE + user_bytes + 2 * (user_bytes + 15 >> 4)


def looks_like_dnp3(data: bytes, start: i64, end: i64) -> bool:
    """Whether a payload of an unknown connection is worth following, from its start or from within a frame."""
    reach = min(end, start + MAX_FRAME_SIZE + 2)
    at = next_start(data, start, reach)
    while at < reach:
        size = frame_size(data, at, end)
        if size == INCOMPLETE and (at == start or at + 1 < end):
            return True
        # A frame amid other bytes is DNP3 being quoted, as when a capture file is copied across the link.
        if size > 0 and (at == start or at + size >= end or starts_frame(data, at + size, end)):
            return True
        at = next_start(data, at + 1, reach)
    return False


class Frame:
    """The latest frame read; one instance is reused."""

    def __init__(self) -> None:
        self.control: i64 = 0
        self.destination: i64 = 0
        self.source: i64 = 0
        self.digest: i64 = 0
        self.data = b""  # holds the user data, without CRCs, from `start` to `end`
        self.start: i64 = 0
        self.end: i64 = 0
        self.joined = BytesWriter()

    def read(self, data: bytes, at: i64, end: i64) -> i64:
        """Returns the frame's size, or why there is none. A bad block shows before the rest has arrived."""
        size = frame_size(data, at, end)
        if size <= 0:
            return size
        stop = at + size
        digest = le16(data, at + 8)
        block = at + HEADER_SIZE
        while block < stop:
            check = min(block + 16, stop - 2)
            if check + 2 > end:
                return INCOMPLETE
            value = le16(data, check)
            if crc(data, block, check) != value:
                return BAD_CRC
            digest = mix(digest, value | le16(data, block) << 16)
            block = check + 2
        self.control = data[at + 3]
        self.destination = le16(data, at + 4)
        self.source = le16(data, at + 6)
        self.digest = digest
        self._strip_crcs(data, at + HEADER_SIZE, stop)
        return size

    def _strip_crcs(self, data: bytes, start: i64, stop: i64) -> None:
        if stop - start <= 18:
            self.data = data
            self.start = start
            self.end = max(start, stop - 2)
            return
        joined = self.joined
        joined.truncate(0)
        while start + 18 <= stop:  # as two integers, which unlike a slice allocate nothing
            write_i64_le(joined, read_i64_le(data, start))
            write_i64_le(joined, read_i64_le(data, start + 8))
            start += 18
        for at in range(start, stop - 2):
            joined.append(data[at])
        self.data = joined.getvalue()
        self.start = 0
        self.end = len(self.data)
