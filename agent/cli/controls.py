"""`dnpwatch controls`: the control log."""

import sys
from pathlib import Path
from typing import Final

import click

from agent import addresses, text
from agent.cli.database import database_option, open_database
from agent.cli.options import config_option
from agent.cli.terminal import local_time, print_table
from agent.config import Config
from agent.dnp3.names import function_name
from agent.dnp3.objects import RELAY_OUTPUT
from agent.store import controls, inventory

LISTED: Final = 50  # a screenful or two


@click.command()
@click.option("--host", help="Only this master or outstation, by IP address.")
@click.option("--point", type=click.IntRange(0, 0xFFFF_FFFF), help="Only this point.")
@click.option("--since", metavar="TIME", help="Such as 2027-03-01 or '2027-03-01 14:30', in the site's time zone.")
@click.option("--until", metavar="TIME", help="Up to this time, not including it.")
@click.option("--limit", type=click.IntRange(1, 10**9), help=f"[default: {LISTED}, or all with --csv or --json]")
@click.option("--csv", "form", flag_value="csv", help="Print CSV.")
@click.option("--json", "form", flag_value="json", help="Print one JSON object a line.")
@config_option
@database_option
def command(
    host: str | None,
    point: int | None,
    since: str | None,
    until: str | None,
    limit: int | None,
    form: str | None,
    config: Config,
    database: Path | None,
) -> None:
    """List or export every control that a master sent, newest first."""
    zone = config.site.time_zone
    start, end = (text.moment(each, zone) if each else None for each in (since, until))
    wanted = controls.Filter(host=host and addresses.ip(host), point=point, since=start, until=end)
    with open_database(config, database).read() as db:
        names = inventory.names(db)
        if form:
            export = controls.export_csv if form == "csv" else controls.export_json
            sys.stdout.writelines(export(controls.newest(db, wanted, limit=limit), names))
            return
        shown = limit or LISTED
        found = list(controls.newest(db, wanted, limit=shown + 1))
    print_table(
        ["Time", "Master", "Outstation", "Request", "Operation", "Point", "Result"],
        (
            [
                local_time(control.time, zone),
                names.describe(control.master),
                names.describe(control.outstation, control.address),
                function_name(control.function),
                control.operation if control.group == RELAY_OUTPUT else f"set to {control.value:g}",
                control.point,
                controls.result(control),
            ]
            for control in found[:shown]
        ),
    )
    if not found:
        click.echo("No control matches.", err=True)
    elif len(found) > shown:
        click.echo("\nThere are older ones: see --limit, --until and --csv.", err=True)
