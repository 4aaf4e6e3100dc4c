"""Timed Ethernet frames as a pcap file."""

import gzip
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import Final

from agent.times import SECOND

HEADER: Final = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)
_RECORD: Final = struct.Struct("<IIII")


def records(frames: Iterable[tuple[int, bytes]]) -> bytes:
    return b"".join(
        [_RECORD.pack(time // SECOND, time % SECOND, len(frame), len(frame)) + frame for time, frame in frames]
    )


def write(path: Path, blocks: Iterable[bytes]) -> None:
    """Compressed if the name ends in `.gz`, and without a time stamp, so that a seed always gives the same file."""
    with gzip.GzipFile(path, "wb", mtime=0) if path.suffix == ".gz" else path.open("wb") as file:
        for block in blocks:
            file.write(block)
