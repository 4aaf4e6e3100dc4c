"""`dnpwatch-train export`: a fitted flow model as a bundle."""

from pathlib import Path

import click

from agent.models.bundle import MAX_VERSION


@click.command()
@click.argument("run", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("bundle", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--key",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Sign with this Ed25519 private key. A gateway installs only signed bundles.",
)
@click.option("--version", type=click.IntRange(1, MAX_VERSION), default=1, help="Above any that this key has signed.")
@click.option("--description", default="", help="Shown in the gateway's list of models.")
def command(run: Path, bundle: Path, key: Path | None, version: int, description: str) -> None:
    """Quantize the model that `fit` wrote into RUN, and write it to BUNDLE.

    Nothing is written if int8 costs over half a point of validation accuracy.
    """
    from agent.models.signing import read_private_key, sign
    from agent.text import printable
    from trainer.flow.bundling import to_bundle
    from trainer.flow.runs import Run

    signer = read_private_key(key) if key else None
    network, validation, parent = Run.read(run)
    made = to_bundle(network, validation, version, parent, printable(description))
    (sign(made, signer) if signer else made).write(bundle)
    metrics, size = made.manifest.metrics, bundle.stat().st_size >> 10
    click.echo(
        f"Wrote {bundle}: version {version}, {'signed' if signer else 'unsigned'}, {size:,} KiB. "
        f"Validation accuracy is {metrics['validation_accuracy']:.4f} in int8, "
        f"and {metrics['float_validation_accuracy']:.4f} in floating point."
    )
