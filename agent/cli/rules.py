"""`dnpwatch rules`: access rules from a terminal."""

import sys
from pathlib import Path

import click

from agent import text
from agent.cli.database import open_database, who
from agent.cli.options import config_option
from agent.cli.terminal import local_time, print_table
from agent.config import Config
from agent.rules.enforcement import Conflict, RuleSet
from agent.store import inventory, rules

_ID = click.IntRange(1, 2**63 - 1)


@click.group()
def command() -> None:
    """List, import, export and approve access rules."""


@command.command("list")
@config_option
def list_rules(config: Config) -> None:
    """Show the approved and proposed rules, and their conflicts."""
    from agent.policy.statements import Statements

    with open_database(config).read() as db:
        view = Statements(db)
        outdated = view.outdated()
    click.echo(f"{len(view.entries):,} rules" if view.entries else "No rules yet. Import some, or use the console.")
    rows = [(e.id, e.state, e.rule.describe(), e.rule.source.place if e.rule.source else "") for e in view.entries]
    print_table(["id", "state", "rule", "source"], rows)
    for entry in view.entries:
        for name in view.lost_names(entry):
            click.echo(f"Rule {entry.id} names {name!r}, which is no longer in the inventory.")
        if entry.id in outdated:
            click.echo(f"Rule {entry.id} enforces a statement that its document no longer has.")
    _print_conflicts(RuleSet({e.id: e.rule for e in view.entries}, view.directory, config.site.time_zone).conflicts())


@command.command("export")
@config_option
def export(config: Config) -> None:
    """Print the approved rules as a file for `rules import` and `scan --rules`."""
    from agent.policy.exchange import export_rules

    with open_database(config).read() as db:
        sys.stdout.buffer.write(export_rules(db, config.site.time_zone).encode())


@command.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@config_option
def import_file(file: Path, config: Config) -> None:
    """Propose the rules in FILE. None is enforced until it is approved."""
    from agent.policy.exchange import import_rules
    from agent.rules.file import MAX_BYTES

    with file.open("rb") as stream, open_database(config).write() as db:
        import_rules(db, stream.read(MAX_BYTES + 1), str(file), config.site.time_zone, who())
        waiting = " ".join(str(entry.id) for entry in rules.entries(db, "proposed"))
    click.echo(
        f"Imported. To enforce what is proposed: dnpwatch rules approve {waiting}" if waiting else "Nothing new."
    )


@command.command("preview")
@click.argument("rule_id", metavar="ID", type=_ID)
@config_option
def preview_rule(rule_id: int, config: Config) -> None:
    """Show what a rule would have flagged in the stored history."""
    from agent.policy.preview import CANDIDATE, preview

    zone = config.site.time_zone
    with open_database(config).read() as db:
        result, names = preview(db, rules.standing(db, rule_id).rule, zone, rule_id), inventory.names(db)
    click.echo(text.printable(result.rule.describe()))
    history = f"since {local_time(result.history_since, zone)}" if result.history_since else "in an empty history"
    click.echo(f"Would have flagged {result.count:,} {history}.")
    rows = [
        (names.describe(act.subject), act.action, names.describe(act.outstation, act.address), found.count, last)
        for found in result.findings
        for act, last in [(found.act, local_time(found.last, zone))]
    ]
    print_table(["who", "action", "outstation", "times", "last"], rows)
    _print_conflicts(
        [
            Conflict(*(rule_id if each == CANDIDATE else each for each in (c.permitting, c.denying)))
            for c in result.conflicts
        ]
    )


@command.command()
@click.argument("rule_ids", metavar="ID...", nargs=-1, required=True, type=_ID)
@config_option
def approve(rule_ids: tuple[int, ...], config: Config) -> None:
    """Enforce proposed rules. A running daemon applies them within a second."""
    with open_database(config).write() as db:
        rules.approve(db, list(rule_ids), who())
        conflicts = RuleSet(rules.approved(db), rules.directory(db), config.site.time_zone).conflicts()
    click.echo("Approved.")
    _print_conflicts(conflicts)


@command.command()
@click.argument("rule_id", metavar="ID", type=_ID)
@config_option
def withdraw(rule_id: int, config: Config) -> None:
    """Stop enforcing a rule, or turn down a proposed one."""
    with open_database(config).write() as db:
        rules.withdraw(db, rule_id, who())
    click.echo("Withdrawn.")


@command.command("coverage")
@click.option(
    "--since", metavar="TIME", help="The period's start, such as 2025-03-01.  [default: 90 days before its end]"
)
@click.option("--until", metavar="TIME", help="The period's end.  [default: now]")
@config_option
def coverage_report(since: str | None, until: str | None, config: Config) -> None:
    """Print the coverage report as CSV."""
    from agent.policy import coverage

    start, end = (text.moment(given, config.site.time_zone) if given else None for given in (since, until))
    with open_database(config).read() as db:
        sys.stdout.writelines(coverage.report_csv(coverage.report(db, start, end)))


def _print_conflicts(conflicts: list[Conflict]) -> None:
    for conflict in conflicts:
        click.echo(
            f"Conflict: rule {conflict.denying} denies some of what rule {conflict.permitting} allows, and wins."
        )
