"""`dnpwatch policy`: the access-control statements in documents."""

import shutil
import textwrap
from itertools import groupby
from pathlib import Path

import click
import msgspec

from agent.errors import UserError
from agent.policy.document import MAX_FILE_BYTES, Document
from agent.policy.recognition import recognise

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("documents", metavar="DOCUMENT...", nargs=-1, required=True, type=_FILE)
@click.option("--json", "as_json", is_flag=True, help="Print every sentence, as one JSON object a line.")
@click.option("--model", type=_FILE, help="A policy bundle to use instead of the shipped one.")
def command(documents: tuple[Path, ...], as_json: bool, model: Path | None) -> None:
    """List the access-control statements in PDF, DOCX, Markdown, HTML or text files."""
    bundle = model.read_bytes() if model else None
    refused = False
    for path in documents:
        name = click.format_filename(path)
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        try:
            document = recognise(name, content, bundle)
        except UserError as error:
            click.echo(f"Error: {error}", err=True)
            refused = True
            continue
        (_print_json if as_json else _print_statements)(name, document)
        for warning in document.warnings:
            click.echo(f"Warning: {name}: {warning}", err=True)
    if refused:
        raise SystemExit(1)


def _print_json(name: str, document: Document) -> None:
    records = [{"document": name} | msgspec.structs.asdict(sentence) for sentence in document.sentences]
    click.echo(msgspec.json.Encoder().encode_lines(records), nl=False)


def _print_statements(name: str, document: Document) -> None:
    statements = [sentence for sentence in document.sentences if sentence.is_policy]
    click.secho(f"{name}: {len(statements):,} of {len(document.sentences):,} sentences control access", bold=True)
    width = min(shutil.get_terminal_size().columns, 120)
    for where, found in groupby(statements, lambda each: f"Page {each.page}" if each.page else each.heading):
        click.secho(f"\n{where}" if where else "", fg="cyan")
        for sentence in found:
            confidence = f"  {sentence.probability:4.0%}  "
            click.echo(textwrap.fill(sentence.text, width, initial_indent=confidence, subsequent_indent=" " * 8))
    click.echo()
