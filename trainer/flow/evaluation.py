"""How well a model's verdicts match labels."""

from collections.abc import Callable, Sequence
from typing import Final

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from agent.detect.model import Floats, decide, require_evidence
from agent.flows.schema import CLASSES, FEATURES, NORMAL
from trainer.flow.examples import Examples

CALIBRATION_BINS: Final = 10

_ENUMERATE: Final = CLASSES.index("DNP3_ENUMERATE")
_INFO: Final = CLASSES.index("DNP3_INFO")


class ClassFigures(Struct, frozen=True):
    windows: int
    precision: float
    recall: float
    f1: float


class Evaluation(Struct, frozen=True, kw_only=True):
    windows: int
    accuracy: float
    accuracy_sweeps_as_one: float
    balanced_accuracy: float  # the mean recall of the classes that have windows
    precision: float  # this and F1 are means over the classes, weighted by their windows
    f1: float
    false_alarms: int  # NORMAL windows called an attack
    calibration_error: float  # the expected gap between confidence and accuracy, with the sweeps as one class
    classes: dict[str, ClassFigures]
    confusion: list[list[int]]  # a row for each true class and a column for each verdict, in the order of `classes`


def score(run: Callable[[Floats], tuple[Floats, Floats]], inputs: Sequence[str], examples: Examples) -> Floats:
    """The probabilities that a gateway would act on, from the `run` method of a network or a bundle."""
    probabilities, _ = run(examples.columns(inputs).features)
    return require_evidence(probabilities, examples.features) if examples.inputs == FEATURES else probabilities


def evaluate(probabilities: Floats, labels: NDArray[np.int64]) -> Evaluation:
    verdicts, confidence = decide(probabilities)
    present = np.union1d(labels, verdicts)
    confusion = np.zeros((len(CLASSES), len(CLASSES)), int)
    np.add.at(confusion, (labels, verdicts), 1)
    hits, windows, named = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    precision, recall = hits / np.maximum(named, 1), hits / np.maximum(windows, 1)
    f1 = 2 * hits / np.maximum(named + windows, 1)
    right = sweeps_as_one(verdicts) == sweeps_as_one(labels)
    normal = CLASSES.index(NORMAL)
    return Evaluation(
        windows=len(labels),
        accuracy=float(hits.sum() / len(labels)),
        accuracy_sweeps_as_one=float(right.mean()),
        balanced_accuracy=float(recall[windows > 0].mean()),
        precision=float(np.average(precision, weights=windows)),
        f1=float(np.average(f1, weights=windows)),
        false_alarms=int(windows[normal] - hits[normal]),
        calibration_error=_calibration_error(confidence, right),
        classes={
            CLASSES[i]: ClassFigures(*(each[i].item() for each in (windows, precision, recall, f1))) for i in present
        },
        confusion=confusion[np.ix_(present, present)].tolist(),
    )


def sweeps_as_one(labels: NDArray[np.integer]) -> NDArray[np.integer]:
    return np.where(labels == _INFO, _ENUMERATE, labels)


def _calibration_error(confidence: Floats, right: NDArray[np.bool]) -> float:
    bins = np.minimum(confidence * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, weights=confidence - right)).sum() / len(right))


def render(evaluation: Evaluation) -> str:
    """The figures of each class beside its row of the confusion matrix, then the totals."""
    width = max(len(str(count)) for row in evaluation.confusion for count in row) + 2
    numbers = "".join(f"{number:>{width}}" for number in range(1, len(evaluation.classes) + 1))
    lines = [f"{'':53}verdict", f"   {'label':20}windows precision recall    F1{numbers}"]
    for number, ((name, figures), row) in enumerate(zip(evaluation.classes.items(), evaluation.confusion, strict=True)):
        rates = f"{figures.precision:>10.3f}{figures.recall:>7.3f}{figures.f1:>6.3f}"
        cells = "".join(f"{count or '.':>{width}}" for count in row)
        lines.append(f"{number + 1:>2} {name:20}{figures.windows:>7,}{rates}{cells}")
    normal = evaluation.classes[NORMAL].windows if NORMAL in evaluation.classes else 0
    return "\n".join([
        *lines,
        "",
        f"Accuracy           {evaluation.accuracy:.4f} on {evaluation.windows:,} windows",
        f"  sweeps as one    {evaluation.accuracy_sweeps_as_one:.4f} (DNP3_INFO and DNP3_ENUMERATE)",
        f"  balanced         {evaluation.balanced_accuracy:.4f}",
        f"False alarms       {evaluation.false_alarms:,} of {normal:,} NORMAL windows",
        f"Calibration error  {evaluation.calibration_error:.4f}",
    ])  # fmt: skip
