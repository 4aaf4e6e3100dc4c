"""Labelled sentences, and how well a model agrees with their labels."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import msgspec

from agent.policy.model import THRESHOLD
from agent.tables import Table

WRITTEN = Path(__file__).parent / "written"
TRAINING = WRITTEN / "training.model-labelled.csv"
DEVELOPMENT = WRITTEN / "development.model-labelled.csv"


class Sentence(msgspec.Struct, frozen=True):
    text: str
    label: bool
    folds: dict[str, int] = {}  # for each way of splitting a corpus, the part that holds this sentence


class Scores(msgspec.Struct, frozen=True):
    accuracy: float
    recall: float
    precision: float
    f1: float


def read_sentences(path: Path, folds: Sequence[str] = ()) -> list[Sentence]:
    """A CSV file with the columns text, label (1 or 0) and each of `folds`."""
    sentences = []
    for row in Table(path.read_bytes(), str(path), ["text", "label", *folds]):
        if row.integer("label") not in (0, 1):
            raise row.error(f"label is {row['label']!r}. Write 1 for a statement and 0 for any other sentence.")
        sentences.append(Sentence(row["text"], bool(row.integer("label")), {fold: row.integer(fold) for fold in folds}))
    return sentences


def score(sentences: Sequence[Sentence], probabilities: Sequence[float]) -> Scores:
    counts = Counter((s.label, p >= THRESHOLD) for s, p in zip(sentences, probabilities, strict=True))
    found, missed, invented = counts[True, True], counts[True, False], counts[False, True]
    return Scores(
        accuracy=(found + counts[False, False]) / len(sentences),
        recall=found / max(found + missed, 1),
        precision=found / max(found + invented, 1),
        f1=2 * found / max(2 * found + missed + invented, 1),
    )
