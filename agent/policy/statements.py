"""A document's sentences as they stand now: with people's corrections, their rules and their drafts.

A rule belongs to a statement by the document's name and the sentence's wording, so it outlives the version that it
was written for. Drafts are not stored: they improve as the inventory is filled in.
"""

from collections import defaultdict
from functools import lru_cache
from typing import Final, Literal

from msgspec import Struct

from agent.learning.examples import sentence_examples
from agent.rules.drafting.drafts import draft
from agent.rules.rule import Rule, Source
from agent.store import Connection, documents, labels, rules
from agent.store.documents import Passage, Version
from agent.store.rules import Entry

MAX_DRAFTS_KEPT: Final = 10_000  # a draft takes a millisecond, and a page may need thousands

Status = Literal["enforced", "awaiting review", "not observable"]

_draft = lru_cache(maxsize=MAX_DRAFTS_KEPT)(draft)


class Statement(Struct, kw_only=True):
    """Any sentence; `status` is None unless it is an access-control statement."""

    id: int
    document: str
    text: str
    page: int | None
    heading: str
    paragraph: int
    probability: float  # the model's
    is_policy: bool
    corrected: bool  # by a person, whose answer `is_policy` is
    status: Status | None = None
    rules: list[Entry] = []  # proposed or approved
    draft: Rule | None = None

    @property
    def confidence(self) -> float:
        return float(self.is_policy) if self.corrected else self.probability


def source_of(version: Version, passage: Passage) -> Source:
    return Source(text=passage.text, document=version.name, page=passage.page, heading=passage.heading)


class Statements:
    """One transaction's view."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        self.directory = rules.directory(db)
        self.entries = rules.entries(db, "proposed", "approved")
        self.unobservable = documents.unobservable(db)
        self._answers = {example.text: example.label == labels.POLICY for example in sentence_examples(db)}
        self._rules: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        for entry in self.entries:
            if source := entry.rule.source:
                self._rules[source.document, source.text].append(entry)

    def of(self, version: Version) -> list[Statement]:
        return [self.one(version, passage) for passage in documents.passages(self._db, version.id)]

    def one(self, version: Version, passage: Passage) -> Statement:
        entries = self._rules.get((version.name, passage.text), [])
        statement = Statement(
            id=passage.id,
            document=version.name,
            text=passage.text,
            page=passage.page,
            heading=passage.heading,
            paragraph=passage.paragraph,
            probability=passage.probability,
            is_policy=bool(entries) or self._answers.get(passage.text, bool(passage.is_policy)),
            corrected=passage.text in self._answers,
            rules=entries,
        )
        if statement.is_policy:
            statement.draft = _draft(passage.text, self.directory)
            is_observable = entries or (statement.draft and passage.text not in self.unobservable)
            statement.status = self.status_of(entries) if is_observable else "not observable"
        return statement

    def status_of(self, entries: list[Entry]) -> Status:
        approved = [entry for entry in entries if entry.state == "approved"]
        return "enforced" if approved and not any(map(self.lost_names, approved)) else "awaiting review"

    def lost_names(self, entry: Entry) -> list[str]:
        """Those of its names that have left the inventory, and so match nothing."""
        return [term for term in entry.rule.terms if not self.directory.targets(term)]

    def outdated(self) -> set[int]:
        """Ids of the rules whose statement the newest version of its document no longer has."""
        cited = {name for name, _ in self._rules}
        gone = set()
        for version in documents.current(self._db):
            if version.name in cited:
                texts = {passage.text for passage in documents.passages(self._db, version.id)}
                gone |= {key for key in self._rules if key[0] == version.name and key[1] not in texts}
        return {entry.id for key in gone for entry in self._rules[key]}
