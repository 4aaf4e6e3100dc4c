"""From labelled windows to a calibrated network: what `dnpwatch-train fit` does."""

import math
from collections.abc import Callable
from typing import Final, NamedTuple

import numpy as np

from agent.flows.schema import FEATURES
from trainer.flow import evidence
from trainer.flow.examples import Examples
from trainer.flow.network import FlowNetwork
from trainer.flow.training import Schedule, calibrate, new_network, train

MIN_STEPS: Final = 1_000  # a small set needs more passes than a large one to be learned at all


class Design(NamedTuple):
    resolution: int  # bands for each of the paper's columns
    widths: tuple[int, ...]
    schedule: Schedule


# With evidence to go on, coarse bands are enough, and they keep the model small and blind to a testbed's jitter.
WITH_EVIDENCE: Final = Design(8, (64, 48, 32), Schedule(epochs=10))
# Without it, that jitter is all that tells some classes apart.
PAPER_COLUMNS: Final = Design(256, (128, 48, 32), Schedule(epochs=150, dropout=0.5))


def fit(
    training: Examples,
    validation: Examples,
    seed: int = 0,
    epochs: int | None = None,
    progress: Callable[[float], object] = lambda share: None,
) -> FlowNetwork:
    design = WITH_EVIDENCE if training.inputs == FEATURES else PAPER_COLUMNS
    network = new_network(training, design.resolution, design.widths, seed)
    if training.inputs == FEATURES:
        training = Examples.join(
            [training, evidence.transplant(training, len(training) // 2, np.random.default_rng(seed))]
        )
    steps = math.ceil(len(training) / design.schedule.batch)
    schedule = design.schedule._replace(epochs=epochs or max(design.schedule.epochs, MIN_STEPS // steps))
    train(network, training, schedule, seed, progress)
    calibrate(network, validation)
    return network
