"""Reads capture files, compressed or not, and standard input, as one stream."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Final

from agent.capture.formats import FirstTime, Reader
from agent.errors import DamagedCaptureError, UserError
from agent.events import Event
from agent.pipeline import Pipeline

STANDARD_INPUT: Final = Path("-")
BLOCK_BYTES: Final = 1 << 18  # stays in the processor's cache
_GZIP: Final = b"\x1f"


class Captures:
    """Rotated files are read in the order of their first packets, whatever their names."""

    def __init__(self, paths: Sequence[Path], progress: Callable[[int], object] = lambda _: None) -> None:
        self.paths = list(paths)
        self.progress = progress  # told how many bytes of the files have been read
        self.done = 0
        self.warnings: list[str] = []

    def size(self) -> int | None:
        """None where some of the input is a pipe."""
        if all(path != STANDARD_INPUT and path.is_file() for path in self.paths):
            return sum(path.stat().st_size for path in self.paths)
        return None

    def batches(self, pipeline: Pipeline) -> Iterator[list[Event]]:
        """The events of all the files. The caller flushes the pipeline."""
        several = len(self.paths) > 1 and self.size() is not None
        for path in sorted(self.paths, key=_first_time) if several else self.paths:
            for position in self._feed(path, Reader(pipeline)):
                self.progress(self.done + position)
                yield from iter(pipeline.drain, [])
            self.done += path.stat().st_size if path.is_file() else 0

    def _feed(self, path: Path, reader: Reader) -> Iterator[int]:
        name = "standard input" if path == STANDARD_INPUT else str(path)
        try:
            yield from _blocks(path, reader)
            if reader.format is None and (reader.rest or len(self.paths) == 1):
                raise UserError("this is too short to be a capture. Check that the capture or the copy finished.")
            if reader.rest:
                raise EOFError
        except EOFError:
            self.warnings.append(f"{name}: the capture is cut off in the middle of a packet; it was read up to there.")
        except (DamagedCaptureError, gzip.BadGzipFile, zlib.error) as error:
            if reader.format is None:
                raise UserError(f"{name}: the compressed file is damaged ({error}). Copy it again.") from error
            self.warnings.append(f"{name}: read up to a damaged part ({error}). Copy it again, in binary mode.")
        except UserError as error:
            raise UserError(f"{name}: {error}") from error


def _blocks(path: Path, reader: Reader) -> Generator[int]:
    """Feeds the reader a block at a time, and yields the place in the file after each."""
    with os.fdopen(sys.stdin.fileno(), "rb") if path == STANDARD_INPUT else path.open("rb") as file:
        source: io.BufferedIOBase = gzip.GzipFile(fileobj=file) if file.peek(1).startswith(_GZIP) else file
        seekable = file.seekable()
        while block := source.read1(BLOCK_BYTES):
            reader.feed(block)
            if unknown := reader.unknown_link_types():
                raise UserError(
                    f"link type {unknown[0]} cannot be read. Capture on Ethernet, or with `tcpdump -i any`."
                )
            yield file.tell() if seekable else 0


def _first_time(path: Path) -> int:
    first = FirstTime()
    # Whatever is wrong with a file is reported when its turn comes.
    with suppress(UserError, EOFError, gzip.BadGzipFile, zlib.error), closing(_blocks(path, Reader(first))) as blocks:
        any(first.time for _ in blocks)
    return first.time


def read_events(paths: Sequence[Path], pipeline: Pipeline | None = None) -> Iterator[Event]:
    """Every event of whole captures."""
    pipeline = pipeline or Pipeline()
    for batch in Captures(paths).batches(pipeline):
        yield from batch
    for batch in pipeline.finish():
        yield from batch
