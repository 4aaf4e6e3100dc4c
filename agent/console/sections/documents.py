"""Policy documents: upload, their statements, corrections, versions and exports."""

import threading
from pathlib import PurePath
from typing import Annotated, Final, Literal

import msgspec
from fastapi import APIRouter, HTTPException, Response
from msgspec import Meta, Struct

from agent.console.navigation import Entry
from agent.console.paging import MAX_PAGE_SIZE, Page, Paging
from agent.console.rendering import csv_download, download, reply
from agent.console.visits import Configuring, Id, Operating, Reading, Visit, found, needs
from agent.policy import library
from agent.policy.changes import Change, compare
from agent.policy.document import MAX_FILE_BYTES
from agent.policy.statements import Statement, Statements
from agent.store import Connection, documents
from agent.store.documents import Version
from agent.store.tokens import Permission
from agent.tables import csv_lines

ENTRIES: Final = [Entry(order=70, group="Policy", title="Documents", path="/documents", icon="document", key="d")]
router = APIRouter()

SENTENCES_A_PAGE: Final = 400  # about twenty pages of print
MAX_UPLOADS: Final = 2  # one is read while one waits; more would hold the console's threads and memory

_COLUMNS: Final = ("document", "page", "heading", "text", "is_policy", "probability", "corrected", "status")
_uploads = threading.BoundedSemaphore(MAX_UPLOADS)


class Upload(Struct, forbid_unknown_fields=True):
    filename: str
    name: str = ""  # of the document that this is a new version of; by default the file's


class Query(Paging):
    limit: Annotated[int, Meta(ge=1, le=MAX_PAGE_SIZE)] = SENTENCES_A_PAGE
    confidence: Annotated[float, Meta(ge=0, le=1)] | None = None  # the least; by default, the model's own verdict
    view: Literal["text", "statements", "changes"] = "text"

    def selects(self, sentence: Statement) -> bool:
        return sentence.is_policy if self.confidence is None else sentence.confidence >= self.confidence


class Correction(Struct, forbid_unknown_fields=True):
    is_policy: bool | None = None
    observable: bool | None = None


@router.get("/documents")
def documents_page(visit: Reading) -> Response:
    with visit.store.read() as db:
        view = Statements(db)
        listed = [(version, [each.status for each in view.of(version)]) for version in documents.current(db)]
    return visit.page("documents.html", documents=listed)


@router.get("/documents/{document_id}")
def document_page(visit: Reading, document_id: Id) -> Response:
    query = visit.asked(Query)
    with visit.store.read() as db:
        version, sentences = _sentences(db, document_id)
        versions = documents.versions(db, version.name)
        changes = _changes(db, version) if query.view == "changes" else []
    selected = list(filter(query.selects, sentences))
    shown: list[Statement] | list[Change] = {"text": sentences, "statements": selected}.get(query.view, changes)
    return visit.page(
        "document.html",
        version=version,
        versions=versions,
        query=query,
        counts=(len(selected), len(sentences)),
        page=Page.cut(query, list(shown)),
    )


@router.get("/api/v1/documents")
def list_documents(visit: Reading) -> Response:
    with visit.store.read() as db:
        return reply({"items": documents.current(db)})


@router.post("/api/v1/documents")
def upload_document(visit: Annotated[Visit, needs(Permission.OPERATE, max_body=MAX_FILE_BYTES)]) -> Response:
    upload = visit.asked(Upload)
    if not _uploads.acquire(blocking=False):
        raise HTTPException(429, "The gateway is reading other documents. Try again in a minute.")
    try:
        version = library.upload(visit.store, visit.gateway.models, upload.filename, visit.body, visit.who, upload.name)
    finally:
        _uploads.release()
    with visit.store.read() as db:
        return reply(_record(*_sentences(db, version.id), Query()), 201)


@router.get("/api/v1/documents/{document_id}")
def get_document(visit: Reading, document_id: Id) -> Response:
    with visit.store.read() as db:
        version, sentences = _sentences(db, document_id)
    content = msgspec.json.encode(_record(version, sentences, visit.asked(Query)))
    return download(f"{PurePath(version.name).stem}-statements.json", "application/json", content)


@router.get("/api/v1/documents/{document_id}/statements.csv")
def export_statements(visit: Reading, document_id: Id) -> Response:
    with visit.store.read() as db:
        version, sentences = _sentences(db, document_id)
    rows = ([getattr(each, column) for column in _COLUMNS] for each in filter(visit.asked(Query).selects, sentences))
    return csv_download(f"{PurePath(version.name).stem}-statements.csv", csv_lines(_COLUMNS, rows))


@router.get("/api/v1/documents/{document_id}/changes")
def list_changes(visit: Reading, document_id: Id) -> Response:
    with visit.store.read() as db:
        return reply({"items": _changes(db, found(documents.get(db, document_id), "such document"))})


@router.delete("/api/v1/documents/{document_id}")
def remove_document(visit: Configuring, document_id: Id) -> Response:
    with visit.store.write() as db:
        library.remove(db, found(documents.get(db, document_id), "such document"), visit.who)
    return reply()


@router.patch("/api/v1/sentences/{sentence_id}")
def correct_sentence(visit: Operating, sentence_id: Id) -> Response:
    correction = visit.sent(Correction)
    with visit.store.write() as db:
        version, passage = found(documents.locate(db, sentence_id), "such sentence")
        if correction.is_policy is not None:
            library.correct(db, version, passage, correction.is_policy, visit.who)
        if correction.observable is not None:
            documents.set_observable(db, passage.text, correction.observable, visit.who)
        return reply(Statements(db).one(version, passage))


def _sentences(db: Connection, document_id: int) -> tuple[Version, list[Statement]]:
    version = found(documents.get(db, document_id), "such document")
    return version, Statements(db).of(version)


def _changes(db: Connection, version: Version) -> list[Change]:
    view = Statements(db)
    earlier = [each for each in documents.versions(db, version.name) if each.id < version.id]
    return compare(view.of(earlier[0]) if earlier else [], view.of(version))


def _record(version: Version, sentences: list[Statement], query: Query) -> dict[str, object]:
    return msgspec.structs.asdict(version) | {"statements": list(filter(query.selects, sentences))}
