"""A network fitted to part of a corpus, and distillation from one such network into another."""

import random
from collections.abc import Sequence
from pathlib import Path

from trainer.policy.network import pretrained, pretrained_tokenizer
from trainer.policy.recipes import Recipe
from trainer.policy.sentences import Sentence
from trainer.policy.training import Example, fingerprint, frozen_states, predict, train

TEMPERATURE = 2.0  # a teacher is nearly certain of its own training set; softening shows which sentences it found hard
TEACHER_SHARE = 0.5  # of the student's target; the label is the rest


class Run:
    """Work is saved in `folder` under names that follow from the settings, so repeating a run resumes it."""

    def __init__(self, recipe: Recipe, corpus: Sequence[Sentence], folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.recipe = recipe
        self.folder = folder
        self.network = pretrained(recipe.design)
        self.tokenizer = pretrained_tokenizer(recipe.design)
        self.states = frozen_states(self.network, self.tokenizer, [sentence.text for sentence in corpus], folder)

    def fit(self, sentences: Sequence[Sentence], clients: int = 1) -> None:
        self._train([(sentence.text, float(sentence.label)) for sentence in sentences], clients)

    def distil(self, teacher: "Run", sentences: Sequence[Sentence]) -> None:
        opinions = teacher.probabilities(sentences, TEMPERATURE)
        targets = [
            # Rounded, because the last bits vary with the thread count and would rename the checkpoint.
            (sentence.text, round(TEACHER_SHARE * opinion + (1 - TEACHER_SHARE) * sentence.label, 2))
            for sentence, opinion in zip(sentences, opinions, strict=True)
        ]
        self._train(targets, clients=1)

    def probabilities(self, sentences: Sequence[Sentence], temperature: float = 1.0) -> list[float]:
        return predict(self.network, [self.states[sentence.text] for sentence in sentences], temperature)

    def _train(self, targets: list[tuple[str, float]], clients: int) -> None:
        design, schedule = self.recipe
        name = f"{design.head}-{fingerprint(design, schedule, clients, targets)}.safetensors"
        examples = [Example(self.states[text], target) for text, target in targets]
        random.Random(schedule.seed).shuffle(examples)
        train(self.network, [examples[client::clients] for client in range(clients)], schedule, self.folder / name)
