"""`dnpwatch users`: the accounts that may sign in to the console."""

import sys

import click

from agent.cli.database import open_database, who
from agent.cli.options import config_option
from agent.cli.terminal import local_time, print_table
from agent.config import Config
from agent.store import accounts
from agent.store.accounts import Role

_ROLES = click.Choice([role.value for role in Role], case_sensitive=False)


@click.group()
def command() -> None:
    """Add and change console accounts. Passwords are asked for, or read from a pipe."""


@command.command()
@click.argument("name")
@click.option("--role", type=_ROLES, required=True, help="A viewer only looks, an operator triages, an admin does all.")
@config_option
def add(name: str, role: str, config: Config) -> None:
    """Add an account."""
    store, password = open_database(config, create=True), _new_password()
    with store.write() as db:
        account = accounts.create(db, name, Role(role), password, who())
    click.echo(f"Added {account.name} as {account.role}.")


@command.command("list")
@config_option
def list_accounts(config: Config) -> None:
    """List the accounts."""
    with open_database(config).read() as db:
        everyone = accounts.everyone(db)
    zone = config.site.time_zone
    rows = [(each.name, each.role, local_time(each.last_login or 0, zone) or "never") for each in everyone]
    print_table(["Name", "Role", "Last sign-in"], rows)
    if not everyone:
        click.echo("There are no accounts. Add one with `dnpwatch users add NAME --role admin`.")


@command.command()
@click.argument("name")
@config_option
def password(name: str, config: Config) -> None:
    """Set a new password, and sign the account out everywhere."""
    store = open_database(config)
    with store.read() as db:
        account = accounts.require(db, name)
    new = _new_password()
    with store.write() as db:
        accounts.set_password(db, account.name, new, who())
    click.echo(f"Changed the password of {account.name}.")


@command.command()
@click.argument("name")
@click.argument("role", type=_ROLES)
@config_option
def role(name: str, role: str, config: Config) -> None:
    """Change an account's role, with effect at once."""
    with open_database(config).write() as db:
        accounts.set_role(db, name, Role(role), who())
    click.echo(f"{name} is now {role}.")


@command.command()
@click.argument("name")
@config_option
def remove(name: str, config: Config) -> None:
    """Remove an account. Its labels and audit entries stay."""
    with open_database(config).write() as db:
        accounts.remove(db, name, who())
    click.echo(f"Removed {name}.")


def _new_password() -> str:
    """Never an option, which the process list and the shell's history would show."""
    if sys.stdin.isatty():
        return str(click.prompt("Password", hide_input=True, confirmation_prompt=True))
    return sys.stdin.readline().rstrip("\r\n")
