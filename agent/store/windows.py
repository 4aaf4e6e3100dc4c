"""Closed windows with their verdicts."""

import zlib
from array import array
from collections.abc import Sequence
from sqlite3 import Connection, Row

from msgspec import Struct, msgpack, structs

from agent.events import Verdict, Window
from agent.store import traffic


class Judged(Struct, frozen=True):
    id: int
    window: Window
    verdict: Verdict


def add(db: Connection, windows: Sequence[Window], verdicts: Sequence[Verdict]) -> None:
    """Stores a batch, and counts it in the traffic totals."""
    db.executemany(
        "INSERT INTO windows VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            (w.flow.flow_id, w.master, w.outstation, w.address, w.start, w.end, v.label, v.confidence, pack(w))
            for w, v in zip(windows, verdicts, strict=True)
        ),
    )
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


def pack(window: Window) -> bytes:
    """Features keep the 32 bits that the model reads, and most are zero, so a window shrinks to a third."""
    parts = (structs.replace(window, features=[]), array("f", window.features).tobytes())
    return zlib.compress(msgpack.encode(parts), level=1)


def unpack(body: bytes) -> Window:
    window, features = msgpack.decode(zlib.decompress(body), type=tuple[Window, bytes])
    return structs.replace(window, features=array("f", features).tolist())


def _judged(row: Row) -> Judged:
    return Judged(row["id"], unpack(row["body"]), Verdict(row["label"], row["confidence"]))
