"""The reference windows: labelled lab traffic of every class, against which any retraining is checked."""

from functools import cache
from typing import Final

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from agent.models.bundle import SHIPPED

REFERENCE_PATH: Final = SHIPPED / "reference.safetensors"


@cache
def reference_windows() -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Rows of `FEATURES` in random order, and their indices into `CLASSES`. Callers share them, so they are frozen."""
    tensors = safetensors.numpy.load_file(REFERENCE_PATH)
    features, labels = tensors["features"], tensors["labels"].astype(np.int64)
    features.flags.writeable = labels.flags.writeable = False
    return features, labels
