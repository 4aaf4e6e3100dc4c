"""The flow model: a window's features in, a verdict out."""

from collections.abc import Sequence
from typing import Final, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agent.errors import UserError
from agent.events import Verdict, Window
from agent.flows.schema import CLASSES, FEATURES, NORMAL, REQUIRED_EVIDENCE, SCHEMA_VERSION
from agent.models.bundle import Bundle, Manifest
from agent.models.runtime import open_session

Floats = NDArray[np.float32]

INPUT: Final = "features"
OUTPUTS: Final = ("probabilities", "embedding")
BATCH: Final = 256  # rows to a run: the runtime never gives back the memory of its largest

_NORMAL: Final = CLASSES.index(NORMAL)
_ATTACKS: Final = [CLASSES.index(name) for name in REQUIRED_EVIDENCE]
_EVIDENCE: Final = [FEATURES.index(name) for name in REQUIRED_EVIDENCE.values()]
_SWEEPS: Final = [CLASSES.index("DNP3_ENUMERATE"), CLASSES.index("DNP3_INFO")]


class FlowModel:
    """Runs one bundle. A window's scores never depend on which others are scored with it."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self._session = open_session(bundle, "flow")
        check_inputs(bundle.manifest)
        self._columns = [FEATURES.index(name) for name in bundle.manifest.inputs]
        self._check_graph()

    @classmethod
    def shipped(cls) -> Self:
        return cls(Bundle.shipped("flow"))

    def verdicts(self, windows: Sequence[Window]) -> list[Verdict]:
        return to_verdicts(self.predict([window.features for window in windows])[0])

    def predict(self, features: ArrayLike) -> tuple[Floats, Floats]:
        """The probability of each of `CLASSES`, and the embedding, for each row of `FEATURES`."""
        rows = np.asarray(features, np.float32).reshape(-1, len(FEATURES))
        probabilities, embedding = self.run(rows[:, self._columns])
        return require_evidence(probabilities, rows), embedding

    def run(self, inputs: Floats) -> tuple[Floats, Floats]:
        """The graph's own outputs for rows of the manifest's `inputs`, whatever the evidence."""
        batches = [inputs[start : start + BATCH] for start in range(0, max(len(inputs), 1), BATCH)]
        probabilities, embeddings = zip(*(self._session.run(OUTPUTS, {INPUT: rows}) for rows in batches), strict=True)
        return np.concatenate(probabilities), np.concatenate(embeddings)

    def _check_graph(self) -> None:
        refusal = UserError("the bundle's graph does not score windows as its manifest says. Export it again.")
        try:
            probabilities, embedding = self.run(np.ones((2, len(self._columns)), np.float32))
        except Exception as error:  # the runtime's errors share no narrower base
            raise refusal from error
        if probabilities.shape != (2, len(CLASSES)) or embedding.ndim != 2 or len(embedding) != 2:
            raise refusal
        if not np.allclose(probabilities.sum(axis=1), 1, atol=1e-3) or not np.isfinite(embedding).all():
            raise refusal


def require_evidence(probabilities: NDArray[np.floating], features: NDArray[np.floating]) -> Floats:
    """Give to NORMAL the probability of each attack whose evidence the window lacks.

    Scaling up the remaining classes instead would turn a sure but impossible attack into another attack.
    """
    allowed = probabilities.astype(np.float32)
    unfounded = allowed[:, _ATTACKS] * (features[:, _EVIDENCE] <= 0)
    allowed[:, _ATTACKS] -= unfounded
    allowed[:, _NORMAL] += unfounded.sum(axis=1)
    return allowed


def decide(probabilities: NDArray[np.floating]) -> tuple[NDArray[np.intp], Floats]:
    """Each row's class, as an index into `CLASSES`, and its confidence.

    The two sweep classes look the same on the wire, so the likelier one takes the probability of both.
    """
    pooled = probabilities.astype(np.float32)
    sweeps = pooled[:, _SWEEPS]
    pooled[:, _SWEEPS] = np.eye(2)[sweeps.argmax(axis=1)] * sweeps.sum(axis=1, keepdims=True)
    return pooled.argmax(axis=1), np.minimum(pooled.max(axis=1), 1)


def to_verdicts(probabilities: NDArray[np.floating]) -> list[Verdict]:
    classes, confidences = decide(probabilities)
    rounded = confidences.astype(np.float64).round(4)
    return [Verdict(CLASSES[index], value) for index, value in zip(classes.tolist(), rounded.tolist(), strict=True)]


def check_inputs(manifest: Manifest) -> None:
    """Refuse a model that would read other features, or name other classes, than this release has."""
    if manifest.schema_version != SCHEMA_VERSION:
        raise UserError(
            f"the bundle was trained on version {manifest.schema_version} of the features, and this dnpwatch computes "
            f"version {SCHEMA_VERSION}. Run the same release on trainer and gateway."
        )
    if unknown := [name for name in manifest.inputs if name not in FEATURES]:
        raise UserError(f"the bundle needs the feature {unknown[0]!r}, which this dnpwatch lacks. Upgrade dnpwatch.")
    if tuple(manifest.classes) != CLASSES:
        raise UserError("the bundle's classes are not this dnpwatch's. Run the same release on trainer and gateway.")
