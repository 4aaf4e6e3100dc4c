"""A question as plain data, which the console and `dnpwatch label` each draw in their own way."""

from collections import defaultdict
from typing import Final

from msgspec import Struct

from agent.flows.schema import CLASSES
from agent.learning.choices import PLAIN_NAMES, Choice, choices
from agent.learning.differences import differences
from agent.learning.history import history
from agent.learning.timeline import Step, timeline
from agent.store import Connection, inventory, packets, questions
from agent.store.labels import NOT_POLICY, POLICY
from agent.store.questions import FlowSubject, Question, SentenceSubject, State, Task

MAX_GUESSES: Final = 3
MIN_GUESS: Final = 0.01

_WHY: Final = {
    "uncertain": "The model cannot tell whether this is an attack.",
    "unfamiliar": "This is unlike anything that the model was trained on, so its guess may be wrong.",
    "recurring": "The model calls this an attack, and it recurs. Only you know whether the plant does it on purpose.",
}


class Guess(Struct, frozen=True):
    text: str
    probability: float


class Prompt(Struct, frozen=True, kw_only=True):
    id: int
    task: Task
    state: State
    title: str
    why: str
    guesses: list[Guess]
    choices: list[Choice]
    quote: str = ""  # the sentence; the remaining fields are a window's
    master: str = ""  # name and address
    outstation: str = ""
    start: int | None = None
    end: int | None = None
    copies: int = 1
    timeline: list[Step] = []
    left_out: int = 0  # messages that the timeline has no room for
    differences: list[str] = []
    has_packets: bool = False


def prompt(db: Connection, question_id: int) -> Prompt | None:
    question = questions.get(db, question_id)
    if question is None or question.asked is None:
        return None
    if isinstance(question.subject, FlowSubject):
        return _about_flow(db, question, question.subject)
    return _about_sentence(question, question.subject)


def _about_flow(db: Connection, question: Question, subject: FlowSubject) -> Prompt:
    window, names = subject.window, inventory.names(db)
    master, outstation = names.describe(window.master), names.describe(window.outstation, window.address)
    pcap = packets.of_question(db, question.id)
    steps, left_out = timeline(pcap, window.start, window.end) if pcap else ([], 0)
    return Prompt(
        id=question.id,
        task=question.task,
        state=question.state,
        title=f"Is this traffic between {master} and {outstation} normal?",
        why=_WHY[subject.reason] + (f" It has been seen {question.copies:,} times." if question.copies > 1 else ""),
        guesses=_guesses(dict(zip(CLASSES, subject.probabilities, strict=True))),
        choices=choices(subject),
        master=master,
        outstation=outstation,
        start=window.start,
        end=window.end,
        copies=question.copies,
        timeline=steps,
        left_out=left_out,
        differences=differences(window, history(db, window)),
        has_packets=pcap is not None,
    )


def _about_sentence(question: Question, subject: SentenceSubject) -> Prompt:
    return Prompt(
        id=question.id,
        task=question.task,
        state=question.state,
        title="Does this sentence say who may or may not do something?",
        why=f"It is from {subject.document}, and the model cannot tell whether it is an access rule.",
        guesses=_guesses({POLICY: subject.probability, NOT_POLICY: 1 - subject.probability}),
        choices=choices(subject),
        quote=subject.text,
    )


def _guesses(probabilities: dict[str, float]) -> list[Guess]:
    pooled: defaultdict[str, float] = defaultdict(float)  # the two sweep classes share a name
    for label, probability in probabilities.items():
        pooled[PLAIN_NAMES[label]] += probability
    likeliest = sorted(pooled.items(), key=lambda guess: guess[1], reverse=True)[:MAX_GUESSES]
    return [Guess(text, round(probability, 3)) for text, probability in likeliest if probability >= MIN_GUESS]
