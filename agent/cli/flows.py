"""`dnpwatch flows`."""

import sys
from pathlib import Path

import click

from agent.cli.sources import captures_argument, from_files, timeout_option
from agent.events import Window
from agent.flows.columns import csv_row
from agent.flows.schema import COLUMNS
from agent.pipeline import Pipeline


@click.command("flows")
@captures_argument
@timeout_option
def command(captures: tuple[Path, ...], timeout: int) -> None:
    """Write the 100 flow columns of CAPTURES as CSV. `-` is standard input."""
    if not captures:
        raise click.UsageError("Name a capture file, or `-` for standard input.")
    header = ",".join(COLUMNS) + "\n"  # held back, so that a file that cannot be read prints nothing
    for batch in from_files(captures, Pipeline(timeout)):
        if rows := [csv_row(event) for event in batch if isinstance(event, Window)]:
            sys.stdout.write(header + "".join(rows))
            header = ""
    sys.stdout.write(header)
