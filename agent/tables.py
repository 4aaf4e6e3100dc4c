"""CSV in and out: read as spreadsheets and text editors save it, and written so that text stays text."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import Final

from agent.errors import UserError

MAX_TITLE_ROWS: Final = 50  # a report's heading and legend take a handful

_SEPARATORS: Final = ",;\t|"
# What a spreadsheet would run as a formula, with any apostrophes that already guard it.
_FORMULA: Final = re.compile(r"'*(?:\s*[=+\-@]|[\t\r\n])")
_PLAIN: Final = re.compile(r"-?\d{1,20}(?:\.(?:\d{1,2}|\d{4,}))?")  # nearly every number, and never in doubt
_DOTTED: Final = re.compile(r"(?:\d+\.){3}")  # an IP address such as 192.168.100.200 says nothing of decimals
# A number as it is written with each decimal mark, and the other mark between thousands. "1,234" fits both.
_SPELLINGS: Final = {
    mark: re.compile(
        rf"[+-]?(?:\d*|[1-9]\d{{0,2}}(?:[{grouping}' \xa0\u202f]\d{{3}})+)(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?"
    )
    for mark, grouping in (".,", ",.")
}


class Table:
    """The rows under the first line that names every required column.

    Names match whatever their case, spaces, hyphens and underscores. `aliases` gives a column's other names.
    `source` names the file in errors.
    """

    def __init__(
        self, content: bytes, source: str, required: Sequence[str], aliases: Mapping[str, Sequence[str]] | None = None
    ) -> None:
        self.source = source
        try:
            self._text = content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise UserError(f"{source} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
        self._aliases = {_key(other): _key(name) for name, others in (aliases or {}).items() for other in others}
        self._separator, self._header_line, self.columns = self._find_header(required)
        self._keys = [self._column_key(name) for name in self.columns]
        self._positions: dict[str, int | None] = {}

    def __contains__(self, column: str) -> bool:
        return self.position(column) is not None

    def __iter__(self) -> Iterator["Row"]:
        for line, cells in self._records(self._separator):
            if line > self._header_line and any(cells) and cells != self.columns:
                row = Row(self, line, cells)
                if any(cells[len(self.columns) :]):
                    raise row.error(f"there are more cells than columns. Quote text that holds {self._separator!r}.")
                yield row

    def position(self, column: str) -> int | None:
        if column not in self._positions:
            key = _key(column)
            if self._keys.count(key) > 1:
                raise UserError(f"{self.source} has more than one column for {column!r}. Remove or rename one.")
            self._positions[column] = self._keys.index(key) if key in self._keys else None
        return self._positions[column]

    def decimal_mark(self, cell: str) -> str:
        """For a number such as "1.234": the mark that this file uses, or nothing where that is not settled."""
        if not self._shown_marks and self._separator == "," and "." in cell:
            return "."
        return self._shown_marks if len(self._shown_marks) == 1 else ""

    @cached_property
    def _shown_marks(self) -> str:
        cells = (cell for row in self for cell in row.cells if "." in cell or "," in cell)
        shown = {marks[0] for cell in cells if len(marks := _possible_marks(cell)) == 1 and not _DOTTED.match(cell)}
        return "".join(shown)

    def _column_key(self, name: str) -> str:
        return self._aliases.get(_key(name), _key(name))

    def _find_header(self, required: Sequence[str]) -> tuple[str, int, list[str]]:
        candidates = [
            ([name for name in required if _key(name) not in keys], line, separator, cells)
            for separator in _SEPARATORS
            for line, cells in self._opening(separator)
            for keys in [{self._column_key(cell) for cell in cells}]
        ]
        if not candidates:
            raise UserError(f"{self.source} has no rows. It needs a header that names {_listed(required)}.")
        missing, line, separator, cells = min(candidates, key=lambda candidate: (len(candidate[0]), candidate[1]))
        if missing:
            raise UserError(f"{self.source} has no column named {_listed(missing)}. Check its header row.")
        return separator, line, cells

    def _opening(self, separator: str) -> Iterator[tuple[int, list[str]]]:
        records = self._records(separator, strict=False)  # under the wrong separator, quotes look misplaced
        return islice(((line, cells) for line, cells in records if any(cells)), MAX_TITLE_ROWS + 1)

    def _records(self, separator: str, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(
            io.StringIO(self._text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict
        )
        line = 1
        try:
            for cells in reader:
                yield line, [cell.strip() for cell in cells]
                line = reader.line_num + 1
        except csv.Error as error:
            if strict:
                raise UserError(f"{self.source}, line {line}: {error}. Check its quotation marks.") from error


class Row:
    """One line of a `Table`. A cell that the file lacks reads as empty."""

    def __init__(self, table: Table, line: int, cells: list[str]) -> None:
        self.table = table
        self.line = line
        self.cells = cells

    def __getitem__(self, column: str) -> str:
        position = self.table.position(column)
        cell = self.cells[position] if position is not None and position < len(self.cells) else ""
        return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell

    def number(self, column: str) -> float:
        cell = self[column]
        if _PLAIN.fullmatch(cell):
            return float(cell)
        marks = _possible_marks(cell)
        if len(marks) == 2 and ("." in cell or "," in cell):
            marks = self.table.decimal_mark(cell)
            if not marks:
                raise self.error(f"{column} {cell!r} may have decimals or thousands. Write it without grouping.")
        try:
            value = float(re.sub(rf"[^\deE+\-{marks[0]}]", "", cell).replace(",", "."))
        except (IndexError, ValueError):
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"{column} is {cell!r}, which is not a number.")
        return value

    def integer(self, column: str) -> int:
        value = self.number(column)
        if not value.is_integer():
            raise self.error(f"{column} is {self[column]!r}, which is not a whole number.")
        return int(value)

    def error(self, message: str) -> UserError:
        return UserError(f"{self.table.source}, line {self.line}: {message}")


def csv_lines(header: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """A table, line by line. Text that a spreadsheet would run gets a leading apostrophe, which `Table` removes."""
    line = io.StringIO()
    writer = csv.writer(line)
    for row in chain([header], rows):
        writer.writerow(f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row)
        yield line.getvalue()
        line.seek(0)
        line.truncate()


def _possible_marks(cell: str) -> str:
    return "".join(mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(cell))


def _key(name: str) -> str:
    return re.sub(r"[\s_\-\ufeff]+", "", name).casefold()


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:5])) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
