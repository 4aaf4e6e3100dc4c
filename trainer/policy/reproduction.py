"""Table 4 of "Statement Recognition of Access Control Policies in IoT Networks", repeated on its own sentences."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from agent.errors import UserError
from trainer.policy.recipes import Recipe
from trainer.policy.runs import Run
from trainer.policy.sentences import Scores, Sentence, score
from trainer.policy.student import score_bundle, to_bundle

FOLDS = ("random_fold", "grouped_fold")
TEST_FOLD = 0


class SetUp(NamedTuple):
    head: str
    clients: int

    def __str__(self) -> str:
        return f"{'central' if self.clients == 1 else 'federated'} {self.head}"


PAPER = {
    SetUp("dense", 1): Scores(0.8972, 0.9050, 0.8823, 0.8901),
    SetUp("cnn", 1): Scores(0.9234, 0.9319, 0.9120, 0.9199),
    SetUp("bilstm", 1): Scores(0.9274, 0.9162, 0.9244, 0.9200),
    SetUp("dense", 3): Scores(0.9351, 0.8925, 0.9550, 0.9227),
    SetUp("cnn", 3): Scores(0.9371, 0.8925, 0.9598, 0.9249),
    SetUp("bilstm", 3): Scores(0.9412, 0.9112, 0.9512, 0.9307),
}
TEACHER = SetUp("bilstm", 1)


class Row(NamedTuple):
    model: str
    fold: str
    ours: Scores
    paper: Scores | None = None


class Split(NamedTuple):
    training: list[Sentence]
    test: list[Sentence]


def split(corpus: Sequence[Sentence], fold: str) -> Split:
    test = [sentence for sentence in corpus if sentence.folds[fold] == TEST_FOLD]
    training = [sentence for sentence in corpus if sentence.folds[fold] != TEST_FOLD]
    if not test or not training:
        raise UserError(f"{fold} must be {TEST_FOLD} for some sentences, which are tested, and not for the others.")
    return Split(training, test)


def reproduce(corpus: Sequence[Sentence], teacher: Recipe, student: Recipe, folder: Path) -> Iterator[Row]:
    """The paper's six, the best of them on the grouped fold, and the student."""
    random_fold, grouped_fold = (split(corpus, fold) for fold in FOLDS)

    def fitted(set_up: SetUp, fold: Split) -> Run:
        run = Run(teacher.with_head(set_up.head), corpus, folder)
        run.fit(fold.training, set_up.clients)
        return run

    def tested(set_up: SetUp, fold: Split) -> Scores:
        return score(fold.test, fitted(set_up, fold).probabilities(fold.test))

    scores = {}
    for set_up, paper in PAPER.items():
        scores[set_up] = tested(set_up, random_fold)
        yield Row(str(set_up), "random", scores[set_up], paper)
    best = max(scores, key=lambda set_up: scores[set_up].f1)
    yield Row(str(best), "grouped", tested(best, grouped_fold))
    run = Run(student, corpus, folder)
    run.distil(fitted(TEACHER, random_fold), random_fold.training)
    bundle = to_bundle(run.network, run.tokenizer, random_fold.training)
    yield Row("int8 student", "random", score_bundle(bundle, random_fold.test))
