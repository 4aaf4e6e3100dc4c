import pytest

from agent.errors import UserError
from agent.learning import answers, budget
from agent.learning.examples import sentence_examples
from agent.store import labels, questions
from agent.store.questions import FlowSubject, SentenceSubject
from agent.times import DAY, HOUR
from tests.agent.store.records import NOON, window


def doubt_windows(db, *doubts):
    return [questions.add(db, FlowSubject(window(), [], "uncertain"), doubt, NOON) for doubt in doubts]


def sentences(count):
    return [SentenceSubject(f"Sentence {number}.", "policy.pdf", 0.5 - number / 1000) for number in range(count)]


def opened(db, per_day, now):
    return [question.id for question in budget.open_due(db, per_day, now)]


def test_the_most_doubtful_open_first_and_the_rest_wait_a_day(db):
    low, high, middle = doubt_windows(db, 0.1, 0.9, 0.5)
    assert opened(db, 2, NOON) == [high, middle]
    answers.answer(db, high, "NORMAL", "ann")
    assert not budget.any_due(db, 2, NOON + 23 * HOUR)
    assert opened(db, 2, NOON + DAY) == [low]


def test_unanswered_questions_do_not_pile_up_and_lapse_after_a_week(db):
    doubt_windows(db, 0.5, 0.5)
    assert len(opened(db, 1, NOON)) == 1
    assert opened(db, 1, NOON + 2 * DAY) == opened(db, 1, NOON + 8 * DAY) == questions.open_ids(db) == []


def test_a_long_document_takes_half_the_budget_and_a_bounded_pool(db):
    budget.offer_sentences(db, sentences(200), NOON)
    assert [question.subject for question in budget.open_due(db, 10, NOON)] == sentences(5)
    assert len(questions.waiting(db, "policy")) == budget.MAX_WAITING - 5
    doubt_windows(db, *[0.2] * 9)
    assert len(opened(db, 10, NOON)) == 5


def test_a_sentence_is_asked_once_and_its_answer_becomes_an_example(db):
    budget.offer_sentences(db, sentences(1) * 2, NOON)
    (question_id,) = opened(db, 10, NOON)
    answers.answer(db, question_id, labels.POLICY, "ann")
    budget.offer_sentences(db, sentences(1), NOON)
    assert not budget.any_due(db, 10, NOON)
    assert [(example.text, example.label) for example in sentence_examples(db)] == [("Sentence 0.", "POLICY")]


def test_an_answer_must_fit_a_question_that_is_open(db):
    asked, waiting = doubt_windows(db, 0.9, 0.5)
    opened(db, 1, NOON)
    with pytest.raises(UserError, match="does not answer"):
        answers.answer(db, asked, "COLD_RESTART", "ann")
    with pytest.raises(UserError, match="no question"):
        answers.answer(db, waiting, "NORMAL", "ann")
    answers.answer(db, asked, "NORMAL", "ann")
    with pytest.raises(UserError, match="answered already"):
        answers.answer(db, asked, "NORMAL", "bob")
    with pytest.raises(UserError, match="no answer to undo"):
        answers.undo(db, "bob")
