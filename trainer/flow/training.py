"""Training a flow network: from nothing, or onward from a site's few labels."""

import math
from collections.abc import Callable, Sequence
from typing import Final, NamedTuple

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from agent.detect.model import BATCH
from agent.models.reference import reference_windows
from trainer.flow.examples import Examples
from trainer.flow.network import WIDTHS, FlowNetwork
from trainer.flow.scaling import place_bands

# Keeps every logit within reach, so that a class with no examples yet, such as OTHER_ATTACK, can be taught by a few.
LABEL_SMOOTHING: Final = 0.01
SITE_SHARE: Final = 0.25  # of what `adapt` trains on; the rest is rehearsal


class Schedule(NamedTuple):
    epochs: int = 30
    learning_rate: float = 2e-3
    batch: int = 128
    dropout: float = 0.0  # the share of bands hidden from each step
    anneal: bool = True  # warm the rate up and let it fall, instead of holding it as the paper does


ADAPTATION: Final = Schedule(epochs=4, learning_rate=1e-3)


def new_network(examples: Examples, resolution: int, widths: Sequence[int] = WIDTHS, seed: int = 0) -> FlowNetwork:
    """An untrained network, whose scaling these examples fix for good."""
    torch.manual_seed(seed)
    return FlowNetwork(examples.inputs, place_bands(examples, resolution), widths)


def train(
    network: FlowNetwork,
    examples: Examples,
    schedule: Schedule,
    seed: int = 0,
    progress: Callable[[float], object] = lambda share: None,
) -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    features = torch.tensor(examples.columns(network.inputs).features, device=device)
    labels = torch.tensor(examples.labels, device=device)
    optimizer = torch.optim.Adam(network.to(device).parameters(), schedule.learning_rate, fused=True)
    steps = schedule.epochs * math.ceil(len(examples) / schedule.batch)
    rates = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: rate_at(step / steps) if schedule.anneal else 1)
    torch.manual_seed(seed)
    for epoch in range(schedule.epochs):
        for rows in torch.split(torch.randperm(len(examples)), schedule.batch):
            logits = network.logits(features[rows], schedule.dropout)
            loss = cross_entropy(logits, labels[rows], label_smoothing=LABEL_SMOOTHING)
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()
            rates.step()
        progress((epoch + 1) / schedule.epochs)
    network.cpu()


def adapt(network: FlowNetwork, examples: Examples, seed: int = 0, rehearsal: Examples | None = None) -> None:
    """Learn a site's labels among windows of every class, by default the package's, so that none is forgotten."""
    rehearsal = Examples(*reference_windows()) if rehearsal is None else rehearsal
    wanted = max(round(len(rehearsal) * SITE_SHARE / (1 - SITE_SHARE)), len(examples))
    repeated = np.resize(np.random.default_rng(seed).permutation(len(examples)), wanted)
    train(network, Examples.join([examples[repeated], rehearsal]), ADAPTATION, seed)


@torch.no_grad()
def calibrate(network: FlowNetwork, validation: Examples) -> None:
    """Scale the logits so that confidence matches accuracy on windows not trained on. No verdict changes."""
    features = torch.tensor(validation.columns(network.inputs).features)
    logits = torch.cat([network.logits(rows) for rows in torch.split(features, BATCH)])
    labels = torch.tensor(validation.labels)
    scale = min(
        np.geomspace(0.1, 2, 60).tolist(),
        key=lambda scale: cross_entropy(logits * scale, labels, label_smoothing=LABEL_SMOOTHING).item(),
    )
    for parameter in network.head.parameters():
        parameter.mul_(scale)


def rate_at(progress: float) -> float:
    """Up over the first fifth, then down to nothing."""
    return min(0.05 + 5 * progress, 1.25 * (1 - progress))
