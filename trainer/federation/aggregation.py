"""Rules that combine sites' updates into one change of the global weights.

The means read one update at a time, so a sequence that loads each from disk keeps memory flat in the number of sites.
"""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

Tensor = NDArray[np.float32]
Weights = dict[str, Tensor]

TRIMMED_SHARE: Final = 0.2  # from each end: one site in five
CLIP_TO_MEDIAN: Final = 2.0  # times the median update's norm, which a minority of sites cannot raise
CLIP_FLOOR: Final = 0.2  # times the weights' norm: room for one site to teach while the rest have nothing new
SKETCH_SIZE: Final = 16_381  # gives cosines to within about 0.01; prime, so that no layer's rows line up with it


class Update(NamedTuple):
    delta: Mapping[str, Tensor]  # the site's trained weights less those it started from
    examples: int


def subtract(trained: Weights, start: Weights) -> Weights:
    return {name: trained[name] - tensor for name, tensor in start.items()}


def add(start: Weights, delta: Mapping[str, Tensor], factor: float = 1.0) -> Weights:
    return {name: tensor + np.float32(factor) * delta[name] for name, tensor in start.items()}


def norm(weights: Mapping[str, Tensor]) -> float:
    return math.hypot(*(float(np.linalg.norm(tensor)) for tensor in weights.values()))


def combine(updates: Sequence[Update], factors: Sequence[float]) -> Weights:
    """The sum of the updates, each times its factor."""
    total: Weights = {}
    for update, factor in zip(updates, factors, strict=True):
        for name, tensor in update.delta.items():
            if name not in total:
                total[name] = np.zeros_like(tensor)
            total[name] += np.float32(factor) * tensor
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


def clipping_factors(norms: Sequence[float], start: Weights) -> list[float]:
    """What to multiply each update by, so that none is much longer than is usual."""
    bound = max(CLIP_TO_MEDIAN * statistics.median_low(norms), CLIP_FLOOR * norm(start))
    return [bound / length if length > bound else 1.0 for length in norms]


def shares(updates: Sequence[Update]) -> list[float]:
    """Divides each update by the number of sites that say the same, by the cosines between them.

    Equal updates come out as their mean. One that no other resembles, from the only site that has met some attack,
    stays whole, where a mean would dilute it and a median drop it. No share exceeds one, whatever a site claims.
    """
    directions = np.stack([_direction(update.delta) for update in updates])
    alike = np.maximum(directions @ directions.T, 0).sum(axis=1)
    return [1 / max(float(count), 1) for count in alike]


def _direction(delta: Mapping[str, Tensor]) -> Tensor:
    """A short unit vector with nearly the same cosines: the update cut into rows, and those added with fixed signs."""
    sketch, chance = np.zeros(SKETCH_SIZE, np.float32), np.random.default_rng(0)
    for name in sorted(delta):
        values = delta[name].ravel()
        whole = len(values) - len(values) % SKETCH_SIZE
        rows = values[:whole].reshape(-1, SKETCH_SIZE)
        folded = chance.choice(np.array([-1, 1], np.float32), len(rows)) @ rows
        folded[: len(values) - whole] += values[whole:]
        sketch += np.roll(folded, chance.integers(SKETCH_SIZE))
    sketch /= np.linalg.norm(sketch) or 1
    return sketch


RULES: Final[dict[str, Callable[[Sequence[Update]], Weights]]] = {
    "mean": mean,
    "weighted": weighted_mean,
    "fedprox": weighted_mean,  # of updates that were trained with a proximal term
    "median": median,
    "trimmed": trimmed_mean,
}
