"""Timed Ethernet frames as a pcap file."""

import gzip
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Final

from scapy.error import Scapy_Exception
from scapy.utils import RawPcapNgReader, RawPcapReader

from agent.errors import UserError
from agent.times import SECOND

_ETHERNET: Final = 1
HEADER: Final = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, _ETHERNET)
RECORD: Final = struct.Struct("<IIII")


def records(frames: Iterable[tuple[int, bytes]]) -> bytes:
    return b"".join(
        [RECORD.pack(time // SECOND, time % SECOND, len(frame), len(frame)) + frame for time, frame in frames]
    )


def write(path: Path, blocks: Iterable[bytes]) -> None:
    """Compressed if the name ends in `.gz`, and without a time stamp, so that a seed always gives the same file."""
    with gzip.GzipFile(path, "wb", mtime=0) if path.suffix == ".gz" else path.open("wb") as file:
        for block in blocks:
            file.write(block)


def read(path: Path) -> Iterator[tuple[int, bytes]]:
    unusable = UserError(
        f"{path}: the lab reads only a pcap file of Ethernet frames. Convert it with `editcap -F pcap`."
    )
    try:
        reader = RawPcapReader(str(path))
    except Scapy_Exception as error:
        raise unusable from error
    with reader:
        if isinstance(reader, RawPcapNgReader) or reader.linktype != _ETHERNET:
            raise unusable
        for frame, record in reader:
            yield record.sec * SECOND + record.usec // (1000 if reader.nano else 1), frame
