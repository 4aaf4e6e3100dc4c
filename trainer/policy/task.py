"""The student as a federated task.

The embedding table is frozen and never travels: the rows that an update changed would list a site's words.
"""

import random
from collections.abc import Sequence
from statistics import fmean

import msgspec
from torch import Tensor

from agent.console.examples import VERSION, Examples
from agent.errors import UserError
from agent.learning.examples import SentenceExample
from agent.models.bundle import Bundle
from agent.policy.model import CLASSES, THRESHOLD, PolicyModel
from agent.store.labels import NOT_POLICY, POLICY
from trainer.federation.aggregation import Weights
from trainer.policy.network import Network, tokenize
from trainer.policy.sentences import DEVELOPMENT, TRAINING, Sentence, read_sentences
from trainer.policy.student import from_bundle, to_bundle
from trainer.policy.training import Example, Schedule, apply, predict, train_epoch

EPOCHS = 2
ENCODER_RATE = 3e-5  # a fraction of distillation's rates: a site adjusts the model, and must not replace it
HEAD_RATE = 2e-4
MIN_CORRECTIONS = 64  # fewer are repeated, or they would be lost among the rehearsed sentences
REHEARSED_PER_CORRECTION = 3


class PolicyTask:
    name = "policy"

    def __init__(self, start: Bundle | None = None) -> None:
        self._start = start or Bundle.shipped("policy")
        self._tokenizer = PolicyModel(self._start).tokenizer
        self._rehearsal = read_sentences(TRAINING)
        self._validation = read_sentences(DEVELOPMENT)

    def initial_weights(self) -> Weights:
        return from_bundle(self._start).weights()

    def read_examples(self, document: bytes) -> list[Sentence]:
        remedy = "Run the same release on trainer and gateway."
        try:
            decoded = msgspec.json.decode(document, type=Examples[SentenceExample])
        except (ValueError, RecursionError) as error:
            raise UserError(f"these are not labelled sentences ({error}). {remedy}") from error
        if decoded.version != VERSION:
            raise UserError(f"the sentences come in format {decoded.version}, not {VERSION}. {remedy}")
        if any(example.label not in (POLICY, NOT_POLICY) for example in decoded.examples):
            raise UserError(f"a sentence is labelled neither {POLICY} nor {NOT_POLICY}. {remedy}")
        return [Sentence(example.text, example.label == POLICY) for example in decoded.examples]

    def validation_examples(self) -> list[Sentence]:
        return list(self._validation)

    def train(self, weights: Weights, examples: Sequence[Sentence], proximal: float, seed: int) -> Weights:
        network = self._network(weights)
        lessons = list(map(Example, self._states(network, examples), (float(e.label) for e in examples)))
        lessons *= max(1, MIN_CORRECTIONS // max(1, len(lessons)))
        count = min(REHEARSED_PER_CORRECTION * len(lessons), len(self._rehearsal))
        rehearsed = self._states(network, random.Random(seed).sample(self._rehearsal, count))
        # Against the model's own answers, which hold it still; their labels would train it further.
        lessons += map(Example, rehearsed, predict(network, rehearsed))
        for epoch in range(EPOCHS):
            train_epoch(network, lessons, Schedule(EPOCHS, ENCODER_RATE, HEAD_RATE, seed), epoch, proximal, weights)
        return network.weights()

    def recalls(self, weights: Weights, examples: Sequence[Sentence]) -> dict[str, float]:
        network = self._network(weights)
        probabilities = predict(network, self._states(network, examples))
        answers = [(example.label, p >= THRESHOLD) for example, p in zip(examples, probabilities, strict=True)]
        return {
            CLASSES[label]: fmean(answer == truth for truth, answer in answers if truth == label)
            for label in {example.label for example in examples}
        }

    def export(self, weights: Weights) -> Bundle:
        return to_bundle(self._network(weights), self._tokenizer, self._validation)

    def _network(self, weights: Weights) -> Network:
        network = from_bundle(self._start)
        network.set_weights(weights)
        return network

    def _states(self, network: Network, sentences: Sequence[Sentence]) -> list[Tensor]:
        return apply(network, network.frozen, tokenize(self._tokenizer, [sentence.text for sentence in sentences]))
