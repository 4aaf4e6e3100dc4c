"""Tables and times for a person at a terminal."""

import sys
from collections.abc import Iterable, Sequence
from typing import Final
from zoneinfo import ZoneInfo

from agent import times
from agent.text import printable

PIPE_WIDTH: Final = 1_000  # so that each row stays one line for grep


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints nothing where there are no rows. Cells are never read as markup or escape codes."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(name, overflow="fold") for name in header), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    if table.row_count:
        Console(width=None if sys.stdout.isatty() else PIPE_WIDTH).print("", table)


def local_time(moment: int, zone: str) -> str:
    return f"{times.to_datetime(moment).astimezone(ZoneInfo(zone)):%Y-%m-%d %H:%M:%S %Z}" if moment else ""
