"""IP fragment reassembly: long UDP responses and tunnelled mirrors both get fragmented."""

from typing import Final

from mypy_extensions import i64

from agent.bounded import Entry, Table
from agent.counters import Counters
from agent.times import SECOND

MAX_DATAGRAMS: Final = 256  # in progress at once; fragments of one datagram normally arrive back to back
MAX_DATAGRAM_BYTES: Final = 65_535
MAX_PIECES: Final = 128  # the largest datagram over the smallest IPv4 path needs 119
PATIENCE: Final = 30 * SECOND  # as long as Linux waits


class Datagram(Entry):
    def __init__(self, time: i64) -> None:
        super().__init__(time)
        self.pieces: dict[int, bytes] = {}
        self.size: int = -1
        self.received: int = 0

    def whole(self) -> bytes | None:
        if self.size < 0 or self.received < self.size:
            return None
        joined = b""
        for offset in sorted(self.pieces):
            if offset > len(joined):
                return None
            joined += self.pieces[offset][len(joined) - offset :]
        return joined[: self.size]


class Fragments:
    def __init__(self, counters: Counters) -> None:
        self.counters = counters
        self.datagrams: Table[bytes, Datagram] = Table(MAX_DATAGRAMS, counters, "incomplete_ip_datagram")

    def add(self, key: bytes, offset: int, piece: bytes, last: bool, time: i64) -> bytes | None:
        """Returns the datagram's payload once all of it is here."""
        datagram = self.datagrams.get(key)
        if datagram is None or time - datagram.last_seen > PATIENCE:
            datagram = Datagram(time)
            self.datagrams.put(key, datagram)
        if offset not in datagram.pieces:
            datagram.pieces[offset] = piece
            datagram.received += len(piece)
        if last:
            datagram.size = offset + len(piece)
        if len(datagram.pieces) > MAX_PIECES or datagram.received > MAX_DATAGRAM_BYTES:
            self.counters.discard("incomplete_ip_datagram")
            self.datagrams.remove(key)
            return None
        payload = datagram.whole()
        if payload is not None:
            self.datagrams.remove(key)
        return payload
