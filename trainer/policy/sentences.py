"""Labelled sentences, and how well a model agrees with their labels."""

import csv
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import msgspec

from agent.errors import UserError
from agent.policy.model import THRESHOLD

WRITTEN = Path(__file__).parent / "written"
TRAINING = WRITTEN / "training.model-labelled.csv"
DEVELOPMENT = WRITTEN / "development.model-labelled.csv"


class Sentence(msgspec.Struct, frozen=True):
    text: str
    label: bool
    source: str = ""
    random_fold: int | None = None
    grouped_fold: int | None = None


class Scores(msgspec.Struct, frozen=True):
    accuracy: float
    recall: float
    precision: float
    f1: float


def read_sentences(path: Path) -> list[Sentence]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        try:
            return msgspec.convert(list(csv.DictReader(file)), list[Sentence], strict=False)
        except (msgspec.ValidationError, UnicodeDecodeError) as error:
            raise UserError(f"{path}: {error}. Give a CSV file with the columns text and label (1 or 0).") from error


def score(sentences: Sequence[Sentence], probabilities: Sequence[float]) -> Scores:
    counts = Counter((s.label, p >= THRESHOLD) for s, p in zip(sentences, probabilities, strict=True))
    found, missed, invented = counts[True, True], counts[True, False], counts[False, True]
    return Scores(
        accuracy=(found + counts[False, False]) / len(sentences),
        recall=found / max(found + missed, 1),
        precision=found / max(found + invented, 1),
        f1=2 * found / max(2 * found + missed + invented, 1),
    )
