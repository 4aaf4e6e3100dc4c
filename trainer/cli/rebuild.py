"""`dnpwatch-train rebuild`: the shipped flow model, from its sources."""

from pathlib import Path

import click


@click.command()
@click.argument("ithaca", type=click.Path(exists=True, file_okay=False, path_type=Path))
def command(ithaca: Path) -> None:
    """Train the shipped flow model again, and replace it and the reference windows in the package.

    ITHACA is the folder of the public DNP3 captures, laid out as docs/models.md describes.
    """
    from rich.console import Console
    from rich.progress import track

    from agent.detect.model import FlowModel
    from agent.models.bundle import shipped_path
    from agent.models.reference import REFERENCE_PATH
    from trainer.flow import shipping
    from trainer.flow.evaluation import evaluate, render
    from trainer.flow.examples import Examples

    console = Console(stderr=True)
    recorded = shipping.ithaca_examples(ithaca)
    simulated = shipping.lab_examples(track(shipping.TRAINING_PLANTS, "Training plants", console=console))
    validation = shipping.lab_examples(track(shipping.REFERENCE_PLANTS, "Reference plants", console=console))
    shipping.write_reference(validation, REFERENCE_PATH)
    with console.status("Training"):
        bundle = shipping.build_bundle(Examples.join([recorded, simulated]), validation)
    bundle.write(shipped_path("flow"))
    click.echo(render(evaluate(FlowModel(bundle).predict(validation.features)[0], validation.labels)))
    click.echo(f"\nTrained on {len(recorded):,} ITHACA and {len(simulated):,} lab windows.")
    click.echo(f"Wrote {shipped_path('flow')} and {REFERENCE_PATH}.")
