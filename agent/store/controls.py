"""The control log: every point that a master selected or operated."""

from collections.abc import Iterable, Iterator
from sqlite3 import Connection
from typing import Final

from msgspec import Struct, json, structs

from agent import times
from agent.dnp3.names import function_name
from agent.events import Control
from agent.store.conditions import where
from agent.store.inventory import Names
from agent.tables import csv_lines

# IEEE 1815's command status codes, from 0.
_RESULTS: Final = (
    *("success", "timed out", "no select", "format error", "not supported", "already active", "hardware error"),
    *("under local control", "too many operations", "not authorized", "inhibited by automation", "processing limited"),
    *("out of range", "downstream under local control", "already complete", "blocked", "cancelled"),
    *("blocked by another master", "downstream failure"),
)
_COLUMNS: Final = (
    *("time", "master", "master_name", "outstation", "link_address", "outstation_name"),
    *("function", "group", "point", "operation", "value", "status", "result"),
)
_CONDITIONS: Final = {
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
    select = f"SELECT * FROM controls WHERE {where(wanted, _CONDITIONS)}"
    if wanted.host is not None:  # merges two indexes that are in order already, where OR would scan or sort
        select = f"{select} AND master = :host UNION ALL {select} AND outstation = :host AND master != :host"
    values = structs.asdict(wanted) | {"limit": limit, "offset": offset}
    for row in db.execute(f"{select} ORDER BY time DESC LIMIT coalesce(:limit, -1) OFFSET :offset", values):
        yield Control(**{name: row[name] for name in Control.__struct_fields__})


def result(control: Control) -> str:
    if control.status is None:
        return "no answer seen"
    return _RESULTS[control.status] if control.status < len(_RESULTS) else f"status {control.status}"


def export_csv(controls: Iterable[Control], names: Names) -> Iterator[str]:
    return csv_lines(_COLUMNS, (_cells(control, names) for control in controls))


def export_json(controls: Iterable[Control], names: Names) -> Iterator[str]:
    for control in controls:
        yield json.encode(dict(zip(_COLUMNS, _cells(control, names), strict=True))).decode() + "\n"


def _cells(control: Control, names: Names) -> tuple[object, ...]:
    return (
        times.to_datetime(control.time).isoformat(timespec="microseconds"),
        *(control.master, names.name(control.master)),
        *(control.outstation, control.address, names.name(control.outstation, control.address)),
        *(function_name(control.function), control.group, control.point, control.operation, control.value),
        *(control.status, result(control)),
    )
