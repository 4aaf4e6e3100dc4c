"""A site's copy of one task's global weights, kept current by the small step where it can be."""

from pathlib import Path

import safetensors.numpy

from agent.mqtt.messages import Call, Manifest
from trainer.federation.aggregation import Weights, add
from trainer.federation.deltas import unpack


class Replica:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._digest = Manifest.of(path.read_bytes()).digest if path.exists() else None
        self._weights: Weights | None = None
        self._unsaved = False

    def weights(self) -> Weights:
        if self._weights is None:
            self._weights = safetensors.numpy.load_file(self._path)
        return self._weights

    def lacks(self, call: Call) -> Manifest | None:
        """The file to fetch next, or None where the copy is current."""
        if self._digest == call.weights.digest:
            return None
        return call.step.file if call.step and call.step.parent == self._digest else call.weights

    def take(self, call: Call, fetched: Path) -> None:
        """Takes the file that `lacks` named. A step is one product and one sum in float32, so the same everywhere."""
        if self.lacks(call) == call.weights:
            fetched.replace(self._path)
            self._weights, self._unsaved = None, False
        else:
            self._weights = add(self.weights(), unpack(fetched.read_bytes(), fetched, self.weights()))
            self._unsaved = True
        self._digest = call.weights.digest

    def save(self) -> None:
        """For the time between rounds. A file that a crash has torn has the wrong digest, and is fetched again."""
        if self._unsaved:
            safetensors.numpy.save_file(self.weights(), self._path)
        self._unsaved = False
