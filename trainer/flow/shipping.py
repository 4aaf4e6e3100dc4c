"""The recipe of the flow model and the reference windows that come with the package."""

from collections.abc import Iterable
from pathlib import Path
from typing import Final

import numpy as np
import safetensors.numpy

from agent.capture.formats import Reader
from agent.errors import UserError
from agent.events import Baseline, Window
from agent.files import write_atomically
from agent.flows.schema import CLASSES, NORMAL
from agent.models.bundle import Bundle
from agent.pipeline import Pipeline
from trainer.flow import evidence
from trainer.flow.bundling import to_bundle
from trainer.flow.examples import Examples
from trainer.flow.fitting import fit
from trainer.flow.sources import read_examples
from trainer.lab.scenarios import Scenario, training_scenario
from trainer.lab.simulation import Simulation

ITHACA_ATTACKS: Final = ("enumerate", "info", "init-data", "replay", "stop-app")
ITHACA_HOSTS: Final = ("attacker-01", "slave-01")  # slave-02 is what the model is measured on
TRAINING_PLANTS: Final = range(120)
REFERENCE_PLANTS: Final = range(300, 380)  # validate the model too, and are not trained on
# Every window that a gateway scores is compared with each reference window, so there are no more than it takes.
REFERENCE_NORMAL: Final = 1_400
REFERENCE_PER_ATTACK: Final = 125
DESCRIPTION: Final = "Trained on the ITHACA DNP3 captures and on lab plants"


def ithaca_examples(folder: Path) -> Examples:
    """Without the windows at the edges of each attack, whose label and content disagree."""
    captures = [folder / attack / f"{host}.pcap" for attack in ITHACA_ATTACKS for host in ITHACA_HOSTS]
    if missing := [capture for capture in captures if not capture.is_file()]:
        raise UserError(f"{missing[0]} is missing. docs/models.md says how the data set is laid out.")
    examples = read_examples(captures)
    return examples[~evidence.unfounded(examples) & ~evidence.suspect(examples)]


def lab_examples(seeds: Iterable[int]) -> Examples:
    examples = Examples.join([scenario_examples(training_scenario(seed)) for seed in seeds])
    return examples[~evidence.unfounded(examples)]  # the quiet windows between an attack's repeats


def write_reference(examples: Examples, path: Path) -> None:
    order = np.random.default_rng(0).permutation(len(examples))
    kept = [
        order[examples.labels[order] == label][: REFERENCE_NORMAL if name == NORMAL else REFERENCE_PER_ATTACK]
        for label, name in enumerate(CLASSES)
    ]
    reference = examples[order[np.isin(order, np.concatenate(kept))]]
    arrays = safetensors.numpy.save({"features": reference.features, "labels": reference.labels.astype(np.uint8)})
    write_atomically(path, arrays)


def build_bundle(training: Examples, validation: Examples) -> Bundle:
    scrambled = evidence.scramble(training, np.random.default_rng(0))
    network = fit(Examples.join([training, scrambled]), validation)
    return to_bundle(network, validation, description=DESCRIPTION)


def scenario_examples(scenario: Scenario) -> Examples:
    """A lab scenario's windows, as a gateway that knows the plant's redundant masters sees them."""
    simulation = Simulation(scenario)
    pipeline = Pipeline(baseline=Baseline(hosts=scenario.plant.declarations()))
    reader = Reader(pipeline)
    for block in simulation.blocks():
        reader.feed(block)
    windows = [event for batch in pipeline.finish() for event in batch if isinstance(event, Window)]
    labels = simulation.labels()
    return Examples.of([window.features for window in windows], [labels.label(window) for window in windows])
