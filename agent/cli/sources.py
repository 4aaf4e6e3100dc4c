"""Runs capture files or a live interface through a pipeline, for the commands that read them."""

import gc
import math
import select
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Final

import click

from agent import times
from agent.capture.files import Captures
from agent.capture.live import Interface
from agent.errors import UserError
from agent.events import Event
from agent.pipeline import WINDOW_TIMEOUT, Pipeline

LONG_CAPTURE_BYTES: Final = 50_000_000  # takes long enough for a progress bar to be seen
POLL_SECONDS: Final = 0.1
RING_DELAY: Final = 100 * times.MILLISECOND  # a packet may still be in a block that the kernel has not handed over


def _microseconds(_context: click.Context, _option: click.Parameter, seconds: float) -> int:
    if math.isnan(seconds):
        raise click.BadParameter("nan is not a number of seconds.")
    return round(seconds * times.SECOND)


captures_argument = click.argument("captures", nargs=-1, type=click.Path(path_type=Path, readable=False))
timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(0.001, 86_400),
    default=WINDOW_TIMEOUT // times.SECOND,
    metavar="SECONDS",
    callback=_microseconds,
    help="Length of a window.",
)


def warn(message: str) -> None:
    click.echo(message, err=True)


def from_files(paths: Sequence[Path], pipeline: Pipeline) -> Iterator[list[Event]]:
    gc.set_threshold(100_000)  # the pipeline leaves almost no cycles behind, and its tables are slow to walk
    captures = Captures(paths)
    with _progress(captures.size()) as captures.progress:
        yield from captures.batches(pipeline)
    yield from pipeline.finish()
    for warning in captures.warnings:
        warn(warning)
    name = "standard input" if str(paths[0]) == "-" else str(paths[0])
    _explain_blindness(name if len(paths) == 1 else "these captures", pipeline)


def from_interface(name: str, pipeline: Pipeline) -> Iterator[list[Event]]:
    """Until SIGINT or SIGTERM."""
    stops: list[int] = []  # when each signal came
    with closing(Interface(name)) as interface:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda _number, _frame: stops.append(times.now()))
        warn(f"Listening on {name}. Press Ctrl-C to stop.")
        # After a signal, the packets that had already arrived are still read.
        while not stops or pipeline.clock < stops[0]:
            select.select([interface], [], [], POLL_SECONDS)
            try:
                if not interface.read(pipeline):
                    pipeline.tick(times.now() - RING_DELAY)
            except OSError as error:
                warn(f"{name}: {error.strerror}. Bring it up with `ip link set {name} up`; listening goes on.")
            yield from iter(pipeline.drain, [])
        drops = interface.drops()
    yield from pipeline.finish()
    if drops:
        warn(f"{name}: the kernel dropped {drops:,} packets. Mirror less traffic, or use a faster machine.")
    _explain_blindness(name, pipeline)


def _explain_blindness(name: str, pipeline: Pipeline) -> None:
    counts = pipeline.counters()
    cut, snap_length = counts["discard_cut_by_snap_length"], pipeline.counts.snap_length
    remedy = "Capture again with `tcpdump -s 0`."
    if snap_length and not counts["messages"] and (cut or counts["discard_bad_packet_header"]):
        raise UserError(f"{name}: packets are cut at {snap_length} bytes, so DNP3 cannot be read. {remedy}")
    if cut:
        warn(f"{name}: {cut:,} DNP3 packets are cut at {snap_length} bytes, and were not read in full. {remedy}")
    elif not counts["dnp3_packets"] and not counts["messages"]:
        warn(
            f"{name}: no DNP3 in {counts['packets']:,} packets. "
            "Check that the mirror port covers the link, and that the link does not use TLS."
        )
    if unknown := counts["discard_unknown_link_type"]:
        warn(f"{name}: {unknown:,} packets from an interface of an unknown link type were left out.")


@contextmanager
def _progress(size: int | None) -> Iterator[Callable[[int], object]]:
    if size is None or size < LONG_CAPTURE_BYTES or not sys.stderr.isatty():
        yield lambda _done: None
        return
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    columns = (*Progress.get_default_columns(), DownloadColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Reading", total=size)
        yield lambda done: bar.update(task, completed=done)
