"""What `fit` and `evaluate` both take."""

from pathlib import Path

import click

data_argument = click.argument(
    "data", nargs=-1, required=True, metavar="DATA...", type=click.Path(exists=True, path_type=Path)
)
timeout_option = click.option(
    "--timeout",
    type=click.IntRange(1, 86_400),
    default=120,
    metavar="SECONDS",
    help="The length of a capture's windows; the gateway's is the default.",
)
