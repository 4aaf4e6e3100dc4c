"""`dnpwatch models`: which models the gateway runs, and changing them."""

from pathlib import Path

import click
import msgspec

from agent.cli.database import who
from agent.cli.options import config_option
from agent.cli.terminal import local_time, print_table
from agent.config import Config
from agent.errors import UserError
from agent.gateway import Gateway
from agent.models.bundle import Task, read_content
from agent.models.installed import TASKS, describe
from agent.store.models import Entry
from agent.text import printable

SHOWN_DIFFERENCES = 5


@click.group()
def command() -> None:
    """List, install, promote and roll back the gateway's models. A running daemon follows within a second."""


@command.command("list")
@config_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each model.")
def list_models(config: Config, as_json: bool) -> None:
    """Show the active models, those in shadow and where they differ, and those that a rollback brings back."""
    with Gateway(config) as gateway:
        entries = gateway.models.entries()
    if as_json:
        click.echo(msgspec.json.Encoder().encode_lines(entries), nl=False)
        return
    zone = config.site.time_zone
    print_table(
        ("Task", "State", "Id", "Origin", "Version", "Made", "Description"),
        [
            (e.task, e.state, e.id, e.origin, e.version, local_time(e.created, zone)[:10], e.description)
            for e in entries
        ],
    )
    for entry in entries:
        if entry.state == "shadow":
            _print_shadow_run(entry, zone)


@command.command()
@config_option
@click.argument("bundle", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def install(config: Config, bundle: Path) -> None:
    """Check a signed bundle and run it in shadow."""
    with Gateway(config) as gateway:
        try:
            entry = gateway.models.offer(read_content(bundle), who())
        except UserError as error:
            raise UserError(f"{bundle}: {error}") from error
    if entry.state == "shadow":
        click.echo(f"The {describe(entry)} is in shadow. To use it: dnpwatch models promote {entry.id}")
    else:
        click.echo(f"The {describe(entry)} is {entry.state}.")


@command.command()
@config_option
@click.argument("model_id", metavar="ID")
def promote(config: Config, model_id: str) -> None:
    """Make a model in shadow the active one."""
    with Gateway(config) as gateway:
        click.echo(f"The {describe(gateway.models.promote(model_id, who()))} is active.")


@command.command()
@config_option
@click.argument("model_id", metavar="ID")
def discard(config: Config, model_id: str) -> None:
    """Remove a model in shadow for good."""
    with Gateway(config) as gateway:
        click.echo(f"The {describe(gateway.models.discard(model_id, who()))} is discarded.")


@command.command()
@config_option
@click.argument("task", type=click.Choice(TASKS), default="flow")
def rollback(config: Config, task: Task) -> None:
    """Bring back the model that was active before; by default the flow model."""
    with Gateway(config) as gateway:
        click.echo(f"The {describe(gateway.models.rollback(task, who()))} is active again.")


def _print_shadow_run(entry: Entry, zone: str) -> None:
    tally = f"differs on {entry.differing:,} of {entry.compared:,}" if entry.compared else "has judged nothing yet"
    click.echo(f"\n{entry.id} {tally}. {printable(entry.hold)}".rstrip())
    for change, count in sorted(entry.changes.items(), key=lambda item: -item[1]):
        click.echo(f"{count:>8,}  {change.replace('>', ' becomes ')}")
    latest = entry.differences[-SHOWN_DIFFERENCES:]
    print_table(
        ("Time", "Active", "Shadow", "On"), [(local_time(d.time, zone), d.active, d.shadow, d.subject) for d in latest]
    )
