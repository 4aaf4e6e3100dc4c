"""`dnpwatch tokens`: what programs present to the API."""

import click

from agent.cli.database import open_database, who
from agent.cli.options import config_option
from agent.cli.terminal import local_time, print_table
from agent.config import Config
from agent.store import tokens

_SCOPES = click.Choice([scope.value for scope in tokens.SCOPES], case_sensitive=False)


@click.group()
def command() -> None:
    """Add, list and revoke API tokens."""


@command.command(epilog="\b\nScopes:\n" + "\n".join(f"  {scope:<10} {text}" for scope, text in tokens.SCOPES.items()))
@click.argument("name")
@click.option("--scope", "scopes", type=_SCOPES, metavar="SCOPE", multiple=True, required=True, help="Repeat for more.")
@click.option("--days", type=int, help="How long it lasts.  [default: until it is revoked]")
@config_option
def add(name: str, scopes: tuple[str, ...], days: int | None, config: Config) -> None:
    """Make a token and print it, this once."""
    with open_database(config, create=True).write() as db:
        secret = tokens.create(db, name, scopes, who(), days)
    click.echo(secret)


@command.command("list")
@config_option
def list_tokens(config: Config) -> None:
    """List the tokens, without their secrets."""
    with open_database(config).read() as db:
        issued = tokens.issued(db)

    def when(moment: int | None) -> str:
        return local_time(moment, config.site.time_zone) if moment else "never"

    rows = [(each.name, " ".join(each.scopes), when(each.last_used), when(each.expires)) for each in issued]
    print_table(["Name", "Scopes", "Last used", "Expires"], rows)
    if not issued:
        click.echo("There are no tokens.")


@command.command()
@click.argument("name")
@config_option
def revoke(name: str, config: Config) -> None:
    """Revoke a token, with effect at once."""
    with open_database(config).write() as db:
        tokens.revoke(db, name, who())
    click.echo(f"Revoked {name}.")
