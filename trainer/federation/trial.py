"""Lab plants as federated sites: the labels that their operators might give, and the ways that a site can go bad."""

from collections.abc import Sequence
from functools import cache
from random import Random
from typing import Final

from agent.flows.schema import CLASSES, FEATURES, NORMAL, OTHER_ATTACK, SCHEMA_VERSION
from agent.times import MINUTE
from trainer.federation.aggregation import Weights, add, subtract
from trainer.federation.fleet import FixedGateway
from trainer.federation.flow_task import Document, FlowTask, LabelledWindow, labelled
from trainer.flow import evidence
from trainer.flow.shipping import scenario_examples
from trainer.lab.plant import draw_plant
from trainer.lab.scenarios import busy_scenario, training_scenario

FIRST_SEED: Final = 10_000  # past the plants that the shipped model was trained and validated on
LABELS: Final = 30  # three days of questions
NEW_LABELS: Final = 6
SCALED_MISTAKES: Final = 2

# Attacks that the shipped model has no class for, and the feature that shows a window to hold one.
NEW_ATTACKS: Final = {
    "function_sweep": "function_sweeps",
    "point_sweep": "point_sweeps",
    "malformed_burst": "malformed_messages",
}


@cache
def plant_windows(plant: int) -> list[LabelledWindow]:
    """A quarter of an hour at a plant, with four known attacks."""
    examples = scenario_examples(training_scenario(FIRST_SEED + plant))
    return labelled(examples[~evidence.unfounded(examples)])


@cache
def new_attack_windows(plant: int, attack: str) -> list[LabelledWindow]:
    scenario = busy_scenario(draw_plant(FIRST_SEED + plant, devices=4), 15 * MINUTE, [attack] * 4)
    examples = scenario_examples(scenario)
    shown = examples.features[:, FEATURES.index(NEW_ATTACKS[attack])] > 0
    return labelled(examples[shown & (examples.labels == CLASSES.index(OTHER_ATTACK))])


def operator_labels(plant: int, new_attack: str | None = None, seed: int = 0) -> list[LabelledWindow]:
    chance, windows = Random(seed), plant_windows(plant)
    taught = new_attack_windows(plant, new_attack)[:NEW_LABELS] if new_attack else []
    return [*chance.sample(windows, min(LABELS, len(windows))), *taught]


def flipped(labels: Sequence[LabelledWindow]) -> list[LabelledWindow]:
    return [LabelledWindow(OTHER_ATTACK if each.label == NORMAL else NORMAL, each.features) for each in labels]


def gateway_with(labels: list[LabelledWindow]) -> FixedGateway:
    return FixedGateway(Document(SCHEMA_VERSION, labels))


class Scaling(FlowTask):
    """A site that multiplies its update by a hundred."""

    def train(self, weights: Weights, examples: Sequence[LabelledWindow], proximal: float, seed: int) -> Weights:
        # An honest site with nothing new has no update to scale, so this one calls a few ordinary windows attacks.
        wrong = flipped([example for example in examples if example.label == NORMAL][:SCALED_MISTAKES])
        return add(weights, subtract(super().train(weights, wrong, proximal, seed), weights), 100)
