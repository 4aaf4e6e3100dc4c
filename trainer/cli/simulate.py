"""`dnpwatch-train simulate`: a whole federation on one machine."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Final

import click

from agent.errors import UserError
from agent.flows.schema import OTHER_ATTACK
from agent.mqtt.topics import COORDINATOR
from trainer.cli.coordinator import rule_option
from trainer.federation.report import print_report, read_report
from trainer.federation.rounds import Rules

MAX_SITES: Final = 250  # each takes three descriptors, and paho's select() fails past 1,024
PLANTS: Final = 10  # further sites label other windows of the same plants, since a plant takes a second to make
UNSEEN_PLANTS: Final = range(PLANTS, PLANTS + 3)
ATTACK: Final = "function_sweep"


@click.command()
@click.option("--sites", type=click.IntRange(2, MAX_SITES), default=5, help="Each labels windows of a lab plant.")
@click.option("--rounds", type=click.IntRange(1), default=2)
@rule_option
@click.option(
    "--bad", type=click.Choice(["flip", "scale"]), help="The last site flips its labels or scales its update."
)
@click.option("--keep", type=click.Path(file_okay=False, path_type=Path), help="Keep the state in this new folder.")
def command(sites: int, rounds: int, rule: str, bad: str | None, keep: Path | None) -> None:
    """Run a broker, a coordinator and some sites on loopback, over mutual TLS.

    The first site's operator has labelled an attack that the model does not know. See whether the others learn it.
    """
    import torch

    from trainer.federation import trial
    from trainer.federation.broker import LocalBroker
    from trainer.federation.fleet import Fleet
    from trainer.federation.flow_task import FlowTask
    from trainer.federation.merging import balanced_accuracy

    if keep and keep.exists() and any(keep.iterdir()):
        raise UserError(f"{keep} is not empty. Name a new folder.")
    torch.set_num_threads(1)  # the sites are threads already
    task, names = FlowTask(), [f"site{number + 1:0{len(str(sites))}}" for number in range(sites)]
    with ExitStack() as stack:
        folder = keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = stack.enter_context(LocalBroker(folder / "federation", names))
        click.echo(f"Making lab plants for {sites} sites. Only {names[0]} has met a function sweep.", err=True)
        labels = [trial.operator_labels(n % PLANTS, None if n else ATTACK, seed=n) for n in range(sites)]
        if bad == "flip":
            labels[-1] = trial.flipped(labels[-1])
        known = [window for plant in UNSEEN_PLANTS for window in trial.plant_windows(plant)]
        new = [window for plant in UNSEEN_PLANTS for window in trial.new_attack_windows(plant, ATTACK)]
        gateways = {name: [trial.gateway_with(own)] for name, own in zip(names, labels, strict=True)}
        odd = {names[-1]: trial.Scaling()} if bad == "scale" else None
        fleet = stack.enter_context(Fleet(broker, folder, task, gateways, Rules(rule=rule), odd))
        for number in range(rounds + 1):
            heading = f"Round {number}, {fleet.run_round().outcome}" if number else "Shipped model"
            weights = fleet.series.model.weights
            click.echo(
                f"{heading}. On unseen plants: balanced accuracy {balanced_accuracy(task.recalls(weights, known)):.3f}"
                f", function sweeps detected {task.recalls(weights, new)[OTHER_ATTACK]:.0%}."
            )
        print_report(read_report(folder / COORDINATOR))
