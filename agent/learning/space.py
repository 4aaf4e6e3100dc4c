"""Where windows lie in relation to each other and to the reference windows, for one model.

Embeddings are centred on normal traffic and whitened by the spread within each class. What varies from plant to
plant, such as poll rate and message size, then counts for little, and what hardly ever varies counts for much.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agent.detect.model import BATCH, Floats, FlowModel
from agent.events import Window
from agent.flows.schema import CLASSES, FEATURES, NORMAL, REQUIRED_EVIDENCE
from agent.models.reference import reference_windows

RIDGE: Final = 0.01  # added to each variance, or a value that never varied in the lab would count infinitely
FAMILIAR_SHARE: Final = 0.99  # of the normal reference windows lie within the familiar distance of another

_EVIDENCE: Final = sorted({FEATURES.index(name) for name in REQUIRED_EVIDENCE.values()})


@dataclass(frozen=True)
class Placed:
    """One row for each window."""

    features: Floats
    probabilities: Floats  # the model's own
    points: Floats
    evidence: NDArray[np.int64]  # a bit for each named attack whose evidence the window holds


class Space:
    def __init__(self, model: FlowModel) -> None:
        self.model = model
        features, self.labels = reference_windows()
        probabilities, embedding = model.predict(features)
        means = {label: embedding[self.labels == label].mean(axis=0) for label in set(self.labels.tolist())}
        residuals = embedding - np.array([means[label] for label in self.labels])
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(residuals.T)))
        self._centre = means[CLASSES.index(NORMAL)]
        self._whitening = (axes / np.sqrt(variances.clip(0) + RIDGE)).astype(np.float32)
        self.reference = self._placed(features, probabilities, embedding)
        self._squares = np.square(self.reference.points).sum(axis=1)
        normal = self.reference.points[self.labels == CLASSES.index(NORMAL)]
        self._familiar = max(float(np.quantile(self._distances(normal, 1), FAMILIAR_SHARE)), 1e-3)

    def place(self, windows: Sequence[Window]) -> Placed:
        features = as_rows([window.features for window in windows])
        return self._placed(features, *self.model.predict(features))

    def strangeness(self, placed: Placed) -> Floats:
        """The distance to the nearest reference window. Above 1 is unlike anything in training."""
        return self._distances(placed.points, 0) / np.float32(self._familiar)

    def _placed(self, features: Floats, probabilities: Floats, embedding: Floats) -> Placed:
        points = (np.nan_to_num(embedding, posinf=0, neginf=0) - self._centre) @ self._whitening
        return Placed(features, probabilities, points, evidence_bits(features))

    def _distances(self, points: Floats, skipped: int) -> Floats:
        """To the nearest reference window, or with `skipped` of 1 to the next nearest."""
        distances = np.empty(len(points), np.float32)
        for start in range(0, len(points), BATCH):
            rows = points[start : start + BATCH]
            squares = rows @ self.reference.points.T
            squares *= -2
            squares += self._squares
            nearest = np.partition(squares, 1)[:, 1] if skipped else squares.min(axis=1)
            distances[start : start + BATCH] = np.sqrt((nearest + np.square(rows).sum(axis=1)).clip(0))
        return distances


def likeness(points: Floats, others: Floats) -> Floats:
    """For each pair, 1 where they coincide and 0 where they share nothing: a cosine that also minds their lengths.

    So one control is not like fifty, though both depart from normal in the same direction.
    """
    squares = np.add.outer(np.square(points).sum(axis=-1), np.square(others).sum(axis=-1))
    return np.asarray(2 * (points @ others.T) / np.maximum(squares, 1e-6), np.float32)


def as_rows(features: ArrayLike) -> Floats:
    return np.asarray(features, np.float32).reshape(-1, len(FEATURES))


def evidence_bits(features: Floats) -> NDArray[np.int64]:
    return np.asarray((features[:, _EVIDENCE] > 0) @ (1 << np.arange(len(_EVIDENCE))), np.int64)
