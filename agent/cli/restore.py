"""`dnpwatch restore`."""

from pathlib import Path

import click

from agent.cli.database import who
from agent.cli.options import config_option
from agent.config import Config
from agent.gateway import database_path
from agent.store import backups


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@config_option
def command(file: Path, config: Config) -> None:
    """Put a backup in place of the gateway's state. Stop the daemon first."""
    replaced = backups.restore(file, database_path(config), who())
    click.echo(f"Restored {file} to {config.state}.")
    if replaced:
        click.echo(f"The database that it replaced is now {replaced}. Delete it when you no longer need it.")
