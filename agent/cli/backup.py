"""`dnpwatch backup`."""

from pathlib import Path

import click

from agent.cli.database import open_database, who
from agent.cli.options import config_option
from agent.config import Config
from agent.store import backups


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@config_option
def command(file: Path, config: Config) -> None:
    """Copy the gateway's state to a new FILE, while the daemon runs.

    It holds incidents, labels, the baseline, accounts and installed models, but no configuration file or key.
    """
    backups.write(open_database(config), file, who())
    click.echo(f"Wrote and checked {file} ({file.stat().st_size / 2**20:,.1f} MiB).")
