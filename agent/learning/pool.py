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
from agent.learning.space import Placed, Space, likeness
from agent.store import Connection, questions
from agent.store.questions import FlowSubject, Reason
from agent.times import DAY, MINUTE

MIN_DOUBT: Final = 0.1
RECURRING_DOUBT: Final = 0.3
GOING_ON: Final = 30 * MINUTE  # a shorter pause does not end an attack
MAX_KIN: Final = 3  # questions a day about one attack by one sender, unless they are answered normal
MAX_NEW: Final = 20  # questions from one batch, which bounds the work that a flood of odd windows can cause


@dataclass(frozen=True)
class Scored:
    windows: Sequence[Window]
    verdicts: list[Verdict]
    probabilities: Floats  # after the site's labels
    settled: NDArray[np.bool_]  # by one of them
    placed: Placed


@dataclass
class _Standing:
    id: int
    start: int
    latest: int  # the start of its latest copy
    point: Floats
    habit: Habit | None  # where its window holds an attack's evidence


class Pool:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._standing: dict[int, _Standing] = {}
        self._answers: dict[int, str | None] = {}

    def collect(self, db: Connection, scored: Scored, now: int) -> list[tuple[int, Window]]:
        doubts, unfamiliar = self._doubts(scored)
        attacks = np.array([verdict.label != NORMAL for verdict in scored.verdicts], bool)
        rows = np.flatnonzero((doubts > 0) | attacks & (scored.placed.evidence != 0))
        if not len(rows):
            return []
        self._refresh(db)
        copies: defaultdict[int, list[float]] = defaultdict(list)
        fresh: dict[int, Window] = {}
        for row in rows[np.argsort(-doubts[rows], kind="stable")].tolist():
            window, amount = scored.windows[row], float(doubts[row])
            kin = self._kin(window, scored.placed, row)
            reason: Reason = "unfamiliar" if unfamiliar[row] else "uncertain" if amount else "recurring"
            if any(each.habit for each in kin):
                amount = max(amount, RECURRING_DOUBT)
            if like := self._standing_for(window, kin):
                like.latest = window.start
                copies[like.id].append(amount)
            elif len(fresh) < MAX_NEW:
                subject = FlowSubject(window, scored.probabilities[row].tolist(), reason, usual_evidence(db, window))
                question_id = questions.add(db, subject, amount, now)
                fresh[question_id] = window
                self._remember(question_id, subject)
        for question_id, amounts in copies.items():
            questions.count_copies(db, question_id, len(amounts), max(amounts))
        surplus = budget.trim(db, "flow") if fresh else []
        return [(question_id, window) for question_id, window in fresh.items() if question_id not in surplus]

    def _doubts(self, scored: Scored) -> tuple[Floats, NDArray[np.bool_]]:
        """Each window's doubt from 0 to 1, and whether it is unfamiliar."""
        uncertain, strangeness = doubt(scored.probabilities), self._space.strangeness(scored.placed)
        unfamiliar = (strangeness > 1) & ~scored.settled
        strange = 1 - (1 - MIN_DOUBT) / strangeness.clip(1)
        return np.maximum(uncertain * (uncertain >= MIN_DOUBT), strange * unfamiliar), unfamiliar

    def _kin(self, window: Window, placed: Placed, row: int) -> list[_Standing]:
        """The questions about the same attack by the same sender, or else about traffic that looks the same."""
        standing = self._standing.values()
        if evidence := int(placed.evidence[row]):
            return [s for s in standing if s.habit and (s.habit.sender, s.habit.evidence) == (window.master, evidence)]
        return [s for s in standing if not s.habit and likeness(s.point, placed.points[row]) >= LIKENESS]

    def _standing_for(self, window: Window, kin: list[_Standing]) -> _Standing | None:
        """A habit at another time of day needs its own answer, but an attack that goes on needs only one."""
        for each in kin:
            if each.habit is None or each.habit.covers(window, each.habit.evidence):
                return each
        today = [e for e in kin if self._answers.get(e.id) != NORMAL and abs(window.start - e.start) < DAY]
        going_on = [each for each in today if abs(window.start - each.latest) < GOING_ON]
        return next(iter(going_on or today[MAX_KIN - 1 :]), None)

    def _refresh(self, db: Connection) -> None:
        self._answers = questions.standing(db, "flow")
        self._standing = {key: each for key, each in self._standing.items() if key in self._answers}
        for question_id in self._answers.keys() - self._standing.keys():
            question = questions.get(db, question_id)
            if question and isinstance(question.subject, FlowSubject):
                self._remember(question_id, question.subject)

    def _remember(self, question_id: int, subject: FlowSubject) -> None:
        placed = self._space.place([subject.window])
        habit = Habit.of(subject.window, subject.usual, self._space.reference) if placed.evidence[0] else None
        start = subject.window.start
        self._standing[question_id] = _Standing(question_id, start, start, placed.points[0], habit)
