"""The site trainer: answers each call with an update, and after each round gives its gateways a personalised model."""

import logging
import time
import zlib
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, Final

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec import Struct

from agent.errors import UserError
from agent.models.signing import read_private_key, read_public_key
from agent.mqtt.client import Connected
from agent.mqtt.endpoint import Endpoint, Fetched, Happening, Heard
from agent.mqtt.kit import COORDINATOR_KEY, SIGNING_KEY, Kit
from agent.mqtt.messages import Call, Health, Manifest, Offer, Receipt, SignedCall
from agent.mqtt.topics import COORDINATOR, Kind, is_gateway
from agent.records import read_record
from trainer.federation.aggregation import subtract
from trainer.federation.calls import verify_call
from trainer.federation.deltas import pack
from trainer.federation.gateways import Gateway
from trainer.federation.replica import Replica
from trainer.federation.site_model import SiteModel
from trainer.federation.task import Task

RECORD_VERSION: Final = 1
RETRY_SECONDS: Final = 30  # for a gateway that is down, or an offer that has no receipt

log = logging.getLogger(__name__)


class _Answered(Struct):
    """Kept on disk, so that after a kill the same update resumes, and is not trained and sent afresh."""

    offer: Offer
    version: int = RECORD_VERSION


class Participant:
    """A site's part in one task. `work` does whatever the latest call still needs, and can be repeated at any time."""

    def __init__(
        self, task: Task[Any], gateways: Sequence[Gateway], key: Ed25519PrivateKey, endpoint: Endpoint, folder: Path
    ) -> None:
        folder.mkdir(0o700, exist_ok=True)
        self.call: Call | None = None
        self.retry_at: float | None = None
        self.replica = Replica(folder / "global.weights")
        self._task, self._gateways, self._endpoint = task, gateways, endpoint
        self._model = SiteModel(task, key, folder)
        self._record = folder / "answer.json"
        self._offer = self._recover()

    def work(self) -> None:
        self.retry_at = None
        if self.call is None:
            return
        try:
            if missing := self.replica.lacks(self.call):
                self._endpoint.fetch(COORDINATOR, self._task.name, missing)
            elif self.call.open:
                self._endpoint.send(COORDINATOR, Kind.OFFER, self._answer(self.call))
                self._retry_later()
            elif self.call.round:
                self.replica.save()
                self._personalise(self.call)
        except UserError as error:
            log.warning("The %s model waits: %s", self._task.name, error)
            self._retry_later()

    def take(self, path: Path) -> None:
        assert self.call
        if self.replica.lacks(self.call):
            self.replica.take(self.call, path)
        self._endpoint.forget(COORDINATOR, self._task.name)
        self.work()

    def note(self, receipt: Receipt) -> None:
        if receipt.rejection:
            log.warning("The update to %s round %d was rejected: %s.", receipt.task, receipt.round, receipt.rejection)
        else:
            log.info("The coordinator has the answer to %s round %d.", receipt.task, receipt.round)
        if self.call and self.call.open and self.call.round == receipt.round:
            self.retry_at = None

    def _recover(self) -> Offer | None:
        """The last answer, unless a crash has torn it. The site then trains again, so it is never flushed to disk."""
        try:
            offer = read_record(self._record, _Answered, RECORD_VERSION).offer
            update = offer.update and Manifest.of((self._endpoint.outbox / offer.update.digest).read_bytes())
        except (FileNotFoundError, UserError):
            return None
        return offer if update == offer.update else None

    def _answer(self, call: Call) -> Offer:
        earlier = self._offer
        if earlier and (earlier.round, earlier.parent) == (call.round, call.weights.digest):
            return earlier
        examples = [example for batch in self._collect().values() for example in batch]
        update = self._train(call, examples) if examples else None
        self._offer = Offer(call.task, call.round, call.weights.digest, len(examples), update)
        self._record.write_bytes(msgspec.json.encode(_Answered(self._offer)))
        if earlier and earlier.update and earlier.update != update:
            (self._endpoint.outbox / earlier.update.digest).unlink(missing_ok=True)
        return self._offer

    def _train(self, call: Call, examples: list[Any]) -> Manifest:
        log.info("Training for %s round %d on %d labels.", call.task, call.round, len(examples))
        start = self.replica.weights()
        seed = zlib.crc32(f"{self._endpoint.name} {call.round}".encode())
        content = pack(subtract(self._task.train(start, examples, call.proximal, seed), start))
        manifest = Manifest.of(content)
        (self._endpoint.outbox / manifest.digest).write_bytes(content)
        return manifest

    def _personalise(self, call: Call) -> None:
        labels = self._collect()
        self._model.refresh(call, self.replica.weights(), labels)
        if not self._model.deliver(self._gateways) or len(labels) < len(self._gateways):
            self._retry_later()

    def _collect(self) -> dict[str, list[Any]]:
        """The labelled examples of each gateway that answers."""
        labels = {}
        for gateway in self._gateways:
            try:
                labels[gateway.name] = self._task.read_examples(gateway.examples(self._task.name))
            except UserError as error:
                log.warning("No %s labels from %s: %s", self._task.name, gateway.name, error)
        if not labels:
            raise UserError("no gateway gave its labels.")
        return labels

    def _retry_later(self) -> None:
        self.retry_at = time.monotonic() + RETRY_SECONDS


class Site:
    def __init__(self, kit: Kit, folder: Path, tasks: Sequence[Task[Any]], gateways: Sequence[Gateway]) -> None:
        if is_gateway(kit.name) or kit.name == COORDINATOR:
            raise UserError(f"{kit.folder} is the kit of {kit.name}. Give a site's: `dnpwatch-train enroll add SITE`.")
        self.endpoint = Endpoint(kit, folder)
        self._coordinator_key = read_public_key(kit.folder / COORDINATOR_KEY)
        self._software = version("dnpwatch")
        key = read_private_key(kit.folder / SIGNING_KEY)
        self.parts = {task.name: Participant(task, gateways, key, self.endpoint, folder / task.name) for task in tasks}

    def run(self) -> None:
        for happening in self.endpoint.happenings():
            self._handle(happening)
            for part in self.parts.values():
                if part.retry_at is not None and time.monotonic() >= part.retry_at:
                    part.work()

    def _handle(self, happening: Happening | None) -> None:
        match happening:
            case Connected():
                self._report()
            case Heard(_, SignedCall() as signed):
                self._hear(signed)
            case Heard(_, Receipt() as receipt) if receipt.task in self.parts:
                self.parts[receipt.task].note(receipt)
            case Fetched(task=task, path=path):
                self.parts[task].take(path)

    def _hear(self, signed: SignedCall) -> None:
        try:
            call = verify_call(signed, self._coordinator_key)
        except UserError as error:
            log.warning("%s", error)
            return
        if not (part := self.parts.get(call.task)):
            return
        earlier, part.call = part.call, call
        if call == earlier:
            self.endpoint.hurry(COORDINATOR)  # it repeats a call only after a break
        elif not earlier or earlier.version != call.version:
            self._report()
        part.work()

    def _report(self) -> None:
        models = {task: f"global {part.call.version}" if part.call else "" for task, part in self.parts.items()}
        self.endpoint.send(COORDINATOR, Kind.HEALTH, Health(True, self._software, models))
