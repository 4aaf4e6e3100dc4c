"""`dnpwatch-train evaluate`: a flow model's verdicts against labels."""

from pathlib import Path

import click
import msgspec

from trainer.cli.options import data_argument, timeout_option


@click.command()
@data_argument
@click.option(
    "--model",
    type=click.Path(exists=True, path_type=Path),
    help="A bundle, or a folder that `fit` wrote.  [default: the shipped model]",
)
@timeout_option
@click.option("--json", "as_json", is_flag=True, help="Print the figures as one JSON object.")
def command(data: tuple[Path, ...], model: Path | None, timeout: int, as_json: bool) -> None:
    """Print a flow model's figures for each class, and its confusion matrix. DATA is as for `fit`."""
    from agent.detect.model import FlowModel
    from agent.models.bundle import Bundle, shipped_path
    from trainer.flow.evaluation import evaluate, render, score
    from trainer.flow.sources import read_examples

    if model and model.is_dir():
        from trainer.flow.runs import Run  # a bundle needs no torch

        network = Run.read(model).network
        run, inputs = network.run, list(network.inputs)
    else:
        bundle = Bundle.read(model or shipped_path("flow"))
        run, inputs = FlowModel(bundle).run, bundle.manifest.inputs
    examples = read_examples(data, timeout)
    figures = evaluate(score(run, inputs, examples), examples.labels)
    click.echo(msgspec.json.encode(figures) if as_json else render(figures))
