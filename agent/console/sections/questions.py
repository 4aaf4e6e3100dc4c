"""The gateway's questions, the answers to them, and those answers as examples for the site trainer."""

from typing import Annotated, Final

from fastapi import APIRouter, Response
from msgspec import Struct, structs

from agent.console.examples import Examples
from agent.console.navigation import Entry
from agent.console.paging import PAGE_SIZE
from agent.console.rendering import pcap_download, reply
from agent.console.visits import Id, Operating, Reading, Visit, found, needs
from agent.flows.schema import SCHEMA_VERSION
from agent.learning import answers, examples, prompts
from agent.learning.choices import PLAIN_NAMES
from agent.store import audit, labels, packets, questions
from agent.store.labels import Label
from agent.store.questions import Task
from agent.store.tokens import Permission

RECENT_ANSWERS: Final = 10


ENTRIES: Final = [
    Entry(
        order=30,
        group="Watch",
        title="Questions",
        path="/questions",
        icon="question",
        key="q",
        waiting=lambda db: len(questions.open_ids(db)),
    )
]
router = APIRouter()


class Answer(Struct, forbid_unknown_fields=True):
    label: str


@router.get("/questions")
def questions_page(visit: Reading) -> Response:
    """The most useful question, or the one in `id` while that is open: it must not change as it is being read."""
    with visit.store.read() as db:
        waiting = questions.open_ids(db)
        shown = next(
            (number for number in waiting if str(number) == visit.query.get("id")), waiting[0] if waiting else None
        )
        prompt = None if shown is None else prompts.prompt(db, shown)
        recent, own = labels.recent(db, RECENT_ANSWERS), labels.last_by(db, visit.who)
    return visit.page("questions.html", waiting=waiting, prompt=prompt, recent=recent, own=own, plain=PLAIN_NAMES)


@router.get("/api/v1/questions")
def list_questions(visit: Reading) -> Response:
    with visit.store.read() as db:
        return reply({"items": questions.open_ids(db)})


@router.get("/api/v1/questions/{number}")
def get_question(visit: Reading, number: Id) -> Response:
    with visit.store.read() as db:
        return reply(found(prompts.prompt(db, number), f"question {number}"))


@router.get("/api/v1/questions/{number}/pcap")
def get_packets(visit: Reading, number: Id) -> Response:
    with visit.store.read() as db:
        return pcap_download(f"question-{number}", found(packets.of_question(db, number), "capture for this question"))


@router.post("/api/v1/questions/{number}/answer")
def answer(visit: Operating, number: Id) -> Response:
    with visit.store.write() as db:
        return reply(_brief(answers.answer(db, number, visit.sent(Answer).label, visit.who)), 201)


@router.get("/api/v1/labels")
def list_labels(visit: Reading) -> Response:
    with visit.store.read() as db:
        return reply({"items": list(map(_brief, labels.recent(db, PAGE_SIZE)))})


@router.delete("/api/v1/labels/{number}")
def undo(visit: Operating, number: Id) -> Response:
    with visit.store.write() as db:
        return reply(_brief(answers.undo(db, visit.who, number)))


@router.get("/api/v1/examples/{task}")
def get_examples(visit: Annotated[Visit, needs(Permission.EXAMPLES)], task: Task) -> Response:
    with visit.store.read() as db:
        taught = examples.flow_examples(db) if task == "flow" else examples.sentence_examples(db)
    with visit.store.write() as db:
        audit.record(db, visit.who, "label.export", f"{len(taught)} {task} examples")
    return reply(Examples(task=task, schema=SCHEMA_VERSION if task == "flow" else None, examples=[*taught]))


def _brief(label: Label) -> dict[str, object]:
    return {field: value for field, value in structs.asdict(label).items() if field != "examples"}
