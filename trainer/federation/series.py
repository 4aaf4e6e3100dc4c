"""One task's rounds, from call to release, with each step recorded so that a killed coordinator resumes."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Final

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from agent.errors import UserError
from agent.mqtt.endpoint import Endpoint
from agent.mqtt.messages import Call, Offer, Receipt
from agent.mqtt.topics import Kind
from agent.times import SECOND
from trainer.federation.aggregation import Update, norm
from trainer.federation.calls import sign_call
from trainer.federation.deltas import BadDeltaError, StoredDelta, size_limit, unpack
from trainer.federation.global_model import GlobalModel
from trainer.federation.ledger import Ledger, State
from trainer.federation.merging import merge
from trainer.federation.rounds import Outcome, Round, Rules
from trainer.federation.task import Task

SAVE_INTERVAL: Final = SECOND  # a kill loses no more answers than this holds, and their sites offer them again

log = logging.getLogger(__name__)


class Series:
    def __init__(
        self,
        task: Task[Any],
        validation: Sequence[Any],
        rules: Rules,
        key: Ed25519PrivateKey,
        endpoint: Endpoint,
        ledger: Ledger,
        now: int,
    ) -> None:
        self.task = task.name
        self._rules, self._key, self._endpoint, self._ledger = rules, key, endpoint, ledger
        self._arriving: dict[str, Offer] = {}
        self._unsaved: set[str] = set()  # sites whose answer is not yet safe on disk, and so has no receipt
        self._saved = now
        ledger.create()
        state = ledger.read()
        self.model = GlobalModel(task, validation, key, ledger, endpoint.outbox, state.model if state else None)
        self.round = state.round if state else self._new_round(0, now)
        if not state:
            self._end("shipped", now)

    def announce(self) -> None:
        model, is_open = self.model.published, self.round.outcome == "open"
        call = Call(self.task, self.round.number, is_open, model.number, model.weights, model.step, self._rules.mu)
        self._endpoint.broadcast(self.task, Kind.ROUND, sign_call(call, self._key))
        if model.release:
            self._endpoint.broadcast(self.task, Kind.RELEASE, model.release)

    def tick(self, online: set[str], now: int) -> bool:
        """Opens or closes a round when it is due, and says whether it did."""
        if self.round.outcome != "open":
            request = self._ledger.request()
            if not request and not self._rules.is_due(self.round, now):
                return False
            self._begin(request.restore if request else None, online, now)
            return True
        self.round.awaited |= online
        if self.round.is_over(now):
            self._end(self._conclude(), now)
            return True
        if self._unsaved and abs(now - self._saved) >= SAVE_INTERVAL:
            self._save(now)
        return False

    def consider(self, site: str, offer: Offer) -> None:
        objection = self.round.objection(site, offer, size_limit(self.model.weights))
        if objection:
            self._reject(site, offer.round, objection)
        elif site in self.round.answers:
            if site not in self._unsaved:
                self._endpoint.send(site, Kind.RECEIPT, Receipt(self.task, offer.round))
        elif offer.update:
            self._arriving[site] = offer
            self._endpoint.fetch(site, self.task, offer.update)
        else:
            self._record(site, offer, "")

    def receive(self, site: str, path: Path) -> None:
        try:
            unpack(path.read_bytes(), self._ledger.updates / site, self.model.weights)
            rejection = ""
        except BadDeltaError as error:
            rejection = str(error)
        self._record(site, self._arriving[site], rejection)

    def _begin(self, restore: int | None, online: set[str], now: int) -> None:
        self._ledger.archive(self.round)
        self.round = self._new_round(self.round.number + 1, now)
        if restore is None:
            self.round.awaited |= online
            self.announce()  # before saving: after a kill, the same round would open again on the same weights
            self._save(now)
            log.info("Opened %s round %d, with %d sites online.", self.task, self.round.number, len(online))
        else:
            self._end(self._restore(restore), now)
        self._ledger.drop_request()

    def _restore(self, number: int) -> Outcome:
        try:
            self.model.restore(number)
        except (FileNotFoundError, UserError) as error:  # or the same request would stop every restart too
            log.warning("Cannot restore %s model %d: %s", self.task, number, error)
            return "nothing new"
        return "restored"

    def _record(self, site: str, offer: Offer, rejection: str) -> None:
        self.round.record(site, offer, rejection)
        self._unsaved.add(site)
        self._arriving.pop(site, None)
        self._endpoint.forget(site, self.task)
        if rejection:
            self._reject(site, offer.round, rejection)

    def _reject(self, site: str, number: int, reason: str) -> None:
        log.warning("Rejected the update of %s to %s round %d: %s.", site, self.task, number, reason)
        self._endpoint.send(site, Kind.RECEIPT, Receipt(self.task, number, reason))

    def _conclude(self) -> Outcome:
        if not self.round.has_quorum():
            return "no quorum"
        answers = self.round.answers
        updates = {
            site: Update(StoredDelta(self._ledger.updates / site), answers[site].examples)
            for site in self.round.contributors()
        }
        if not any(norm(update.delta) for update in updates.values()):
            return "nothing new"
        merged = merge(self._rules.rule, self.model.weights, updates, self.model.screen)
        for site, share in merged.shares.items():
            answers[site].share = share
        for site, rejection in merged.rejections.items():
            answers[site].rejection = rejection
            self._reject(site, self.round.number, rejection)
        if not any(norm(updates[site].delta) for site in self.round.contributors()):
            return "failed validation"
        description = f"Round {self.round.number}, from {len(self.round.contributors())} of {len(answers)} sites."
        return "published" if self.model.advance(merged.changes, description) else "failed validation"

    def _end(self, outcome: Outcome, now: int) -> None:
        self.round.close(outcome, self.model.published.number, self.model.accuracy, now)
        self._save(now)
        self.announce()
        for site in (self.round.awaited | self._arriving.keys()) - self.round.answers.keys():
            self._endpoint.forget(site, self.task)
        self._arriving.clear()
        for update in self._ledger.updates.iterdir():
            update.unlink()  # they may reveal something of a site's examples, and have served their purpose
        log.info(
            "Closed %s round %d: %s. Global model %d scores %.4f.",
            *(self.task, self.round.number, outcome, self.round.version, self.model.accuracy),
        )

    def _new_round(self, number: int, now: int) -> Round:
        parent, rules = self.model.published.weights.digest, self._rules
        return Round(number=number, parent=parent, opened=now, deadline=now + rules.deadline, quorum=rules.quorum)

    def _save(self, now: int) -> None:
        if self.round.outcome == "open":
            self._ledger.flush_updates(self._unsaved.intersection(self.round.contributors()))
        self._ledger.write(State(self.model.published, self.round))
        for site in self._unsaved:
            if not self.round.answers[site].rejection:
                self._endpoint.send(site, Kind.RECEIPT, Receipt(self.task, self.round.number))
        self._unsaved, self._saved = set(), now
