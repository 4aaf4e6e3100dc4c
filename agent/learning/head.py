"""The site's head over the model's embedding: one unit for each labelled window.

A unit fires on windows that depart from normal in nearly the same way and hold the same attack evidence. Its reach
stops short of the nearest reference window of another class, so a label changes only its own kind of traffic.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Final

import numpy as np
from numpy.typing import NDArray

from agent.detect.model import BATCH, Floats
from agent.detect.signatures import KIND_OF_CLASS
from agent.events import Window
from agent.flows.schema import CLASSES, NORMAL
from agent.learning.habits import Habit
from agent.learning.space import Placed, Space, likeness
from agent.store.labels import Label

LIKENESS: Final = 0.7  # from which two windows are the same kind of traffic
MARGIN: Final = 0.25  # of the gap between a labelled window and the nearest contrary one is left to the model
SAME: Final = 0.99  # a labelled window this like a contrary reference window cannot be told from it
CONFIDENCE: Final = 0.95  # people err too
MAX_RECALL_LOSS: Final = 0.01  # of any class of the reference windows, by all labels together
MAX_HOURS: Final = 6  # of the day in which one sender may be excused one attack by the clock alone
MAX_LABELS: Final = 1_000  # the newest; a refit then takes under a second

_NORMAL: Final = CLASSES.index(NORMAL)
# The two sweep classes are one kind.
_KINDS: Final = np.unique([KIND_OF_CLASS.get(name, name) for name in CLASSES], return_inverse=True)[1]
_CONTRADICTED: Final = "A later answer says otherwise."
_TOO_OFTEN: Final = f"Later answers excuse this sender in {MAX_HOURS} other hours of the day, and that is the limit."
_AGAINST_REFERENCE: Final = "It cannot be told from known traffic of another kind, so it is not learned."


class Head:
    """Fitted to labels given newest first. `held` says, by label id, why one is learned only in part or not at all."""

    def __init__(self, space: Space, labels: Sequence[Label]) -> None:
        self.held: dict[int, str] = {}
        self._space = space
        self._habits: list[Habit] = []
        self._lost = np.zeros(len(space.labels), bool)
        examples = [(label, each) for label in labels for each in label.examples if isinstance(each, Window)]
        placed = space.place([window for _, window in examples])
        self._points, self._evidence = placed.points, placed.evidence
        self._classes = np.array([CLASSES.index(label.label) for label, _ in examples], np.intp)
        self._thresholds = np.full(len(examples), np.inf, np.float32)  # a unit that is not learned never fires
        contrary = self._nearest_contrary()
        attacks: list[tuple[Window, int]] = []
        for unit, (label, window) in enumerate(examples):
            evidence = int(placed.evidence[unit])
            if evidence and label.label == NORMAL:
                why = self._learn_habit(Habit.of(window, label.usual, space.reference), attacks)
            else:
                why = self._learn_unit(unit, float(contrary[unit]))
                attacks += [(window, evidence)] if evidence else []
            if why:
                self.held[label.id] = why

    def apply(self, windows: Sequence[Window], placed: Placed) -> tuple[Floats, NDArray[np.bool_]]:
        """The probabilities after the labels have had their say, and the rows on which they had one."""
        taught = self._strongest_units(placed)
        for row in np.flatnonzero(placed.evidence).tolist():
            if any(habit.covers(windows[row], int(placed.evidence[row])) for habit in self._habits):
                taught[row] = _NORMAL
        settled = taught >= 0
        probabilities = placed.probabilities.copy()
        probabilities[settled] *= 1 - CONFIDENCE
        probabilities[settled, taught[settled]] += CONFIDENCE
        return probabilities, settled

    def _strongest_units(self, placed: Placed) -> NDArray[np.intp]:
        if not len(self._classes):
            return np.full(len(placed.evidence), -1, np.intp)
        firing = likeness(placed.points, self._points)
        firing[(firing < self._thresholds) | (placed.evidence[:, None] != self._evidence)] = -1
        return np.where(firing.max(axis=1) > 0, self._classes[firing.argmax(axis=1)], -1)

    def _nearest_contrary(self) -> Floats:
        """For each unit, its likeness to the nearest reference window on which it must not fire."""
        reference, labels = self._space.reference, self._space.labels
        nearest = np.empty(len(self._classes), np.float32)
        for start in range(0, len(nearest), BATCH):
            units = slice(start, start + BATCH)
            contrary = (self._evidence[units, None] == reference.evidence) & _differs(
                self._classes[units, None], labels
            )
            nearest[units] = likeness(self._points[units], reference.points).max(axis=1, where=contrary, initial=-1)
        return nearest

    def _learn_unit(self, unit: int, nearest: float) -> str:
        point, evidence, taught = self._points[unit], self._evidence[unit], self._classes[unit]
        later = np.isfinite(self._thresholds) & (self._evidence == evidence) & _differs(self._classes, taught)
        if (likeness(self._points[later], point) > SAME).any():
            return _CONTRADICTED
        if nearest > SAME:
            return _AGAINST_REFERENCE
        self._thresholds[unit] = max(LIKENESS, nearest + MARGIN * (1 - nearest))
        return ""

    def _learn_habit(self, habit: Habit, later_attacks: Sequence[tuple[Window, int]]) -> str:
        if any(habit.covers(*attack) for attack in later_attacks):
            return _CONTRADICTED
        reference, labels = self._space.reference, self._space.labels
        lost = self._lost | habit.covers_anywhere(reference.features, reference.evidence) & (labels != _NORMAL)
        if (np.bincount(labels, lost) > MAX_RECALL_LOSS * np.bincount(labels)).any():
            habit = replace(habit, company=())
        else:
            self._lost = lost
        alike = (other for other in self._habits if other.sender == habit.sender and other.evidence & habit.evidence)
        if not habit.company and len({other.hour for other in (habit, *alike) if not other.company}) > MAX_HOURS:
            return _TOO_OFTEN
        self._habits.append(habit)
        return "" if habit.company else habit.limits()


def _differs(classes: NDArray[np.integer], other: NDArray[np.integer]) -> NDArray[np.bool_]:
    return np.asarray(_KINDS[classes] != _KINDS[other])
