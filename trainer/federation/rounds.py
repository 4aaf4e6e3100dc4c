"""One round's bookkeeping: who has answered, and when it is over. Owns no socket, file or clock."""

from typing import Final, Literal

from msgspec import Struct

from agent.mqtt.messages import Offer
from agent.times import DAY, HOUR
from trainer.federation.merging import GUARDED

FEDPROX_MU: Final = 0.01

Outcome = Literal["open", "published", "no quorum", "nothing new", "failed validation", "shipped", "restored"]


class Answer(Struct):
    examples: int
    digest: str | None  # of the update; None from a site that has no labels
    rejection: str = ""
    share: float | None = None  # what the update was multiplied by, under the guarded rule


class Round(Struct, kw_only=True):
    number: int
    parent: str  # the digest of the weights that sites train from
    opened: int
    deadline: int
    quorum: int
    awaited: set[str] = set()  # every site seen since it opened; one that drops out may come back and resume
    answers: dict[str, Answer] = {}
    outcome: Outcome = "open"
    closed: int = 0
    version: int = 0  # of the global model once it closed
    accuracy: float | None = None  # of that model, balanced, on the validation set

    def objection(self, site: str, offer: Offer, size_limit: int) -> str:
        """Why this offer cannot count, or nothing. To repeat the same offer is only to retry."""
        answer = self.answers.get(site)
        if offer.round == self.number and answer:
            return answer.rejection if answer.digest == _digest(offer) else "duplicate: the site has already answered"
        if offer.round != self.number or self.outcome != "open":
            return f"stale: round {offer.round} is not open"
        if offer.parent != self.parent:
            return "stale: it was trained from other weights"
        if offer.update and offer.update.size > size_limit:
            return "it is larger than the model"
        if offer.update and not offer.examples:
            return "it claims no examples"
        return ""

    def record(self, site: str, offer: Offer, rejection: str = "") -> None:
        self.answers[site] = Answer(offer.examples, _digest(offer), rejection)

    def has_quorum(self) -> bool:
        return sum(not answer.rejection for answer in self.answers.values()) >= self.quorum

    def is_over(self, now: int) -> bool:
        return now >= self.deadline or (self.has_quorum() and self.awaited <= self.answers.keys())

    def close(self, outcome: Outcome, version: int, accuracy: float, now: int) -> None:
        self.outcome, self.version, self.accuracy, self.closed = outcome, version, accuracy, now

    def contributors(self) -> list[str]:
        """In name order, so that floating-point sums do not depend on who arrived first."""
        return sorted(site for site, answer in self.answers.items() if answer.digest and not answer.rejection)


class Rules(Struct, frozen=True, kw_only=True):
    rule: str = GUARDED
    quorum: int = 2
    deadline: int = HOUR
    every: int = 7 * DAY  # leaves gateways days to run each model in shadow; 0 for rounds on demand only
    proximal: float | None = None

    @property
    def mu(self) -> float:
        """FedProx's weight on the distance from the global model, which sites add to their loss."""
        if self.proximal is None:
            return FEDPROX_MU if self.rule == "fedprox" else 0.0
        return self.proximal

    def is_due(self, latest: Round, now: int) -> bool:
        return 0 < self.every <= now - latest.opened


def _digest(offer: Offer) -> str | None:
    return offer.update.digest if offer.update else None
