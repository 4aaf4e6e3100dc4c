"""Which window to ask about: least-confidence sampling (section 3.4 of the intrusion detection paper)."""

import numpy as np
from numpy.typing import NDArray

from agent.detect.model import Floats, decide


def doubt(probabilities: NDArray[np.floating]) -> Floats:
    """One less the probability of each row's likeliest class."""
    return 1 - decide(probabilities)[1]


def least_confident(probabilities: NDArray[np.floating]) -> int:
    return int(doubt(probabilities).argmax())
