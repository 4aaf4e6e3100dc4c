"""Adding a document to a gateway, and correcting what the model made of it."""

import hashlib
from typing import Final

from msgspec import structs

from agent import times
from agent.errors import UserError
from agent.learning.budget import offer_sentences
from agent.models.installed import InstalledModels
from agent.policy.document import Document
from agent.policy.recognition import recognise
from agent.policy.statements import source_of
from agent.store import Connection, Store, documents, labels, questions, rules
from agent.store.documents import Passage, Version
from agent.store.questions import SentenceSubject
from agent.text import printable

MIN_DOUBT: Final = 0.2  # a sentence between this and one less this is worth a question
MAX_SHADOWED: Final = 500  # sentences of one upload that a model in shadow judges too


def upload(store: Store, models: InstalledModels, filename: str, content: bytes, who: str, name: str = "") -> Version:
    """Stores the file as the next version of the document called `name`, or else `filename`."""
    name = printable(name or filename)
    if not 0 < len(name) <= documents.MAX_NAME:
        raise UserError(f"A document needs a file name of 1 to {documents.MAX_NAME} characters.")
    is_shipped = models.active_entry("policy").origin == "shipped"
    document = recognise(printable(filename), content, None if is_shipped else models.active("policy").to_bytes())
    with store.write() as db:
        version = _store(db, name, hashlib.sha256(content).hexdigest(), document, who)
    models.observe("policy", [sentence.text for sentence in document.sentences[:MAX_SHADOWED]])
    return version


def correct(db: Connection, version: Version, passage: Passage, is_policy: bool, who: str) -> None:
    """Holds for that wording in every document, and reaches the site trainer as a label."""
    for earlier in labels.in_force(db, "policy"):
        if earlier.examples == [passage.text]:
            labels.undo(db, earlier.id, who)
    _withdraw_questions(db, {passage.text})
    label = labels.POLICY if is_policy else labels.NOT_POLICY
    about = f"a sentence of {version.name}"
    labels.add(
        db, labels.Label(task="policy", label=label, who=who, time=times.now(), about=about, examples=[passage.text])
    )


def remove(db: Connection, version: Version, who: str) -> None:
    """Removes every version. The document's rules stay until an admin withdraws them."""
    _withdraw_questions(db, _texts(db, documents.versions(db, version.name)[0]))
    documents.remove(db, version.name, who)


def _store(db: Connection, name: str, digest: str, document: Document, who: str) -> Version:
    fresh = [Passage(0, 0, *structs.astuple(sentence)) for sentence in document.sentences]
    for latest in documents.versions(db, name)[:1]:
        known = [structs.replace(passage, id=0, document_id=0) for passage in documents.passages(db, latest.id)]
        if (latest.digest, known) == (digest, fresh):
            return latest
        _withdraw_questions(db, {passage.text for passage in known} - {passage.text for passage in fresh})
    version = documents.add(db, name, digest, " ".join(document.warnings), fresh, who)
    sources = {passage.text: source_of(version, passage) for passage in reversed(fresh)}
    for entry in rules.entries(db, "proposed", "approved"):
        old = entry.rule.source
        if old and old.document == version.name and sources.get(old.text, old) != old:
            rules.move_source(db, entry, sources[old.text])
    doubtful = [passage for passage in fresh if MIN_DOUBT <= passage.probability <= 1 - MIN_DOUBT]
    offer_sentences(db, [SentenceSubject(each.text, version.name, each.probability) for each in doubtful], times.now())
    return version


def _texts(db: Connection, version: Version) -> set[str]:
    return {passage.text for passage in documents.passages(db, version.id)}


def _withdraw_questions(db: Connection, texts: set[str]) -> None:
    for question in questions.unanswered(db, "policy"):
        if isinstance(question.subject, SentenceSubject) and question.subject.text in texts:
            questions.withdraw(db, question.id)
