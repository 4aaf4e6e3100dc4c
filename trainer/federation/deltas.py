"""A change of weights on the wire: safetensors of int8 values and one scale for each tensor, in a Zstandard frame."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Final

import numpy as np
import safetensors.numpy
import zstandard
from safetensors import SafetensorError, safe_open

from trainer.federation.aggregation import Tensor, Weights

LEVELS: Final = 127
SCALE: Final = "/scale"  # after a tensor's name
MAX_SCALE: Final = 1e12  # beyond any training, yet a whole update's sum of squares stays finite in float32
HEADER_BYTES_PER_TENSOR: Final = 1024  # two names, shapes and offsets


class BadDeltaError(Exception):
    """The message says what is wrong, and quotes nothing that the sender wrote."""


def pack(delta: Mapping[str, Tensor]) -> bytes:
    tensors = {}
    for name, tensor in delta.items():
        scale = np.maximum(tensor.max(initial=0), -tensor.min(initial=0)) / np.float32(LEVELS)
        tensors[name] = np.zeros(tensor.shape, np.int8)
        if np.finfo(np.float32).tiny <= scale < np.inf:
            np.rint(tensor / scale, out=tensors[name], casting="unsafe")
        tensors[name + SCALE] = np.array([scale], np.float32)
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(safetensors.numpy.save(tensors))


def size_limit(weights: Weights) -> int:
    """The most bytes that a change to these weights takes, compressed or not."""
    return sum(tensor.size + tensor.size // 100 + HEADER_BYTES_PER_TENSOR for tensor in weights.values())


def unpack(packed: bytes, target: Path, weights: Weights) -> "StoredDelta":
    """Decompresses a change into `target`, and checks that it fits the weights."""
    try:
        with zstandard.ZstdDecompressor().stream_reader(packed) as frame:
            target.write_bytes(frame.read(size_limit(weights)))  # a longer one is cut, and then fails to parse
        delta = StoredDelta(target)
        delta.check(weights)
    except (zstandard.ZstdError, SafetensorError) as error:
        raise BadDeltaError("it is not compressed safetensors of the model's size") from error
    return delta


class StoredDelta(Mapping[str, Tensor]):
    """Reads each tensor from disk when it is asked for, so that many sites' updates cost no memory."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with safe_open(path, "numpy") as file:
            slices = {name: file.get_slice(name) for name in file.keys()}  # noqa: SIM118, it is no dict
            self._layout = {name: (part.get_dtype(), tuple(part.get_shape())) for name, part in slices.items()}

    def __getitem__(self, name: str) -> Tensor:
        with safe_open(self._path, "numpy") as file:
            tensor: Tensor = file.get_tensor(name) * file.get_tensor(name + SCALE)[0]
        return tensor

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._layout if not name.endswith(SCALE))

    def __len__(self) -> int:
        return len(self._layout) // 2

    def check(self, weights: Weights) -> None:
        if self._layout.keys() != {name + suffix for name in weights for suffix in ("", SCALE)}:
            raise BadDeltaError("its tensors are not the model's")
        with safe_open(self._path, "numpy") as file:
            for name, tensor in weights.items():
                if (self._layout[name], self._layout[name + SCALE]) != (("I8", tensor.shape), ("F32", (1,))):
                    raise BadDeltaError(f"{name} has the wrong shape or type")
                if not 0 <= file.get_tensor(name + SCALE)[0] <= MAX_SCALE:
                    raise BadDeltaError(f"{name} holds a value that is not finite, or absurdly large")
