"""`dnpwatch-train fit`: a flow model from labelled windows."""

from pathlib import Path
from typing import TYPE_CHECKING, Final

import click

from agent.errors import UserError
from agent.flows.schema import FEATURES, PAPER_FEATURES
from trainer.cli.options import data_argument, timeout_option

if TYPE_CHECKING:
    from trainer.flow.examples import Examples

VALIDATION_SHARE: Final = 0.1


@click.command()
@data_argument
@click.option(
    "--out", "-o", type=click.Path(file_okay=False, path_type=Path), default="runs/flow", help="A new folder."
)
@click.option("--overwrite", is_flag=True, help="Replace an earlier run in that folder.")
@click.option(
    "--features",
    type=click.Choice(["all", "paper"]),
    help="The paper's columns with the evidence features, or alone.  [default: all that every file has]",
)
@click.option(
    "--from",
    "start",
    metavar="BUNDLE",
    help="Go on from this bundle, or from 'shipped', without forgetting its classes.",
)
@timeout_option
@click.option("--epochs", type=click.IntRange(1, 100_000), help="Passes over the windows.  [default: by their number]")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0)
def command(
    data: tuple[Path, ...],
    out: Path,
    overwrite: bool,
    features: str | None,
    start: str | None,
    timeout: int,
    epochs: int | None,
    seed: int,
) -> None:
    """Train a flow model, and report on a tenth of the windows that it has not seen.

    DATA is CSV files with the 100 flow columns and a Label, captures with their labels beside them, or folders of
    either. docs/models.md has the details.
    """
    from rich.console import Console
    from rich.progress import Progress

    from agent.models.bundle import Bundle
    from trainer.flow import evaluation, runs
    from trainer.flow.fitting import fit
    from trainer.flow.network import FlowNetwork
    from trainer.flow.sources import read_examples
    from trainer.flow.training import adapt

    if (out / runs.CARD).exists() and not overwrite:
        raise UserError(f"{out} holds an earlier run. Name another folder with --out, or pass --overwrite.")
    if start and (features or epochs):
        raise UserError(
            "--from keeps the bundle's features and has its own schedule. Leave out --features and --epochs."
        )
    parent = (Bundle.shipped("flow") if start == "shipped" else Bundle.read(Path(start))) if start else None
    network = FlowNetwork.from_bundle(parent) if parent else None
    examples = read_examples(data, timeout)
    inputs = network.inputs if network else {"all": FEATURES, "paper": PAPER_FEATURES, None: examples.inputs}[features]
    training, validation = _usable(examples.columns(inputs), fresh=not network).split(VALIDATION_SHARE, seed)
    if not len(validation):
        raise UserError(
            f"{len(training)} windows are too few to keep any for validation. Label at least six of a class."
        )
    out.mkdir(parents=True, exist_ok=True)  # a folder that cannot be made should fail now, not after training
    if network:
        adapt(network, training, seed=seed)
    else:
        console = Console(stderr=True)
        with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
            task = bar.add_task("Training", total=1)
            network = fit(training, validation, seed, epochs, lambda share: bar.update(task, completed=share))
    runs.Run(network, validation, parent.digest if parent else None).write(out)
    click.echo(evaluation.render(evaluation.evaluate(network.probabilities(validation.features), validation.labels)))
    click.echo(f"\nWrote {out}. To make a bundle of it: dnpwatch-train export {out} flow.bundle", err=True)


def _usable(examples: "Examples", fresh: bool) -> "Examples":
    from trainer.flow.evidence import unfounded

    kind = "with evidence features" if examples.inputs == FEATURES else "on the paper's columns alone"
    click.echo(f"Read {len(examples):,} windows, to train {kind}.", err=True)
    if examples.inputs == FEATURES and (dropped := examples[unfounded(examples)].counts()):
        listed = ", ".join(f"{count:,} {name}" for name, count in dropped.items())
        click.echo(f"Left out, since they hold no evidence of their attack: {listed}.", err=True)
        examples = examples[~unfounded(examples)]
    if fresh and len(examples.counts()) < 2:
        raise UserError("a new model needs windows of two classes or more. Add some, or pass `--from shipped`.")
    return examples
