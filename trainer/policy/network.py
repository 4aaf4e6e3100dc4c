"""BERT under one of three heads: the teacher, and at a smaller size the student.

Every batch holds sentences of one length. Nothing is ever padded, so no padding can leak into the backward LSTM, and
no work is spent on it.
"""

from collections.abc import Callable, Sequence

import msgspec
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import AutoTokenizer, BertModel

from agent.errors import UserError
from agent.policy.model import MAX_TOKENS
from trainer.federation.aggregation import Weights

DROPOUT = 0.1
EMBEDDING_SIZE = 128
CNN_WIDTHS = (3, 5)


class Design(msgspec.Struct, frozen=True):
    """The shape of a network. The embedding table and the lowest `frozen_layers` are never trained."""

    pretrained: str
    layers: int
    frozen_layers: int
    head: str = "bilstm"
    units: int = 256


class BiLstm(nn.Module):
    def __init__(self, width: int, units: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, units, batch_first=True, bidirectional=True)
        self.size = 2 * units

    def forward(self, states: Tensor) -> Tensor:
        outputs: Tensor = self.lstm(states)[0]
        return outputs.amax(dim=1)


class Cnn(nn.Module):
    def __init__(self, width: int, units: int) -> None:
        super().__init__()
        filters = units // len(CNN_WIDTHS)
        self.convolutions = nn.ModuleList(nn.Conv1d(width, filters, span, padding="same") for span in CNN_WIDTHS)
        self.size = filters * len(CNN_WIDTHS)

    def forward(self, states: Tensor) -> Tensor:
        channels = states.transpose(1, 2)
        return torch.cat([convolution(channels).relu().amax(dim=2) for convolution in self.convolutions], dim=1)


class FirstToken(nn.Module):
    def __init__(self, width: int, _units: int) -> None:
        super().__init__()
        self.size = width

    def forward(self, states: Tensor) -> Tensor:
        return states[:, 0]


HEADS: dict[str, Callable[[int, int], BiLstm | Cnn | FirstToken]] = {"dense": FirstToken, "cnn": Cnn, "bilstm": BiLstm}


class Network(nn.Module):
    def __init__(self, bert: BertModel, design: Design) -> None:
        super().__init__()
        self.design = design
        self.config = bert.config
        self.embeddings = bert.embeddings.requires_grad_(False)
        self.layers = nn.ModuleList(list(bert.encoder.layer)[: design.layers])
        self.layers[: design.frozen_layers].requires_grad_(False)
        self.head = HEADS[design.head](bert.config.hidden_size, design.units)
        self.dropout = nn.Dropout(DROPOUT)
        self.hidden = nn.Linear(self.head.size, EMBEDDING_SIZE)
        self.output = nn.Linear(EMBEDDING_SIZE, 2)
        self.eval()

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """The probabilities of (other, statement), and the sentence's embedding."""
        logits, embedding = self.tuned(self.frozen(tokens))
        return logits.softmax(dim=1), embedding

    def frozen(self, tokens: Tensor) -> Tensor:
        """The part that training never changes, whose output can therefore be computed once."""
        return _through(self.layers[: self.design.frozen_layers], self.embeddings(tokens))

    def tuned(self, states: Tensor) -> tuple[Tensor, Tensor]:
        pooled = self.head(_through(self.layers[self.design.frozen_layers :], states))
        embedding = self.hidden(self.dropout(pooled)).relu()
        return self.output(embedding), embedding

    @property
    def device(self) -> torch.device:
        return self.output.weight.device

    def weights(self) -> Weights:
        """A copy of the trainable weights."""
        return {name: p.detach().cpu().numpy().copy() for name, p in self.named_parameters() if p.requires_grad}

    def set_weights(self, weights: Weights) -> None:
        self.load_state_dict({name: torch.tensor(values) for name, values in weights.items()}, strict=False)


def _through(layers: nn.Module, states: Tensor) -> Tensor:
    for layer in layers.children():
        output = layer(states)
        states = output[0] if isinstance(output, tuple) else output  # a tuple before transformers 5
    return states


def pretrained(design: Design) -> Network:
    """The pretrained encoder under a new head, on CUDA where there is one."""
    try:
        bert = BertModel.from_pretrained(design.pretrained)
    except OSError as error:
        raise UserError(
            f"{design.pretrained} could not be loaded. Connect to Hugging Face, or copy the model into HF_HOME."
        ) from error
    torch.manual_seed(0)
    return Network(bert, design).to(best_device())


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def pretrained_tokenizer(design: Design) -> Tokenizer:
    tokenizer = AutoTokenizer.from_pretrained(design.pretrained).backend_tokenizer  # type: ignore[no-untyped-call]
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    return tokenizer


def tokenize(tokenizer: Tokenizer, texts: Sequence[str]) -> list[Tensor]:
    return [torch.tensor(encoding.ids) for encoding in tokenizer.encode_batch(list(texts))]
