"""Labelled windows, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agent.errors import UserError
from agent.flows.schema import CLASSES, FEATURES


@dataclass(frozen=True)
class Examples:
    features: NDArray[np.float32]  # a row for each window, a column for each of `inputs`
    labels: NDArray[np.int64]  # indices into `CLASSES`
    inputs: tuple[str, ...] = FEATURES

    @classmethod
    def of(cls, rows: ArrayLike, labels: Sequence[str], inputs: tuple[str, ...] = FEATURES) -> "Examples":
        features = np.array(rows, np.float32).reshape(-1, len(inputs))
        return cls(features, np.array([CLASSES.index(label) for label in labels], np.int64), inputs)

    @classmethod
    def join(cls, parts: Sequence["Examples"]) -> "Examples":
        """All the rows, with the columns that every part has."""
        inputs = tuple(name for name in parts[0].inputs if all(name in part.inputs for part in parts))
        features = np.concatenate([part.columns(inputs).features for part in parts])
        return cls(features, np.concatenate([part.labels for part in parts]), inputs)

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: NDArray[np.integer] | NDArray[np.bool] | slice) -> "Examples":
        return Examples(self.features[rows], self.labels[rows], self.inputs)

    def columns(self, inputs: Sequence[str]) -> "Examples":
        if not set(inputs) <= set(self.inputs):
            raise UserError(
                "evidence features are needed, and a CSV file holds only the paper's columns. "
                "Give the captures instead, or use a model fitted with `--features paper`."
            )
        return Examples(self.features.take([self.inputs.index(name) for name in inputs], 1), self.labels, tuple(inputs))

    def split(self, share: float, seed: int) -> tuple["Examples", "Examples"]:
        """What is left, and a random `share` of each class."""
        random = np.random.default_rng(seed)
        held = np.zeros(len(self), bool)
        for label in np.unique(self.labels):
            rows = np.flatnonzero(self.labels == label)
            held[random.choice(rows, round(share * len(rows)), replace=False)] = True
        return self[~held], self[held]

    def counts(self) -> dict[str, int]:
        return {CLASSES[label]: int(count) for label, count in enumerate(np.bincount(self.labels)) if count}
