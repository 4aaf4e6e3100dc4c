"""Comparing a new model with the active one: on live traffic, and on what the site's operators have labelled."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any, Final

from agent import times
from agent.events import Window
from agent.store.labels import Label
from agent.store.models import Difference, Entry

Subject = Window | str
Classifier = Callable[[Sequence[Any]], list[str]]  # of one task's subjects

MAX_DIFFERENCES: Final = 50  # kept as examples; every one is counted
MAX_QUOTE: Final = 300  # characters of a sentence


def record(entry: Entry, subjects: Sequence[Subject], active: Sequence[str], shadow: Sequence[str]) -> None:
    """Add the two models' verdicts on these subjects to the entry's tally."""
    differing = [row for row in zip(subjects, active, shadow, strict=True) if not agree(row[1], row[2])]
    entry.compared += len(subjects)
    entry.differing += len(differing)
    for _, before, after in differing:
        entry.changes[f"{before}>{after}"] = entry.changes.get(f"{before}>{after}", 0) + 1
    latest = [_difference(*row) for row in differing[-MAX_DIFFERENCES:]]
    entry.differences = [*entry.differences, *latest][-MAX_DIFFERENCES:]


def forget(entry: Entry) -> None:
    """Start the tally again, because the model that it was against is no longer the active one."""
    entry.compared, entry.differing, entry.changes, entry.differences = 0, 0, {}, []


def accuracy(classify: Classifier, labels: Sequence[Label]) -> float:
    """Each label counts the same, however many windows it covers."""
    verdicts = iter(classify([example for label in labels for example in label.examples]))
    return fmean(fmean(agree(next(verdicts), label.label) for _ in label.examples) for label in labels)


def agree(one: str, other: str) -> bool:
    return one == other or {one, other} == {"DNP3_ENUMERATE", "DNP3_INFO"}


def _difference(subject: Subject, active: str, shadow: str) -> Difference:
    if isinstance(subject, str):
        return Difference(times.now(), subject[:MAX_QUOTE], active, shadow)
    return Difference(subject.start, f"{subject.master} to {subject.outstation}/{subject.address}", active, shadow)
