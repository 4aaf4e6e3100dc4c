"""A site's copy of one task's global weights, kept current by the small step where it can be."""

from pathlib import Path

import safetensors.numpy

from agent.files import write_atomically
from agent.mqtt.messages import Call, Manifest
from trainer.federation.aggregation import Weights, add
from trainer.federation.deltas import unpack


class Replica:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._digest = Manifest.of(path.read_bytes()).digest if path.exists() else None

    def weights(self) -> Weights:
        return safetensors.numpy.load(self._path.read_bytes())

    def lacks(self, call: Call) -> Manifest | None:
        """The file to fetch next, or None where the copy is current."""
        if self._digest == call.weights.digest:
            return None
        return call.step.file if call.step and call.step.parent == self._digest else call.weights

    def take(self, call: Call, fetched: Path) -> None:
        """Takes the file that `lacks` named. Should a step give other weights, `lacks` then names the whole."""
        content = fetched.read_bytes()
        if self.lacks(call) != call.weights:
            weights = self.weights()
            content = safetensors.numpy.save(add(weights, unpack(content, fetched, weights)))
        write_atomically(self._path, content, mode=0o600)
        self._digest = Manifest.of(content).digest
