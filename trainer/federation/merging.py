"""From a round's updates to the changes worth trying, and the validation that any new model must pass."""

from collections.abc import Callable, Iterator, Mapping
from statistics import fmean
from typing import Final, NamedTuple

from trainer.federation.aggregation import RULES, Update, Weights, add, clipping_factors, combine, norm, shares

GUARDED: Final = "guarded"
MAX_LOSS: Final = 0.005  # of balanced accuracy: half of the one point that a bad site may cost
MAX_CLASS_LOSS: Final = 0.04  # of one class's recall, which a gain in another would hide; two windows in sixty
STEPS: Final = (1.0, 0.5, 0.25)  # updates that pass one by one may overshoot together

Recalls = dict[str, float]  # by class


def balanced_accuracy(recalls: Recalls) -> float:
    return fmean(recalls.values())


def shortfall(recalls: Recalls, standard: Recalls) -> str:
    """How a model falls short of the standard, or nothing where it does not."""
    worst = max(standard, key=lambda name: standard[name] - recalls[name])
    if standard[worst] - recalls[worst] > MAX_CLASS_LOSS:
        return f"validation recall of a class falls from {standard[worst]:.3f} to {recalls[worst]:.3f}"
    before, after = balanced_accuracy(standard), balanced_accuracy(recalls)
    return f"validation accuracy falls from {before:.3f} to {after:.3f}" if before - after > MAX_LOSS else ""


class Merge(NamedTuple):
    changes: Iterator[Weights]  # the boldest first
    shares: dict[str, float]  # by site
    rejections: dict[str, str]


def merge(rule: str, start: Weights, updates: Mapping[str, Update], screen: Callable[[Weights], str]) -> Merge:
    """`screen` says what is wrong with the model that one site's update would make by itself."""
    if rule != GUARDED:
        return Merge(iter([RULES[rule](list(updates.values()))]), {}, {})
    clipping = dict(zip(updates, clipping_factors([norm(u.delta) for u in updates.values()], start), strict=True))
    faults = {site: screen(add(start, update.delta, clipping[site])) for site, update in updates.items()}
    rejections = {site: fault for site, fault in faults.items() if fault}
    kept = {site: update for site, update in updates.items() if site not in rejections}
    if not kept:
        return Merge(iter([]), {}, rejections)
    factors = {site: clipping[site] * share for site, share in zip(kept, shares(list(kept.values())), strict=True)}
    changes = (combine(list(kept.values()), [step * factor for factor in factors.values()]) for step in STEPS)
    return Merge(changes, factors, rejections)
