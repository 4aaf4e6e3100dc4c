"""The intrusion detection paper's experiment: three biased workers federate, then each asks its operator."""

import copy
from collections.abc import Iterator
from typing import Final, Literal, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from agent.errors import UserError
from agent.flows.schema import CLASSES, OTHER_ATTACK
from agent.learning.queries import least_confident
from trainer.federation.aggregation import Update, add, mean, subtract
from trainer.flow.evaluation import evaluate
from trainer.flow.examples import Examples
from trainer.flow.network import FlowNetwork
from trainer.flow.training import Schedule, adapt, new_network, train

# As the paper gives them.
ROUNDS: Final = 3
TRAINING_BIAS: Final = 0.5
VALIDATION_BIAS: Final = 0.3
VALIDATION_WINDOWS: Final = 297  # every accuracy in its tables is a multiple of 1/297
QUERY_BIASES: Final = (0.2, 0.5, 0.7, 1 / 9)
QUERIES: Final = (10, 20, 30, 40)
FIRST_BIASED: Final = "DISABLE_UNSOLICITED"
THIRD_BIASED: Final = "WARM_RESTART"

# The paper leaves these open.
QUERY_SET: Final = 100  # windows: the first adaptation's, then the pool
FIRST_LABELS: Final = 20
HELD_SHARE: Final = 0.15  # of the training file, for the query sets: enough of one class for a 70% bias
RESOLUTION: Final = 32  # what finer bands let a worker memorise does not survive averaging
LOCAL_TRAINING: Final = Schedule(epochs=8, dropout=0.3)
FINE_TUNING: Final = Schedule(epochs=1, learning_rate=1e-3, batch=32, anneal=False)

_NINE: Final = [label for label, name in enumerate(CLASSES) if name != OTHER_ATTACK]


class Worker(NamedTuple):
    biased: int  # its class
    shard: Examples  # its third of the training windows
    training: Examples  # those, with its class repeated up to the bias
    validation: Examples


class Result(Struct, frozen=True):
    """One model's figures on its worker's validation set."""

    seed: int
    worker: int
    biased_class: str
    training_labels: int  # distinct windows that the worker federated on
    method: Literal["federation", "paper", "ours"]
    bias: float | None  # of the query set
    queries: int
    accuracy: float
    precision: float
    f1: float
    balanced_accuracy: float


def make_workers(training: Examples, test: Examples, random: np.random.Generator) -> list[Worker]:
    """The paper does not name the second worker's class, so it is drawn from the other seven."""
    first, third = CLASSES.index(FIRST_BIASED), CLASSES.index(THIRD_BIASED)
    second = int(random.choice([label for label in _NINE if label not in (first, third)]))
    order = random.permutation(len(training))
    order = order[np.argsort(training.labels[order], kind="stable")]
    workers = []
    for number, biased in enumerate((first, second, third)):
        shard = training[order[number::3]]
        own, others = np.flatnonzero(shard.labels == biased), np.flatnonzero(shard.labels != biased)
        repeated = np.resize(own, round(len(others) * TRAINING_BIAS / (1 - TRAINING_BIAS)))
        validation = draw(test, biased, VALIDATION_BIAS, VALIDATION_WINDOWS, random)
        workers.append(Worker(biased, shard, shard[np.concatenate([repeated, others])], validation))
    return workers


def draw(examples: Examples, biased: int, bias: float, size: int, random: np.random.Generator) -> Examples:
    """`size` windows in random order: a share `bias` of one class, and the other eight evenly."""
    own = round(bias * size)
    others = np.resize(random.permutation([label for label in _NINE if label != biased]), size - own)
    rows = []
    for label, count in enumerate(np.bincount([biased] * own + others.tolist())):
        available = np.flatnonzero(examples.labels == label)
        if len(available) < count:
            raise UserError(f"there are too few {CLASSES[label]} windows. Give the data set's whole balanced files.")
        rows.append(random.choice(available, count, replace=False))
    return examples[random.permutation(np.concatenate(rows))]


def federate(workers: list[Worker], seed: int) -> FlowNetwork:
    shards = Examples.join([worker.shard for worker in workers])
    network = new_network(shards, RESOLUTION, seed=seed)
    for _ in range(ROUNDS):
        start, updates = network.weights(), []
        for worker in workers:
            network.load_weights(start)
            train(network, worker.training, LOCAL_TRAINING, seed)
            updates.append(Update(subtract(network.weights(), start), len(worker.training)))
        network.load_weights(add(start, mean(updates)))
    return network


def fine_tune_each_answer(federated: FlowNetwork, asked: Examples, seed: int) -> Iterator[tuple[int, FlowNetwork]]:
    """The paper's method: after a first adaptation, ask about the least confident window and train the whole network.

    Yields the network at each count of queries that is reported, none included.
    """
    network, known = copy.deepcopy(federated), np.arange(len(asked)) < FIRST_LABELS
    train(network, asked[known], FINE_TUNING, seed)
    yield 0, network
    for queries in range(1, max(QUERIES) + 1):
        _ask(network, asked, known)
        train(network, asked[known], FINE_TUNING, seed + queries)
        if queries in QUERIES:
            yield queries, network


def personalise(
    federated: FlowNetwork, worker: Worker, asked: Examples, seed: int
) -> Iterator[tuple[int, FlowNetwork]]:
    """Ours, as in `fit --from`: adapt the global model to the answers, among the labels that the site already has.

    It starts from the global model each time, and runs once after a day's ten questions.
    """
    known = np.arange(len(asked)) < FIRST_LABELS
    for queries in (0, QUERIES[0]):
        network = copy.deepcopy(federated)
        adapt(network, asked[known], seed=seed, rehearsal=worker.training)
        yield queries, network
        for _ in range(QUERIES[0] - queries):
            _ask(network, asked, known)


def run(training: Examples, test: Examples, seed: int) -> Iterator[Result]:
    """Nothing is trained on `test`, and the query sets are no part of any worker's training windows."""
    random = np.random.default_rng(seed)
    shared, held = training.split(HELD_SHARE, seed)
    workers = make_workers(shared, test, random)
    query_sets = [[draw(held, worker.biased, bias, QUERY_SET, random) for bias in QUERY_BIASES] for worker in workers]
    federated = federate(workers, seed)
    for number, worker in enumerate(workers):
        whose = (seed, number + 1, CLASSES[worker.biased], len(worker.shard))
        yield Result(*whose, "federation", None, 0, *_judge(federated, worker))
        for bias, asked in zip(QUERY_BIASES, query_sets[number], strict=True):
            for queries, network in fine_tune_each_answer(federated, asked, seed):
                yield Result(*whose, "paper", bias, queries, *_judge(network, worker))
            for queries, network in personalise(federated, worker, asked, seed):
                yield Result(*whose, "ours", bias, queries, *_judge(network, worker))


def _ask(network: FlowNetwork, asked: Examples, known: NDArray[np.bool]) -> None:
    pool = np.flatnonzero(~known)
    known[pool[least_confident(network.probabilities(asked.features[pool]))]] = True


def _judge(network: FlowNetwork, worker: Worker) -> tuple[float, float, float, float]:
    figures = evaluate(network.probabilities(worker.validation.features), worker.validation.labels)
    return figures.accuracy, figures.precision, figures.f1, figures.balanced_accuracy
