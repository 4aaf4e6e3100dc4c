"""The paper's dense network, behind fixed scaling."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Final, Self

import safetensors.numpy
import torch
from torch import Tensor, nn

from agent.detect.model import BATCH, Floats, check_inputs, require_evidence
from agent.errors import UserError
from agent.flows.schema import CLASSES, EVIDENCE_FEATURES, FEATURES
from agent.models.bundle import WEIGHTS, Bundle
from trainer.flow.scaling import Bands

WIDTHS: Final = (64, 48, 32)
# The last layer reads the evidence bands too, magnified, so that training takes this short way from evidence to class
# before it finds a long one through one testbed's timing.
EVIDENCE_GAIN: Final = 8.0

# Training discards what does not tell its own classes apart, and that is just what marks a site's habit or a new
# attack. So the embedding also holds these features themselves, as log(1 + value / unit).
_OUTLINE_UNITS: Final = {
    **dict.fromkeys(("pktsFromMASTER", "pktsFromSLAVE"), 1.0),
    **dict.fromkeys(("DLpktLenMIN", "DLpktLenMEAN", "DLpktLenMAX"), 1.0),
    **dict.fromkeys(("duration", "FlowIAT_MEAN", "FlowIAT_MAX"), 1e6),
    **dict.fromkeys(EVIDENCE_FEATURES, 0.25),  # so that the first message of a kind weighs as much as five times more
}


class FlowNetwork(nn.Module):
    def __init__(self, inputs: Sequence[str], bands: Bands, widths: Sequence[int] = WIDTHS) -> None:
        super().__init__()
        self.inputs = tuple(inputs)
        self.bands = bands
        self.hidden = nn.ModuleList(nn.Linear(*shape) for shape in pairwise((len(bands.columns), *widths)))
        self._paper_bands = sum(self.inputs[column] not in EVIDENCE_FEATURES for column in bands.columns.tolist())
        self.head = nn.Linear(widths[-1] + len(bands.columns) - self._paper_bands, len(CLASSES))
        nn.init.zeros_(self.head.weight[:, widths[-1] :])  # evidence that training never sees must favour no class
        outline = [name for name in self.inputs if name in _OUTLINE_UNITS]
        self._outline = [self.inputs.index(name) for name in outline]
        self._outline_units = torch.tensor([_OUTLINE_UNITS[name] for name in outline])

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        if bundle.manifest.task != "flow" or WEIGHTS not in bundle.files:
            raise UserError("this bundle holds no flow model's weights. Give one that `dnpwatch-train export` wrote.")
        check_inputs(bundle.manifest)
        return cls.from_bytes(bundle.manifest.inputs, bundle.files[WEIGHTS])

    @classmethod
    def from_bytes(cls, inputs: Sequence[str], content: bytes) -> Self:
        try:
            tensors = safetensors.numpy.load(content)
            layers = sum(name.startswith("hidden.") for name in tensors) // 2
            widths = [len(tensors[f"hidden.{layer}.bias"]) for layer in range(layers)]
            network = cls(inputs, Bands(tensors["bands.columns"], tensors["bands.corners"]), widths)
            network.load_weights(tensors)
        except (safetensors.SafetensorError, LookupError, RuntimeError, ValueError) as error:
            raise UserError("the model's weights do not fit a flow network. Fit it again.") from error
        return network

    def to_bytes(self) -> bytes:
        """The weights and the scaling, as safetensors."""
        return safetensors.numpy.save({name: tensor.numpy() for name, tensor in self.state_dict().items()})

    def weights(self) -> dict[str, Floats]:
        """A copy of what training changes. The scaling is no part of it, so weights mean the same at every site."""
        return {name: tensor.detach().numpy().copy() for name, tensor in self.named_parameters()}

    def load_weights(self, weights: Mapping[str, Floats]) -> None:
        scaling = self.bands.state_dict(prefix="bands.")
        self.load_state_dict({name: torch.tensor(tensor) for name, tensor in weights.items()} | scaling)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Probabilities and embedding: the graph that a gateway runs."""
        logits, hidden = self._layers(features)
        outline = features[:, self._outline].clamp(min=0) / self._outline_units
        return logits.softmax(1), (1 + torch.cat([hidden, outline], 1)).log()

    def logits(self, features: Tensor, dropout: float = 0.0) -> Tensor:
        return self._layers(features, dropout)[0]

    @torch.no_grad()
    def run(self, inputs: Floats) -> tuple[Floats, Floats]:
        """As `FlowModel.run`, in floating point."""
        probabilities, embeddings = zip(*map(self, torch.split(torch.tensor(inputs), BATCH)), strict=True)
        return torch.cat(probabilities).numpy(), torch.cat(embeddings).numpy()

    def probabilities(self, features: Floats) -> Floats:
        """As a gateway gives them: where the inputs hold evidence, no attack is named without it."""
        probabilities, _ = self.run(features)
        return require_evidence(probabilities, features) if self.inputs == FEATURES else probabilities

    def _layers(self, features: Tensor, dropout: float = 0.0) -> tuple[Tensor, Tensor]:
        bands = self.bands(features)
        hidden = bands * (torch.rand_like(bands) >= dropout) / (1 - dropout) if dropout else bands
        for layer in self.hidden:
            hidden = layer(hidden).relu()
        return self.head(torch.cat([hidden, EVIDENCE_GAIN * bands[:, self._paper_bands :]], 1)), hidden
