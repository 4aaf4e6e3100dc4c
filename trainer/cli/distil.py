"""`dnpwatch-train distil`: the policy model, from its sentences."""

from pathlib import Path

import click

from trainer.cli.policy_options import training_options


@click.command()
@click.argument("output", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--head", type=click.Choice(["bilstm", "cnn", "dense"]), default="bilstm", help="The teacher's.")
@training_options
def command(output: Path, head: str, epochs: int, student_epochs: int, tuned_layers: int, work: Path) -> None:
    """Train the policy teacher, distil it, and write the student's int8 bundle to OUTPUT.

    The defaults rebuild the shipped model. The first run downloads both encoders from Hugging Face.
    """
    from agent.logs import log_to_stderr
    from trainer.policy import recipes
    from trainer.policy.shipping import build_bundle

    log_to_stderr()
    teacher = recipes.teacher(epochs, tuned_layers).with_head(head)
    bundle = build_bundle(teacher, recipes.student(student_epochs), work)
    bundle.write(output)
    figures = ", ".join(f"{name} {value:.3f}" for name, value in bundle.manifest.metrics.items())
    click.echo(f"Wrote {output}. On the development sentences: {figures}.")
