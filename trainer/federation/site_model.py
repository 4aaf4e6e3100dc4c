"""A site's own model: the global weights personalised on its labels, for each gateway where that is no worse."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Final

import msgspec
import safetensors.numpy
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec import Struct

from agent.errors import UserError
from agent.files import write_atomically
from agent.mqtt.messages import Call
from agent.records import read_record, write_record
from trainer.federation.aggregation import Weights
from trainer.federation.gateways import Gateway, RefusedError
from trainer.federation.merging import balanced_accuracy, shortfall
from trainer.federation.task import Task, signed_bundle

RECORD_VERSION: Final = 1

log = logging.getLogger(__name__)


class _Record(Struct):
    number: int = 0  # the version of the latest site bundle
    basis: str = ""  # a digest of the global weights and the labels that it was made from
    undelivered: list[str] = []  # gateways that should get it and have not
    version: int = RECORD_VERSION


class SiteModel:
    def __init__(self, task: Task[Any], key: Ed25519PrivateKey, folder: Path) -> None:
        self._task, self._key = task, key
        self._path, self._weights, self._bundle = folder / "site.json", folder / "site.weights", folder / "site.bundle"
        self._record = read_record(self._path, _Record, RECORD_VERSION) if self._path.exists() else _Record()

    def refresh(self, call: Call, start: Weights, labels: Mapping[str, Sequence[Any]]) -> None:
        """Makes a new model if the global weights or the labels, given by gateway, have changed."""
        examples = [example for batch in labels.values() for example in batch]
        basis = hashlib.sha256(msgspec.json.encode([call.weights.digest, labels])).hexdigest()
        if not examples or basis == self._record.basis:
            return
        weights = self._task.train(start, examples, proximal=0, seed=call.round)
        gaining = self._where_no_worse(weights, start, {name: batch or examples for name, batch in labels.items()})
        if gaining:
            # Recorded first: a kill must not let two bundles share a version.
            self._record = _Record(self._record.number + 1)
            write_record(self._path, self._record)
            description = f"Global model {call.version}, personalised on {len(examples)} labels."
            bundle = signed_bundle(self._task, weights, self._key, self._record.number, None, description)
            bundle.write(self._bundle)
            write_atomically(self._weights, safetensors.numpy.save(weights), mode=0o600)
            self._record.undelivered = gaining
        self._record.basis = basis
        write_record(self._path, self._record)

    def deliver(self, gateways: Sequence[Gateway]) -> bool:
        """Says whether every gateway that should have the bundle has now taken or refused it."""
        waiting = [gateway for gateway in gateways if gateway.name in self._record.undelivered]
        for gateway in waiting:
            try:
                gateway.install(self._bundle.read_bytes())
                log.info("Gave site %s model %d to %s.", self._task.name, self._record.number, gateway.name)
            except UserError as error:
                log.warning("Site %s model %d: %s", self._task.name, self._record.number, error)
                if not isinstance(error, RefusedError):
                    continue
            self._record.undelivered.remove(gateway.name)
            write_record(self._path, self._record)
        return not any(gateway.name in self._record.undelivered for gateway in waiting)

    def _where_no_worse(self, weights: Weights, start: Weights, labels: Mapping[str, Sequence[Any]]) -> list[str]:
        recalls, validation = self._task.recalls, self._task.validation_examples()
        if fault := shortfall(recalls(weights, validation), recalls(start, validation)):
            log.warning("Withheld the site's %s model: %s. Check recent labels.", self._task.name, fault)
            return []
        rivals = [start, *([safetensors.numpy.load(self._weights.read_bytes())] if self._weights.exists() else [])]
        gaining = []
        for name, examples in labels.items():
            ours, *theirs = (balanced_accuracy(recalls(model, examples)) for model in (weights, *rivals))
            if ours >= max(theirs):
                gaining.append(name)
            else:
                log.info("Withheld the site's model from %s: it scores %.3f against %.3f.", name, ours, max(theirs))
        return gaining
