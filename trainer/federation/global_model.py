"""One task's global model: its weights, the test that a successor must pass, and the files that publish it."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Final

import safetensors.numpy
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from agent.errors import UserError
from agent.files import write_atomically
from agent.mqtt.messages import Manifest, Release, Step
from trainer.federation.aggregation import Weights, add
from trainer.federation.deltas import pack, unpack
from trainer.federation.ledger import Ledger, Published
from trainer.federation.merging import Recalls, balanced_accuracy, shortfall
from trainer.federation.task import Task, signed_bundle

VERSIONS_KEPT: Final = 20  # months of weekly rounds to go back through

log = logging.getLogger(__name__)


class GlobalModel:
    """Only writes new files. The caller commits a version by recording `published`."""

    def __init__(
        self,
        task: Task[Any],
        validation: Sequence[Any],
        key: Ed25519PrivateKey,
        ledger: Ledger,
        outbox: Path,
        published: Published | None,
    ) -> None:
        self._task, self._validation, self._key, self._ledger, self._outbox = task, validation, key, ledger, outbox
        shipped = task.initial_weights()
        self.weights = self._load(published.number) if published else shipped
        if _shapes(self.weights) != _shapes(shipped):
            raise UserError(f"{ledger.weights} holds another release's {task.name} network. Run that release.")
        self.published = published or Published(0, self._share_weights(0, shipped))
        self._shipped_recalls = task.recalls(shipped, validation)
        self._recalls = task.recalls(self.weights, validation) if published else self._shipped_recalls

    @property
    def accuracy(self) -> float:
        return balanced_accuracy(self._recalls)

    def screen(self, weights: Weights) -> str:
        """What is wrong with the model that one site proposes."""
        return shortfall(self._task.recalls(weights, self._validation), self._recalls)

    def advance(self, changes: Iterable[Weights], description: str) -> bool:
        """Publishes the first change that passes validation, if any does."""
        for change in changes:
            step = pack(change)
            weights = self._stepped(step)
            recalls = self._task.recalls(weights, self._validation)
            try:
                # Against the shipped model too, or small losses would add up over rounds.
                if fault := shortfall(recalls, self._recalls) or shortfall(recalls, self._shipped_recalls):
                    raise UserError(fault)
                self._publish(weights, recalls, step, description)
            except UserError as error:
                log.warning("Withheld a merged %s model: %s", self._task.name, error)
            else:
                return True
        return False

    def restore(self, number: int) -> None:
        """Publishes earlier weights under a new version, since gateways refuse an older one."""
        weights = self._load(number) if number else self._task.initial_weights()
        recalls = self._task.recalls(weights, self._validation)
        self._publish(weights, recalls, None, f"Global model {number}, restored.")

    def _stepped(self, step: bytes) -> Weights:
        """Goes through the step's own rounding, so that a site that applies it gets the very same weights."""
        scratch = self._ledger.updates / ".step"
        return add(self.weights, unpack(step, scratch, self.weights))

    def _publish(self, weights: Weights, recalls: Recalls, step: bytes | None, description: str) -> None:
        parent, number = self.published, self.published.number + 1
        bundle = signed_bundle(self._task, weights, self._key, number, parent.bundle, description)
        self.published = Published(
            number,
            self._share_weights(number, weights),
            Step(parent.weights.digest, self._share(step)) if step else None,
            Release(number, self._share(bundle.to_bytes())),
            bundle.digest,
        )
        self.weights, self._recalls = weights, recalls
        (self._ledger.weights / str(number - VERSIONS_KEPT)).unlink(missing_ok=True)

    def _share_weights(self, number: int, weights: Weights) -> Manifest:
        manifest = self._share(safetensors.numpy.save(weights))
        kept = self._ledger.weights / str(number)
        kept.unlink(missing_ok=True)  # from an attempt that a kill cut short
        kept.hardlink_to(self._outbox / manifest.digest)
        return manifest

    def _share(self, content: bytes) -> Manifest:
        manifest = Manifest.of(content)
        write_atomically(self._outbox / manifest.digest, content)
        return manifest

    def _load(self, number: int) -> Weights:
        return safetensors.numpy.load((self._ledger.weights / str(number)).read_bytes())


def _shapes(weights: Weights) -> dict[str, tuple[int, ...]]:
    return {name: tensor.shape for name, tensor in weights.items()}
