"""The control log: every point that a master selected or operated."""

import math
from collections.abc import Iterable, Iterator
from sqlite3 import Connection
from typing import Final

from msgspec import Struct, structs

from agent.events import Control
from agent.store.conditions import where

_CONDITIONS: Final = {
    "host": ":host IN (master, outstation)",
    "point": "point = :point",
    "since": "time >= :since",
    "until": "time < :until",
}


class Filter(Struct, frozen=True, kw_only=True):
    """A field left as None matches anything."""

    host: str | None = None  # the master or the outstation
    point: int | None = None
    since: int | None = None
    until: int | None = None


def add(db: Connection, controls: Iterable[Control]) -> None:
    db.executemany(
        "INSERT INTO controls VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", map(structs.astuple, controls)
    )


def newest(db: Connection, wanted: Filter, *, offset: int = 0, limit: int | None = None) -> Iterator[Control]:
    """Newest first, read as they are taken: use them up within the transaction."""
    for row in db.execute(
        f"""SELECT * FROM controls WHERE {where(wanted, _CONDITIONS)}
            ORDER BY time DESC LIMIT coalesce(:limit, -1) OFFSET :offset""",
        structs.asdict(wanted) | {"limit": limit, "offset": offset},
    ):
        fields = {name: row[name] for name in Control.__struct_fields__}
        yield Control(**fields | {"value": math.nan if row["value"] is None else row["value"]})
