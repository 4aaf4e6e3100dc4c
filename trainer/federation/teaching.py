"""Teaching the flow model a site's labels, so that the update holds what is new at that site and nothing else.

Ordinary fine-tuning moves every site's weights the same way, towards the rehearsed windows, and Adam gives a faint
gradient as long a step as a strong one; a lone lesson is then lost in the merge. Here rehearsal only holds the model to
its own earlier answers, and plain gradient descent leaves alone whatever the lessons do not need.
"""

from typing import Final

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import cross_entropy

from agent.detect.model import decide
from agent.flows.schema import CLASSES, NORMAL
from trainer.flow import evidence
from trainer.flow.examples import Examples
from trainer.flow.network import FlowNetwork
from trainer.flow.training import rate_at

KNOWN: Final = 0.9  # a label that the model gives with this confidence is no lesson
STEPS: Final = 100  # and a further one for each lesson
LESSONS_PER_STEP: Final = 16
REHEARSED_PER_STEP: Final = 112
LESSON_WEIGHT: Final = 0.06  # against the rehearsal's 1; more learns no better, and forgets more
ATTACK_COPIES: Final = 3  # in the rehearsal, which has few windows of each attack and would otherwise let them slip
LEARNING_RATE: Final = 0.01
MOMENTUM: Final = 0.9
MAX_GRADIENT: Final = 10.0  # a window unlike any other must not throw the weights far in one step
SMOOTHING: Final = 0.002

# Each class's kind. The two sweep classes look the same on the wire, so either is right for both.
KINDS: Final = np.array(["DNP3_ENUMERATE" if name == "DNP3_INFO" else name for name in CLASSES])


def judge(network: FlowNetwork, examples: Examples) -> tuple[NDArray[np.bool], NDArray[np.float32]]:
    """For each example, whether the verdict is right, and its confidence."""
    verdicts, confidences = decide(network.probabilities(examples.features))
    return KINDS[verdicts] == KINDS[examples.labels], confidences


def teach(network: FlowNetwork, examples: Examples, rehearsal: Examples, proximal: float, seed: int) -> None:
    right, confidences = judge(network, examples)
    known = right & (confidences >= KNOWN)
    # A restart that is harmless on one link is so nowhere else. The gateway itself learns those labels, for that link.
    lessons = examples[~known & ~evidence.suspect(examples) & ~evidence.unfounded(examples)]
    if len(lessons):
        attacks = rehearsal[rehearsal.labels != CLASSES.index(NORMAL)]
        _descend(
            network,
            lessons,
            Examples.join([rehearsal, *[attacks] * (ATTACK_COPIES - 1), examples[known]]),
            proximal,
            seed,
        )


def _descend(network: FlowNetwork, lessons: Examples, rehearsal: Examples, proximal: float, seed: int) -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    arrays = (lessons.features, lessons.labels, rehearsal.features, network.run(rehearsal.features)[0])
    features, labels, rehearsed, answers = (torch.tensor(array, device=device) for array in arrays)
    parameters = list(network.to(device).parameters())
    anchors = [parameter.detach().clone() for parameter in parameters]
    chance, steps = np.random.default_rng(seed), STEPS + len(lessons)
    optimizer = torch.optim.SGD(parameters, LEARNING_RATE, MOMENTUM)
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * rate_at(step / steps)
        new, old = (
            chance.integers(len(lessons), size=LESSONS_PER_STEP),
            chance.integers(len(rehearsal), size=REHEARSED_PER_STEP),
        )
        logits = network.logits(torch.cat([features[new], rehearsed[old]]))
        loss = LESSON_WEIGHT * cross_entropy(logits[: len(new)], labels[new], label_smoothing=SMOOTHING)
        loss = loss + cross_entropy(logits[len(new) :], answers[old])
        if proximal:
            loss = loss + proximal / 2 * sum(
                (now - then).square().sum() for now, then in zip(parameters, anchors, strict=True)
            )
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT)
        optimizer.step()
    network.cpu()
