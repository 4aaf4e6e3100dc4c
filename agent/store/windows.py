"""Closed windows with their verdicts."""

import zlib
from array import array
from collections.abc import Iterator, Sequence
from sqlite3 import Connection, Row
from typing import Final

from msgspec import Struct, msgpack, structs

from agent.events import Verdict, Window
from agent.flows.schema import FEATURES
from agent.rules.scope import Action
from agent.store import traffic

# Stored as bits, in this order. Controls have a log of their own.
_EVIDENCE: Final = {
    Action.READ: ("reads",),
    Action.WRITE: ("writes",),
    Action.RESTART: ("cold_restarts", "warm_restarts"),
    Action.FILE_TRANSFER: ("file_requests",),
    Action.CONFIGURE: ("configuration_requests", "initialize_data", "start_application", "stop_application"),
}
_BITS: Final = {action: 1 << position for position, action in enumerate(_EVIDENCE)}
_FEATURE_BITS: Final = [(FEATURES.index(name), _BITS[action]) for action, names in _EVIDENCE.items() for name in names]


class Judged(Struct, frozen=True):
    id: int
    window: Window
    verdict: Verdict


def add(db: Connection, windows: Sequence[Window], verdicts: Sequence[Verdict]) -> None:
    """Stores a batch, and counts it in the traffic totals."""
    db.executemany("INSERT INTO windows VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", map(_row, windows, verdicts))
    traffic.count(db, windows, verdicts)


def of_link(db: Connection, master: str, outstation: str, *, since: int, until: int, limit: int) -> list[Judged]:
    """The latest windows between two hosts that ended in this span, newest first."""
    rows = db.execute(
        "SELECT * FROM windows WHERE outstation = ? AND master = ? AND end BETWEEN ? AND ? ORDER BY end DESC LIMIT ?",
        (outstation, master, since, until, limit),
    )
    return list(map(_judged, rows))


def latest(db: Connection, limit: int) -> list[Judged]:
    return list(map(_judged, db.execute("SELECT * FROM windows ORDER BY id DESC LIMIT ?", (limit,))))


def links(db: Connection) -> list[tuple[str, str]]:
    """Each master with each of its outstations. DISTINCT would read the whole index, where this leaps through it."""
    next_master = "SELECT min(master) FROM windows WHERE outstation = ? AND master > ?"
    found, outstation = [], ""
    while outstation := db.execute(
        "SELECT min(outstation) FROM windows WHERE outstation > ?", (outstation,)
    ).fetchone()[0]:
        master = ""
        while master := db.execute(next_master, (outstation, master)).fetchone()[0]:
            found.append((master, outstation))
    return found


def tally(
    db: Connection, master: str, outstation: str, actions: Sequence[Action], *, since: int, until: int
) -> Iterator[tuple[Action, int, int, int]]:
    """Of a link's windows that ended in this span: an action, a link address, how many hold it, and the last end."""
    wanted = {action: bit for action, bit in _BITS.items() if action in actions}
    for address, bits, count, last in db.execute(
        """SELECT address, actions, count(*), max(end) FROM windows
           WHERE outstation = ? AND master = ? AND end >= ? AND end < ? AND actions & ? GROUP BY 1, 2""",
        (outstation, master, since, until, sum(wanted.values())),
    ):
        yield from ((action, address, count, last) for action, bit in wanted.items() if bits & bit)


def pack(window: Window) -> bytes:
    """Features keep the 32 bits that the model reads, and most are zero, so a window shrinks to a third."""
    parts = (structs.replace(window, features=[]), array("f", window.features).tobytes())
    return zlib.compress(msgpack.encode(parts), level=1)


def unpack(body: bytes) -> Window:
    window, features = msgpack.decode(zlib.decompress(body), type=tuple[Window, bytes])
    return structs.replace(window, features=array("f", features).tolist())


def _row(window: Window, verdict: Verdict) -> tuple[object, ...]:
    actions = sum({bit for index, bit in _FEATURE_BITS if window.features[index]})
    link = (window.flow.flow_id, window.master, window.outstation, window.address)
    return *link, window.start, window.end, verdict.label, verdict.confidence, actions, pack(window)


def _judged(row: Row) -> Judged:
    return Judged(row["id"], unpack(row["body"]), Verdict(row["label"], row["confidence"]))
