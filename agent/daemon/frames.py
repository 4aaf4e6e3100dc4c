"""Messages on a byte stream: each frame is a length, then a compressed MessagePack list."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Final, Generic, TypeVar

import msgspec
import zstandard

READ_BYTES: Final = 1 << 13  # few, since like windows compress so well that these may hold hundreds
_LENGTH_BYTES: Final = 4

T = TypeVar("T")

_encoder: Final = msgspec.msgpack.Encoder(enc_hook=str)  # a `Path` is the only type that msgspec lacks
_compressor: Final = zstandard.ZstdCompressor(level=1)  # features are mostly zeros, so a queue holds several times more


def encode(messages: Sequence[object]) -> bytes:
    body = _compressor.compress(_encoder.encode(messages))
    return len(body).to_bytes(_LENGTH_BYTES) + body


class Decoder(Generic[T]):
    def __init__(self, frame_type: type[list[T]]) -> None:
        self._decoder = msgspec.msgpack.Decoder(frame_type, dec_hook=_to_path)
        self._decompressor = zstandard.ZstdDecompressor()
        self._buffer = bytearray()

    def feed(self, data: bytes) -> list[T]:
        """The messages of every frame that these bytes complete."""
        buffer = self._buffer
        buffer += data
        messages: list[T] = []
        while len(buffer) >= (end := _LENGTH_BYTES + int.from_bytes(buffer[:_LENGTH_BYTES])):
            messages += self._decoder.decode(self._decompressor.decompress(buffer[_LENGTH_BYTES:end]))
            del buffer[:end]
        return messages


def _to_path(_: type, text: Any) -> Path:
    return Path(text)
