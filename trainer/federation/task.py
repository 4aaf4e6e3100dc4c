"""What a model provides in order to federate. Rounds, transport and signing are the same for every model."""

import importlib
import threading
from collections.abc import Sequence
from typing import Any, Final, Protocol, TypeVar

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from agent.models.bundle import Bundle
from agent.models.signing import sign
from agent.times import now
from trainer.federation.aggregation import Weights

Example = TypeVar("Example")

# Imported on demand, so that a fleet that federates one model never loads the other's libraries.
TASKS: Final = {
    "flow": ("trainer.federation.flow_task", "FlowTask"),
    "policy": ("trainer.policy.task", "PolicyTask"),
}

_EXPORTING: Final = threading.Lock()  # torch's exporter keeps global state, and simulated sites are threads


class Task(Protocol[Example]):
    """Weights are the float32 tensors that federate. A frozen tensor is left out of them, and so never travels."""

    name: str

    def initial_weights(self) -> Weights:
        """Those of the shipped model."""

    def read_examples(self, document: bytes) -> list[Example]:
        """Decodes the labelled examples that a gateway's API returns. Raises `UserError` where they do not fit."""

    def validation_examples(self) -> list[Example]:
        """Examples of every class that ship in the package, and that `train` does not rehearse."""

    def train(self, weights: Weights, examples: Sequence[Example], proximal: float, seed: int) -> Weights:
        """Learns the examples without forgetting other classes, adding FedProx's `proximal / 2 * |w - weights|^2`."""

    def recalls(self, weights: Weights, examples: Sequence[Example]) -> dict[str, float]:
        """For each class among the examples, the share that the model gets right."""

    def export(self, weights: Weights) -> Bundle:
        """The unsigned bundle that a gateway runs."""


def load_task(name: str) -> Task[Any]:
    module, factory = TASKS[name]
    task: Task[Any] = getattr(importlib.import_module(module), factory)()
    return task


def signed_bundle(
    task: Task[Any], weights: Weights, key: Ed25519PrivateKey, version: int, parent: str | None, description: str
) -> Bundle:
    with _EXPORTING:
        bundle = task.export(weights)
    manifest = msgspec.structs.replace(
        bundle.manifest, version=version, parent=parent, description=description, created=now()
    )
    return sign(Bundle.build(manifest, bundle.files), key)
