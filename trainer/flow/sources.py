"""Labelled windows from files: CSV tables, and captures with their labels beside them."""

import math
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Final

import numpy as np

from agent import times
from agent.capture.files import read_events
from agent.errors import UserError
from agent.events import Window
from agent.flows.schema import CLASSES, EVIDENCE_FEATURES, FEATURES, PAPER_FEATURES
from agent.pipeline import Pipeline
from agent.tables import Row, Table
from trainer.flow.examples import Examples
from trainer.lab.labels import Labels, labels_path

TIMEOUT: Final = 120  # seconds: the gateway's window
MAX_TABLE_BYTES: Final = 1 << 30  # a million windows; the whole ITHACA data set has 40,000
LARGEST: Final = 1e18  # no feature comes near this, and the network's scaling has no use for more

_CAPTURES: Final = (".pcap", ".pcapng", ".cap")
_LABEL: Final = "Label"
_DIRECTION: Final = "firstPacketDIR"
_DIRECTIONS: Final = {"MASTER": 1.0, "OUTSTATION": 0.0, "SLAVE": 0.0}
# What ties a row to a window. The date does not, since its zone is unknown and spreadsheets respell it.
_ADDRESSES: Final = ("source IP", "destination IP")
_NUMBERS: Final = ("source port", "destination port", "duration")
_DURATION: Final = FEATURES.index("duration")


def read_examples(paths: Sequence[Path], timeout: int = TIMEOUT) -> Examples:
    """The windows of all these files and folders, with the features that every one of them has."""
    files = dict.fromkeys(file for path in paths for file in (_files_in(path, timeout) if path.is_dir() else [path]))
    parts = [read_capture(file, timeout) if _is_capture(file) else read_table(file) for file in files]
    examples = Examples.join(parts)
    if not len(examples):
        raise UserError(f"{paths[0]} holds no labelled windows.")
    return examples


def read_table(path: Path) -> Examples:
    table = _open_table(path, (*PAPER_FEATURES, _LABEL))
    inputs = FEATURES if all(name in table for name in EVIDENCE_FEATURES) else PAPER_FEATURES
    rows, labels = [], []
    for row in table:
        rows.append(np.array([_feature(row, name) for name in inputs], np.float32))
        labels.append(_label(row))
    return Examples.of(rows, labels, inputs)


def read_capture(path: Path, timeout: int = TIMEOUT) -> Examples:
    """Features come from the gateway's own pipeline; only the labels come from the file beside the capture."""
    beside = _labels_beside(path, timeout)
    if not beside:
        names = ", ".join(candidate.name for candidate in _label_files(path, timeout))
        raise UserError(f"{path} has no labels. Put one of {names} beside it.")
    events = read_events([path], Pipeline(window_timeout=timeout * times.SECOND))
    windows = sorted((event for event in events if isinstance(event, Window)), key=lambda window: window.start)
    labels = _match_rows(windows, beside, timeout) if beside.suffix == ".csv" else _match_spans(windows, path)
    kept = [(window.features, label) for window, label in zip(windows, labels, strict=True) if label]
    return Examples.of([features for features, _ in kept], [label for _, label in kept])


def _match_spans(windows: Sequence[Window], capture: Path) -> list[str]:
    spans = Labels.read_beside(capture)
    if unknown := {span.label for span in spans.spans} - set(CLASSES):
        raise UserError(f"{labels_path(capture)}: {min(unknown)!r} is no class. Use one of {', '.join(CLASSES)}.")
    return [spans.label(window) for window in windows]


def _match_rows(windows: Sequence[Window], path: Path, timeout: int) -> list[str]:
    """Each window's label, or "" where the table leaves it out. A row that fits no window is an error."""
    rows: dict[tuple[object, ...], deque[Row]] = defaultdict(deque)
    for row in _open_table(path, (*_ADDRESSES, *_NUMBERS, _LABEL)):
        rows[*(row[name].lower() for name in _ADDRESSES), *map(row.number, _NUMBERS)].append(row)
    labels = []
    for window in windows:
        flow = window.flow
        matches = rows.get((flow.src_ip, flow.dest_ip, flow.src_port, flow.dest_port, window.features[_DURATION]))
        labels.append(_label(matches.popleft()) if matches else "")
    if stray := [row for matches in rows.values() for row in matches]:
        first = min(stray, key=lambda row: row.line)
        raise first.error(f"the capture has no such {timeout} s window. Label the rows that `dnpwatch flows` writes.")
    return labels


def _files_in(folder: Path, timeout: int) -> list[Path]:
    """The labelled captures under a folder or, where there are none, its tables."""
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    captures = [file for file in files if _is_capture(file) and _labels_beside(file, timeout)]
    if found := captures or [file for file in files if file.suffix.lower() == ".csv"]:
        return found
    raise UserError(f"{folder} holds no labelled capture and no CSV file. `dnpwatch-train lab` makes some.")


def _is_capture(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(_CAPTURES)


def _labels_beside(capture: Path, timeout: int) -> Path | None:
    return next((path for path in _label_files(capture, timeout) if path.is_file()), None)


def _label_files(capture: Path, timeout: int) -> Iterator[Path]:
    yield labels_path(capture)
    plain = capture.with_name(capture.name.removesuffix(".gz"))
    yield plain.with_suffix(f".{timeout}s.csv")
    yield plain.with_suffix(".csv")


def _open_table(path: Path, required: Sequence[str]) -> Table:
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise UserError(f"{path} is over {MAX_TABLE_BYTES >> 30} GiB. Split it into several files.")
    return Table(path.read_bytes(), str(path), required)


def _feature(row: Row, name: str) -> float:
    if name == _DIRECTION:
        if (direction := _DIRECTIONS.get(row[name].upper())) is None:
            raise row.error(f"{name} is {row[name]!r}. Write MASTER or OUTSTATION.")
        return direction
    value = row.number(name)
    if not math.fabs(value) < LARGEST:
        raise row.error(f"{name} is {row[name]!r}, which is too large for any window.")
    return value


def _label(row: Row) -> str:
    label = re.sub(r"[\s_-]+", "_", row[_LABEL]).upper()
    if label not in CLASSES:
        raise row.error(f"the label is {row[_LABEL]!r}. Use one of {', '.join(CLASSES)}.")
    return label
