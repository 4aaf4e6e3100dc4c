"""The daily budget. Doubts wait in a short pool, and the most useful opens whenever the budget has room."""

from collections.abc import Iterable
from typing import Final

from agent.learning.examples import sentence_examples
from agent.store import Connection, questions
from agent.store.questions import Question, SentenceSubject, Task
from agent.times import DAY

MAX_WAITING: Final = 50  # for each task: five days' budget, and each keeps its packets
PATIENCE: Final = 7 * DAY  # nobody remembers what the plant did longer ago


def any_due(db: Connection, per_day: int, now: int) -> bool:
    return bool(questions.unanswered_since(db, now - PATIENCE) or _due(db, per_day, now))


def open_due(db: Connection, per_day: int, now: int) -> list[Question]:
    """Opens what the budget allows, for the caller to announce. Questions left open count against it."""
    for stale in questions.unanswered_since(db, now - PATIENCE):
        questions.withdraw(db, stale)
    return [questions.ask(db, question_id, now) for question_id in _due(db, per_day, now)]


def offer_sentences(db: Connection, sentences: Iterable[SentenceSubject], now: int) -> None:
    """Adds doubtful sentences to the pool, unless they were asked about before."""
    standing = (questions.get(db, question_id) for question_id in questions.standing(db, "policy"))
    known = {each.subject.text for each in standing if each and isinstance(each.subject, SentenceSubject)}
    known.update(example.text for example in sentence_examples(db))
    fresh = {sentence.text: sentence for sentence in sentences if sentence.text not in known}
    for sentence in sorted(fresh.values(), key=_doubt, reverse=True)[:MAX_WAITING]:
        questions.add(db, sentence, _doubt(sentence), now)
    trim(db, "policy")


def trim(db: Connection, task: Task) -> list[int]:
    """Drops the least useful from a pool that has grown too long, and returns their ids."""
    surplus = list(questions.waiting(db, task))[MAX_WAITING:]
    for question_id in surplus:
        questions.withdraw(db, question_id)
    return surplus


def _due(db: Connection, per_day: int, now: int) -> list[int]:
    charged = questions.charged(db, now - DAY, now)
    room = max(per_day - len(charged), 0)
    # A long document must leave room for what happens on the wire.
    sentence_room = max((per_day + 1) // 2 - charged.count("policy"), 0)
    flows = [question_id for question_id, doubt in questions.waiting(db, "flow").items() if doubt]
    return (flows + list(questions.waiting(db, "policy"))[:sentence_room])[:room]


def _doubt(sentence: SentenceSubject) -> float:
    return min(sentence.probability, 1 - sentence.probability)
