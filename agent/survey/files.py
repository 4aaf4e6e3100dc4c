"""Surveying capture files."""

import gzip
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Final

import msgspec

from agent.errors import UserError
from agent.events import Conversation

COMMAND: Final = (sys.executable, "-P", "-m", "agent.survey")
_GZIP_MAGIC: Final = b"\x1f\x8b"


def survey_files(paths: Sequence[Path]) -> Iterator[Conversation]:
    """The conversations in these captures, read as one stream. One that goes on is reported again each minute."""
    for path in paths:
        if not path.is_file():
            raise UserError(f"{path}: the survey reads a capture a second time, so it needs a file. Save it first.")
    with TemporaryDirectory() as folder:
        yield from _run([_plain(path, Path(folder, str(number))) for number, path in enumerate(paths)])


def _plain(path: Path, spare: Path) -> Path:
    """libpcap does not read gzip."""
    with path.open("rb") as file:
        if not file.peek().startswith(_GZIP_MAGIC):
            return path
        with spare.open("wb") as copy, suppress(EOFError):  # a file that is cut off is read to that point
            shutil.copyfileobj(gzip.GzipFile(fileobj=file), copy)
    return spare


def _run(paths: Sequence[Path]) -> Iterator[Conversation]:
    with (
        TemporaryFile("w+") as errors,
        subprocess.Popen([*COMMAND, *paths], stdout=subprocess.PIPE, stderr=errors, process_group=0) as child,
    ):
        assert child.stdout
        try:
            for line in child.stdout:
                yield msgspec.json.decode(line, type=Conversation)
            if child.wait():
                errors.seek(0)
                reason = errors.read().strip().rpartition("\n")[2]
                raise UserError(f"The survey failed ({reason}). Scan without --survey.")
        finally:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
