"""Which windows become questions.

Least confidence alone would ask about one habit a hundred times, and never about an attack that the model is sure is
normal. So a window is also in doubt where it is unlike anything in training, or where an attack verdict recurs; and
it joins a standing question wherever the same answer would settle both.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import NDArray

from agent.detect.model import Floats
from agent.events import Verdict, Window
from agent.flows.schema import NORMAL
from agent.learning import budget
from agent.learning.habits import Habit
from agent.learning.head import LIKENESS
from agent.learning.history import usual_evidence
from agent.learning.queries import doubt
from agent.learning.space import Placed, Space
from agent.store import Connection, questions
from agent.store.questions import FlowSubject, Reason
from agent.times import MINUTE

MIN_DOUBT: Final = 0.1
RECURRING_DOUBT: Final = 0.3
RECURS_AFTER: Final = 30 * MINUTE  # sooner, and it may be one attack that is still going on
MAX_NEW: Final = 20  # questions from one batch, which bounds the work that a flood of odd windows can cause


@dataclass(frozen=True)
class Scored:
    windows: Sequence[Window]
    verdicts: list[Verdict]
    probabilities: Floats  # after the site's labels
    settled: NDArray[np.bool_]  # by one of them
    placed: Placed


@dataclass(frozen=True)
class _Standing:
    id: int
    start: int
    direction: Floats
    habit: Habit | None  # where its window holds an attack's evidence


class Pool:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._standing: dict[int, _Standing] = {}

    def collect(self, db: Connection, scored: Scored, now: int) -> list[tuple[int, Window]]:
        uncertain = doubt(scored.probabilities)
        strangeness = self._space.strangeness(scored.placed)
        unfamiliar = np.where((strangeness > 1) & ~scored.settled, 1 - 0.8 / strangeness.clip(1), 0)
        doubts = np.maximum(np.where(uncertain >= MIN_DOUBT, uncertain, 0), unfamiliar)
        attacks = np.array([verdict.label != NORMAL for verdict in scored.verdicts], bool)
        rows = np.flatnonzero((doubts > 0) | attacks & (scored.placed.evidence != 0))
        if not len(rows):
            return []
        self._refresh(db)
        copies: defaultdict[int, list[float]] = defaultdict(list)
        fresh: dict[int, Window] = {}
        for row in rows[np.argsort(-doubts[rows], kind="stable")]:
            window, amount = scored.windows[row], float(doubts[row])
            if like := self._like(window, scored.placed, row):
                recurs = like.habit and abs(window.start - like.start) >= RECURS_AFTER
                copies[like.id].append(max(amount, RECURRING_DOUBT) if recurs else amount)
            elif len(fresh) < MAX_NEW:
                reason: Reason = "unfamiliar" if unfamiliar[row] else "uncertain" if amount else "recurring"
                subject = FlowSubject(window, scored.probabilities[row].tolist(), reason, usual_evidence(db, window))
                question_id = questions.add(db, subject, amount, now)
                fresh[question_id] = window
                self._remember(question_id, subject)
        for question_id, amounts in copies.items():
            questions.count_copies(db, question_id, len(amounts), max(amounts))
        surplus = budget.trim(db, "flow") if fresh else []
        return [(question_id, window) for question_id, window in fresh.items() if question_id not in surplus]

    def _like(self, window: Window, placed: Placed, row: int) -> _Standing | None:
        if evidence := int(placed.evidence[row]):
            return next((s for s in self._standing.values() if s.habit and s.habit.covers(window, evidence)), None)
        plain = (each for each in self._standing.values() if not each.habit)
        return next((each for each in plain if each.direction @ placed.directions[row] >= LIKENESS), None)

    def _refresh(self, db: Connection) -> None:
        ids = set(questions.standing_ids(db, "flow"))
        self._standing = {question_id: each for question_id, each in self._standing.items() if question_id in ids}
        for question_id in ids - self._standing.keys():
            question = questions.get(db, question_id)
            if question and isinstance(question.subject, FlowSubject):
                self._remember(question_id, question.subject)

    def _remember(self, question_id: int, subject: FlowSubject) -> None:
        placed = self._space.place([subject.window])
        habit = Habit.of(subject.window, subject.usual, self._space.reference) if placed.evidence[0] else None
        self._standing[question_id] = _Standing(question_id, subject.window.start, placed.directions[0], habit)
