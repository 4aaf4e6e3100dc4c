"""Central and federated training, which differ only in the number of clients.

An epoch is a function of the weights, the examples and its number: the optimiser starts afresh each time. So a run
that was stopped resumes from its last epoch's weights alone, and ends as it would have without the stop.
"""

import hashlib
import logging
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import safetensors.numpy
import safetensors.torch
import torch
from tokenizers import Tokenizer
from torch import Tensor

from agent.files import write_atomically
from trainer.federation.aggregation import Update, Weights, add, subtract, weighted_mean
from trainer.policy.network import Network, tokenize

log = logging.getLogger(__name__)

FORMAT = 1  # part of the name of every saved file, so that another version's files are never read
STEP_SENTENCES = 16
TRAINING_BATCH = 8  # half a step, so that each step sees more than one sentence length
INFERENCE_BATCH = 32
SAVE_EVERY = 1000  # sentences: about two minutes of bert-base on one core, the most that a stopped run loses
WARM_UP_STEPS = 10  # a new Adam takes full-size steps on poor estimates, which would undo pretraining
MAX_GRADIENT_NORM = 1.0


class Example(NamedTuple):
    states: Tensor  # the output of the frozen layers, one row a token
    target: float  # the probability of a statement: a label, or a blend of label and teacher


class Schedule(msgspec.Struct, frozen=True):
    """Learning rates are those of the first epoch, and fall in a straight line to zero after the last."""

    epochs: int
    encoder_rate: float
    head_rate: float = 1e-3
    seed: int = 0


def fingerprint(*settings: object) -> str:
    """Names a saved file after everything that decided its content."""
    return hashlib.sha256(msgspec.json.encode([FORMAT, *settings])).hexdigest()[:16]


def _batches(sentences: Sequence[Tensor], order: Sequence[int], size: int) -> list[list[int]]:
    by_length = defaultdict(list)
    for index in order:
        by_length[len(sentences[index])].append(index)
    return [same[start : start + size] for same in by_length.values() for start in range(0, len(same), size)]


@torch.no_grad()
def apply(network: Network, part: Callable[[Tensor], Tensor], sentences: Sequence[Tensor]) -> list[Tensor]:
    """Runs a part of the network on each sentence, in batches."""
    outputs: dict[int, Tensor] = {}
    for batch in _batches(sentences, range(len(sentences)), INFERENCE_BATCH):
        stacked = torch.stack([sentences[index] for index in batch]).to(network.device)
        outputs.update(zip(batch, part(stacked).cpu(), strict=True))
    return [outputs[index] for index in range(len(sentences))]


def predict(network: Network, states: Sequence[Tensor], temperature: float = 1.0) -> list[float]:
    logits = apply(network, lambda batch: network.tuned(batch)[0], states)
    return [float((pair / temperature).softmax(dim=0)[1]) for pair in logits]


def frozen_states(network: Network, tokenizer: Tokenizer, texts: Sequence[str], folder: Path) -> dict[str, Tensor]:
    """The frozen layers' output for each text, computed once for all heads, folds and runs that share `folder`."""
    design = network.design
    path = folder / f"states-{fingerprint(design.pretrained, design.frozen_layers)}.safetensors"
    saved = safetensors.torch.load_file(path) if path.exists() else {}
    missing = sorted({text for text in texts if fingerprint(text) not in saved}, key=len)
    for start in range(0, len(missing), SAVE_EVERY):
        log.info("%s: encoding sentence %d of %d", design.pretrained, start + 1, len(missing))
        part = missing[start : start + SAVE_EVERY]
        states = apply(network, network.frozen, tokenize(tokenizer, part))
        saved.update((fingerprint(text), rows.half()) for text, rows in zip(part, states, strict=True))
        write_atomically(path, safetensors.torch.save(saved))
    return {text: saved[fingerprint(text)].float() for text in texts}


def _steps(examples: Sequence[Example], shuffler: random.Random) -> Iterator[list[list[int]]]:
    order = shuffler.sample(range(len(examples)), len(examples))
    batches = _batches([example.states for example in examples], order, TRAINING_BATCH)
    shuffler.shuffle(batches)
    step = []
    for batch in batches:
        step.append(batch)
        if sum(map(len, step)) >= STEP_SENTENCES:
            yield step
            step = []
    if step:
        yield step


def train_epoch(
    network: Network,
    examples: Sequence[Example],
    schedule: Schedule,
    epoch: int,
    proximal: float = 0.0,
    anchor: Weights | None = None,
) -> float:
    """One pass over the examples; returns the mean loss. `proximal` is FedProx's pull towards `anchor`."""
    seed = schedule.seed * schedule.epochs + epoch
    torch.manual_seed(seed)
    steps = list(_steps(examples, random.Random(seed)))
    tuned = {name: p for name, p in network.named_parameters() if p.requires_grad}
    anchors = [(p, p.new_tensor(anchor[name])) for name, p in tuned.items()] if proximal and anchor else []
    encoder = [p for name, p in tuned.items() if name.startswith("layers.")]
    head = [p for name, p in tuned.items() if not name.startswith("layers.")]
    optimiser = torch.optim.AdamW(
        [{"params": encoder, "lr": schedule.encoder_rate}, {"params": head, "lr": schedule.head_rate}], fused=True
    )
    rates = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(1, (step + 1) / WARM_UP_STEPS) * (1 - (epoch + step / len(steps)) / schedule.epochs)
    )
    network.train()
    total = 0.0
    for step in steps:
        loss = torch.stack([_loss(network, [examples[index] for index in batch]) for batch in step]).sum()
        total += loss.item()
        pull = sum((p - start).square().sum() for p, start in anchors)
        torch.autograd.backward(loss / STEP_SENTENCES + proximal / 2 * pull)
        torch.nn.utils.clip_grad_norm_(tuned.values(), MAX_GRADIENT_NORM)
        optimiser.step()
        optimiser.zero_grad()
        rates.step()
    network.eval()
    return total / len(examples)


def _loss(network: Network, batch: Sequence[Example]) -> Tensor:
    logits, _ = network.tuned(torch.stack([example.states for example in batch]).to(network.device))
    targets = torch.tensor([(1 - example.target, example.target) for example in batch], device=network.device)
    return torch.nn.functional.cross_entropy(logits, targets, reduction="sum")


def train(network: Network, clients: Sequence[Sequence[Example]], schedule: Schedule, checkpoint: Path) -> None:
    """Each client trains one epoch from the shared weights, then FedAvg joins them. One client is central training."""
    done = 0
    if checkpoint.exists():
        with safetensors.safe_open(checkpoint, "numpy") as file:
            done = int(file.metadata()["epochs"])
        network.set_weights(safetensors.numpy.load_file(checkpoint))
    for epoch in range(done, schedule.epochs):
        start = network.weights()
        updates, losses = [], []
        for examples in clients:
            network.set_weights(start)
            losses.append(train_epoch(network, examples, schedule, epoch))
            updates.append(Update(delta=subtract(network.weights(), start), examples=len(examples)))
        joined = add(start, weighted_mean(updates))
        network.set_weights(joined)
        write_atomically(checkpoint, safetensors.numpy.save(joined, metadata={"epochs": str(epoch + 1)}))
        log.info(
            "%s: epoch %d of %d, loss %.3f", checkpoint.stem, epoch + 1, schedule.epochs, sum(losses) / len(losses)
        )
