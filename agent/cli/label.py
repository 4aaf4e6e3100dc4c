"""`dnpwatch label`: the console's questions, in a terminal."""

import shutil
import sys
import textwrap
from typing import TYPE_CHECKING

import click

from agent import times
from agent.cli.database import open_database, who
from agent.cli.options import config_option
from agent.cli.terminal import local_time, print_table
from agent.config import Config
from agent.errors import UserError
from agent.learning import answers
from agent.learning.choices import PLAIN_NAMES
from agent.store import Store, labels, questions
from agent.text import printable

if TYPE_CHECKING:
    from agent.learning.prompts import Prompt

_UNDO, _LATER, _QUIT = "u", "l", "q"


@click.command()
@click.option("--undo", is_flag=True, help="Take back your last answer, and stop.")
@click.option("--history", is_flag=True, help="List the latest answers, and stop.")
@config_option
def command(undo: bool, history: bool, config: Config) -> None:
    """Answer the gateway's questions, one key each. The daemon learns from each at once."""
    store = open_database(config)
    if history:
        _print_history(store, config.site.time_zone)
    elif undo:
        _undo(store)
    else:
        _ask_all(store, config.site.time_zone)


def _ask_all(store: Store, zone: str) -> None:
    from agent.learning.prompts import prompt

    later: set[int] = set()
    reopened = None
    key = ""
    while key != _QUIT:
        with store.read() as db:
            ids = [question_id for question_id in questions.open_ids(db) if question_id not in later]
            asked = prompt(db, reopened if reopened and reopened in ids else ids[0]) if ids else None
        if asked is None and not key:
            click.echo("No questions are waiting.")
            return
        keys = _print_prompt(asked, len(ids), zone) if asked else _print_end(len(later))
        key = _read_key(keys)
        try:
            if key == _UNDO:
                reopened = _undo(store)
            elif asked and key == _LATER:
                later.add(asked.id)
            elif asked and key != _QUIT:
                _answer(store, asked, key)
        except UserError as error:
            click.secho(printable(str(error)), fg="yellow")


def _answer(store: Store, asked: "Prompt", key: str) -> None:
    choice = next(choice for choice in asked.choices if choice.key == key)
    with store.write() as db:
        answers.answer(db, asked.id, choice.label, who())
    click.secho(f"Saved: {choice.text}.", fg="green")


def _undo(store: Store) -> int | None:
    with store.write() as db:
        label = answers.undo(db, who())
    click.secho(printable(f"Undone: {PLAIN_NAMES[label.label]}, for {label.about}."), fg="green")
    return label.question_id


def _read_key(allowed: list[str]) -> str:
    while True:
        key = click.getchar() if sys.stdin.isatty() else sys.stdin.read(1) or _QUIT
        if key.lower() in allowed:
            return key.lower()


def _print_prompt(asked: "Prompt", left: int, zone: str) -> list[str]:
    click.secho(f"\nQuestion {asked.id}, of {left} open", fg="cyan")
    click.secho(_wrapped(asked.title), bold=True)
    click.echo(_wrapped(asked.why))
    if asked.quote:
        click.echo("\n" + _wrapped(f'"{asked.quote}"', "  "))
    if asked.start is not None:
        _print_exchange(asked, local_time(asked.start, zone))
        _print_list("What differs from usual", asked.differences)
    _print_list("The model's guesses", [f"{guess.probability:4.0%}  {guess.text}" for guess in asked.guesses])
    keys = {choice.key: choice.text for choice in asked.choices}
    _print_list("Your answer", [f"[{key}] {text}" for key, text in keys.items()])
    click.echo(f"  [{_LATER}] Later   [{_UNDO}] Undo the last answer   [{_QUIT}] Quit")
    return [*keys, _LATER, _UNDO, _QUIT]


def _print_exchange(asked: "Prompt", start: str) -> None:
    click.secho(f"\nWhat was said, from {start}", bold=True)
    for step in asked.timeline:
        speaker = "master" if step.from_master else "outstation"
        text = step.text + (f"  x{step.repeats:,}" if step.repeats > 1 else "")
        lead = f"{'*' if step.notable else ' '} {step.offset / times.SECOND:7.2f} s  {speaker:<10}  "
        click.secho(_wrapped(text, lead), fg="yellow" if step.notable else None)
    if asked.left_out:
        click.echo(f"  and {asked.left_out:,} more messages")
    if not asked.timeline:
        click.echo("  Its packets were no longer in memory.")


def _print_list(heading: str, lines: list[str]) -> None:
    click.secho(f"\n{heading}", bold=True)
    for line in lines:
        click.echo(_wrapped(line, "  "))


def _print_end(later: int) -> list[str]:
    click.echo(f"\nNo more questions{f', but for {later} left for later' if later else ''}.")
    click.echo(f"  [{_UNDO}] Undo the last answer   [{_QUIT}] Quit")
    return [_UNDO, _QUIT]


def _print_history(store: Store, zone: str) -> None:
    with store.read() as db:
        latest = labels.recent(db)
    rows = (
        [
            local_time(e.time, zone),
            e.who,
            PLAIN_NAMES[e.label],
            e.about,
            f"Undone by {e.undone_by}." if e.undone_by else e.held,
        ]
        for e in latest
    )
    print_table(["Time", "Who", "Answer", "About", "Note"], rows)
    if not latest:
        click.echo("Nothing has been answered yet.")


def _wrapped(text: str, lead: str = "") -> str:
    width = min(max(shutil.get_terminal_size().columns, 40), 120)
    return textwrap.fill(printable(text), width, initial_indent=lead, subsequent_indent=" " * len(lead))
