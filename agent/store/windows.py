"""Closed windows with their verdicts."""

import zlib
from array import array
from collections.abc import Iterable, Sequence
from sqlite3 import Connection, Row
from typing import Final

from msgspec import Struct, msgpack, structs

from agent.events import Verdict, Window
from agent.flows.schema import FEATURES
from agent.rules.scope import Action
from agent.store import traffic
from agent.times import MINUTE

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


def earliest(db: Connection) -> int | None:
    row = db.execute("SELECT start FROM windows ORDER BY end LIMIT 1").fetchone()
    return int(row["start"]) if row else None


def links(db: Connection) -> list[tuple[str, str]]:
    """Each master with each of its outstations."""
    return [
        (master, outstation) for outstation, master in db.execute("SELECT DISTINCT outstation, master FROM windows")
    ]


def with_action(
    db: Connection, master: str, outstation: str, action: Action, by_minute: bool
) -> Iterable[tuple[int, int, int, int]]:
    """For each link address, and each minute if asked: that address, how many windows, and the first and last end."""
    return db.execute(
        f"""SELECT address, count(*), min(end), max(end) FROM windows
            WHERE outstation = ? AND master = ? AND actions & ?
            GROUP BY end / {MINUTE} * ?, address ORDER BY 4 DESC""",
        (outstation, master, _BITS[action], by_minute),
    )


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
