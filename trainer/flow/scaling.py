"""The fixed first step of the network, which spreads each feature over overlapping bands, each between 0 and 1.

Features span nine orders of magnitude, and what matters may be one byte in 500 or one message in a window. Eight bits
cannot hold that in one number. They can hold how far a value lies within a band: a trapezoid that rises between two
neighbouring knots, and falls again a few knots on.
"""

from itertools import pairwise
from typing import Final

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from agent.flows.schema import EVIDENCE_FEATURES
from trainer.flow.examples import Examples

REACH: Final = 8  # knots from a band's rise to its fall: with many bands, a value lights only those near it
# The same whatever the examples hold, so that the first band says whether there is any evidence, and so that a site
# can later teach a count that training never saw.
EVIDENCE_KNOTS: Final = (0, 1, 3, 10, 30, 100, 300, 1000, 10_000)

_NEVER: Final = (1e30, 2e30)  # a fall beyond any feature


class Bands(nn.Module):
    columns: Tensor  # the feature that each band reads
    corners: Tensor  # four rows: where each band starts and ends its rise, then its fall

    def __init__(self, columns: NDArray[np.int64], corners: NDArray[np.float32]) -> None:
        super().__init__()
        self.register_buffer("columns", torch.tensor(columns))
        self.register_buffer("corners", torch.tensor(corners).contiguous())

    def forward(self, features: Tensor) -> Tensor:
        # Not `index_select`, which ONNX Runtime runs several times slower along this axis.
        values = features.gather(1, self.columns.expand(features.shape[0], -1))
        rise = (values - self.corners[0]) / (self.corners[1] - self.corners[0])
        fall = (self.corners[3] - values) / (self.corners[3] - self.corners[2])
        return torch.minimum(rise, fall).clamp(0, 1)


def place_bands(examples: Examples, resolution: int) -> Bands:
    """Up to `resolution` bands for each of the paper's columns, at quantiles of the examples."""
    columns, corners = [], []
    for column, name in enumerate(examples.inputs):
        if name in EVIDENCE_FEATURES:
            rises, falls = list(pairwise(EVIDENCE_KNOTS)), []
        else:
            knots = np.quantile(examples.features[:, column], np.linspace(0, 1, resolution + 1), method="nearest")
            rises = list(pairwise(np.unique(knots).tolist())) or [(0, 1)]
            falls = rises[REACH:]
        for band, rise in enumerate(rises):
            columns.append(column)
            corners.append((*rise, *(falls[band] if band < len(falls) else _NEVER)))
    return Bands(np.array(columns, np.int64), np.array(corners, np.float32).T)
