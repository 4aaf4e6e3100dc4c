"""The database that a command works on, and the name under which it enters the audit log."""

import getpass
import os
from pathlib import Path

import click

from agent.config import Config
from agent.gateway import database_path
from agent.store import Store

database_option = click.option(
    "--database",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A backup, or a file that `scan --learn` wrote, in place of the daemon's database.",
)


def open_database(config: Config, database: Path | None = None, *, create: bool = False) -> Store:
    """Stays open until the command ends."""
    store = Store(database or database_path(config), create=create)
    return click.get_current_context().with_resource(store)


def who() -> str:
    """The person at the shell, marked so that the name cannot be taken for a console account."""
    return f"shell:{os.environ.get('SUDO_USER') or getpass.getuser()}"
