"""Preparing examples so that a network learns each attack from its evidence, and not from where it was recorded."""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from agent.flows.schema import CLASSES, FEATURES, NORMAL, PAPER_FEATURES, REQUIRED_EVIDENCE
from trainer.flow.examples import Examples

_NORMAL: Final = CLASSES.index(NORMAL)
# For each class, the column that must be above zero; -1 where there is none.
_REQUIRED: Final = np.array([FEATURES.index(REQUIRED_EVIDENCE[c]) if c in REQUIRED_EVIDENCE else -1 for c in CLASSES])
_ATTACK_COLUMNS: Final = np.unique(_REQUIRED[_REQUIRED >= 0])


def unfounded(examples: Examples) -> NDArray[np.bool]:
    """Windows labelled with an attack that they hold no evidence of. They could teach only a testbed's timing."""
    columns = _REQUIRED[examples.labels]
    return np.asarray((columns >= 0) & (examples.features[np.arange(len(examples)), columns] <= 0))


def suspect(examples: Examples) -> NDArray[np.bool]:
    """Windows labelled NORMAL that hold an attack's evidence."""
    return np.asarray((examples.labels == _NORMAL) & examples.features[:, _ATTACK_COLUMNS].any(axis=1))


def transplant(examples: Examples, count: int, random: np.random.Generator) -> Examples:
    """Ordinary windows, each given nothing but one attack's evidence: half of them a single message of it."""
    hosts = np.flatnonzero((examples.labels == _NORMAL) & ~suspect(examples))
    donors = np.flatnonzero(_REQUIRED[examples.labels] >= 0)
    if not len(hosts) or not len(donors):
        return examples[:0]
    rarity = 1 / np.bincount(examples.labels)[examples.labels[donors]]
    donors = random.choice(donors, count, p=rarity / rarity.sum())
    labels = examples.labels[donors]
    features, columns = examples.features[random.choice(hosts, count)], _REQUIRED[labels]
    features[np.arange(count), columns] = np.where(random.random(count) < 0.5, 1, examples.features[donors, columns])
    return Examples(features, labels)


def scramble(examples: Examples, random: np.random.Generator) -> Examples:
    """The same attack evidence and labels, on devices that no recording holds.

    The paper's columns come from another window, and a few of the other counts take any value from 1 to 3,000.
    """
    features = examples.features.copy()
    paper = len(PAPER_FEATURES)
    features[:, :paper] = features[random.permutation(len(features)), :paper]
    others = np.setdiff1d(np.arange(paper, len(FEATURES)), _ATTACK_COLUMNS)
    shape = (len(features), len(others))
    counts = np.floor(3000 ** (random.random(shape) ** 2))
    features[:, others] = np.where(random.random(shape) < 0.08, counts, features[:, others])
    return Examples(features, examples.labels)
