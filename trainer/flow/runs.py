"""The folder that `fit` writes and `export` reads. It holds validation windows, so it stays at the site."""

from pathlib import Path
from typing import Final, NamedTuple, Self

import safetensors.numpy
from msgspec import Struct

from agent.errors import UserError
from agent.files import write_atomically
from agent.flows.schema import SCHEMA_VERSION
from agent.models.bundle import WEIGHTS
from agent.records import read_record, write_record
from trainer.flow.examples import Examples
from trainer.flow.network import FlowNetwork

FORMAT_VERSION: Final = 1
CARD: Final = "run.json"

_VALIDATION: Final = "validation.safetensors"


class _Card(Struct):
    version: int
    schema_version: int
    inputs: tuple[str, ...]
    parent: str | None


class Run(NamedTuple):
    network: FlowNetwork
    validation: Examples
    parent: str | None = None  # the digest of the bundle that training started from

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        validation = self.validation.columns(self.network.inputs)
        arrays = safetensors.numpy.save({"features": validation.features, "labels": validation.labels})
        write_atomically(folder / _VALIDATION, arrays, mode=0o600)
        write_atomically(folder / WEIGHTS, self.network.to_bytes())
        write_record(folder / CARD, _Card(FORMAT_VERSION, SCHEMA_VERSION, self.network.inputs, self.parent))

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / CARD).is_file():
            raise UserError(f"{folder} has no {CARD}. Give a folder that `dnpwatch-train fit` wrote.")
        card = read_record(folder / CARD, _Card, FORMAT_VERSION)
        if card.schema_version != SCHEMA_VERSION:
            raise UserError(f"{folder} was fitted on another release's features. Fit it again.")
        try:
            arrays = safetensors.numpy.load((folder / _VALIDATION).read_bytes())
            validation = Examples(arrays["features"], arrays["labels"], card.inputs)
        except (safetensors.SafetensorError, KeyError) as error:
            raise UserError(f"{folder / _VALIDATION} is damaged. Fit the model again.") from error
        return cls(FlowNetwork.from_bytes(card.inputs, (folder / WEIGHTS).read_bytes()), validation, card.parent)
