"""Application fragments as link frames. scapy takes 0.1 ms a layer, so each distinct layer is built only once."""

from functools import lru_cache
from typing import Any, Final

from scapy.packet import Packet

from trainer.lab.layers import LinkHeader, Transport, crc

BLOCK: Final = 16  # bytes under one CRC
SEGMENT: Final = 249  # application bytes in one frame
TRANSPORT_SEQUENCES: Final = 64
APPLICATION_SEQUENCES: Final = 16
_CACHED: Final = 1 << 16  # holds every poll and answer of a large plant, at each sequence number


@lru_cache(_CACHED)
def built(layer: type[Packet], **fields: Any) -> bytes:
    return bytes(layer(**fields))


@lru_cache(_CACHED)
def _checked(block: bytes) -> bytes:
    return block + int(crc(block)).to_bytes(2, "little")


def link_frame(control: int, destination: int, source: int, data: bytes = b"") -> bytes:
    header = built(LinkHeader, length=5 + len(data), control=control, destination=destination, source=source)
    return _checked(header) + b"".join([_checked(data[at : at + BLOCK]) for at in range(0, len(data), BLOCK)])


@lru_cache(_CACHED)
def link_frames(control: int, destination: int, source: int, sequence: int, fragment: bytes) -> tuple[bytes, ...]:
    """A fragment cut into transport segments, numbered from `sequence`."""
    frames = []
    for number, at in enumerate(range(0, len(fragment), SEGMENT), sequence):
        final = at + SEGMENT >= len(fragment)
        transport = built(Transport, first=at == 0, final=final, sequence=number % TRANSPORT_SEQUENCES)
        frames.append(link_frame(control, destination, source, transport + fragment[at : at + SEGMENT]))
    return tuple(frames)
