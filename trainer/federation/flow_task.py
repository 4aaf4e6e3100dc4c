"""The flow model as a federated task."""

from collections.abc import Sequence
from typing import Annotated, Final

import msgspec
import numpy as np
from msgspec import Meta, Struct

from agent.errors import UserError
from agent.flows.schema import CLASSES, FEATURES, SCHEMA_VERSION
from agent.models.bundle import Bundle
from agent.models.reference import reference_windows
from trainer.federation.aggregation import Weights
from trainer.federation.teaching import KINDS, judge, teach
from trainer.flow.bundling import to_bundle
from trainer.flow.examples import Examples
from trainer.flow.network import FlowNetwork

VALIDATION_SHARE: Final = 0.5  # of the reference windows; sites rehearse the rest


class LabelledWindow(Struct, frozen=True):
    label: str
    features: Annotated[list[float], Meta(min_length=len(FEATURES), max_length=len(FEATURES))]

    def __post_init__(self) -> None:
        if self.label not in CLASSES:
            raise ValueError(f"{self.label!r:.40} is no class")


class Document(Struct):
    schema: int
    examples: list[LabelledWindow]


class FlowTask:
    name = "flow"

    def __init__(self) -> None:
        self._shipped = Bundle.shipped("flow")
        self._rehearsal, self._validation = Examples(*reference_windows()).split(VALIDATION_SHARE, seed=0)

    def initial_weights(self) -> Weights:
        return FlowNetwork.from_bundle(self._shipped).weights()

    def read_examples(self, document: bytes) -> list[LabelledWindow]:
        remedy = "Run the same release on trainer and gateway."
        try:
            decoded = msgspec.json.decode(document, type=Document)
        except (ValueError, RecursionError) as error:
            raise UserError(f"these are not labelled windows ({error}). {remedy}") from error
        if decoded.schema != SCHEMA_VERSION:
            raise UserError(f"the windows have version {decoded.schema} of the features. {remedy}")
        return decoded.examples

    def validation_examples(self) -> list[LabelledWindow]:
        return labelled(self._validation)

    def train(self, weights: Weights, examples: Sequence[LabelledWindow], proximal: float, seed: int) -> Weights:
        network = self._network(weights)
        teach(network, _arrays(examples), self._rehearsal, proximal, seed)
        return network.weights()

    def recalls(self, weights: Weights, examples: Sequence[LabelledWindow]) -> dict[str, float]:
        arrays = _arrays(examples)
        truth, (right, _) = KINDS[arrays.labels], judge(self._network(weights), arrays)
        return {str(kind): float(right[truth == kind].mean()) for kind in np.unique(truth)}

    def export(self, weights: Weights) -> Bundle:
        return to_bundle(self._network(weights), self._validation)

    def _network(self, weights: Weights) -> FlowNetwork:
        network = FlowNetwork.from_bundle(self._shipped)
        network.load_weights(weights)
        return network


def labelled(examples: Examples) -> list[LabelledWindow]:
    rows = zip(examples.labels, examples.features.tolist(), strict=True)
    return [LabelledWindow(CLASSES[label], features) for label, features in rows]


def _arrays(examples: Sequence[LabelledWindow]) -> Examples:
    return Examples.of([example.features for example in examples], [example.label for example in examples])
