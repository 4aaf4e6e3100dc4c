"""Rules that combine sites' updates into one change of the global weights.

The means read one update at a time, so a sequence that loads each from disk keeps memory flat in the number of sites.
FedProx is no rule of its own: it is a mean of updates that were trained with a proximal term.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

Tensor = NDArray[np.float32]
Weights = dict[str, Tensor]

TRIMMED_SHARE: Final = 0.2  # from each end: one site in five


class Update(NamedTuple):
    delta: Mapping[str, Tensor]  # the site's trained weights less those it started from
    examples: int


def subtract(trained: Weights, start: Weights) -> Weights:
    return {name: trained[name] - tensor for name, tensor in start.items()}


def add(start: Weights, delta: Mapping[str, Tensor], factor: float = 1.0) -> Weights:
    return {name: tensor + np.float32(factor) * delta[name] for name, tensor in start.items()}


def norm(weights: Mapping[str, Tensor]) -> float:
    # In double precision, since a hostile update's squares overflow single.
    return math.sqrt(sum(float(np.square(tensor, dtype=np.float64).sum()) for tensor in weights.values()))


def combine(updates: Sequence[Update], factors: Sequence[float]) -> Weights:
    """The sum of the updates, each times its factor."""
    total: Weights = {}
    for update, factor in zip(updates, factors, strict=True):
        for name, tensor in update.delta.items():
            total[name] = total.get(name, 0) + np.float32(factor) * tensor
    return total


def mean(updates: Sequence[Update]) -> Weights:
    """The intrusion-detection paper's rule: every site counts the same."""
    return combine(updates, [1 / len(updates)] * len(updates))


def weighted_mean(updates: Sequence[Update]) -> Weights:
    """The policy paper's rule, FedAvg: each site counts by its number of examples."""
    total = sum(update.examples for update in updates)
    return combine(updates, [update.examples / total for update in updates])


def median(updates: Sequence[Update]) -> Weights:
    return _middle(updates, (len(updates) - 1) // 2)


def trimmed_mean(updates: Sequence[Update]) -> Weights:
    return _middle(updates, min(math.ceil(TRIMMED_SHARE * len(updates)), (len(updates) - 1) // 2))


def _middle(updates: Sequence[Update], dropped: int) -> Weights:
    """Each weight's mean over the sites, without its `dropped` highest and `dropped` lowest values."""
    middle = {}
    for name in updates[0].delta:
        ranked = np.sort([update.delta[name] for update in updates], axis=0)
        middle[name] = ranked[dropped : len(updates) - dropped].mean(axis=0)
    return middle


RULES: Final[dict[str, Callable[[Sequence[Update]], Weights]]] = {
    "mean": mean,
    "weighted": weighted_mean,
    "median": median,
    "trimmed": trimmed_mean,
}
