"""What `distil` and `reproduce policy` both take."""

from collections.abc import Callable
from pathlib import Path

import click

_OPTIONS = (
    click.option("--epochs", type=click.IntRange(min=1), default=6, help="The teacher's; in federation, its rounds."),
    click.option("--student-epochs", type=click.IntRange(min=1), default=4, help="Of distillation."),
    click.option(
        "--tuned-layers",
        type=click.IntRange(0, 12),
        default=0,
        help="How many of the teacher's top BERT layers learn. Each adds a minute an epoch on one core.",
    ),
    click.option(
        "--work",
        type=click.Path(file_okay=False, path_type=Path),
        default="runs/policy",
        help="Where progress is saved. The same command resumes from it.",
    ),
)


def training_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
