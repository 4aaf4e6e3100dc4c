"""`dnpwatch status`."""

from collections.abc import Iterator
from typing import Final

import click
import msgspec

from agent import times
from agent.cli.database import open_database
from agent.cli.options import config_option
from agent.cli.terminal import local_time
from agent.config import Config
from agent.health import Health, InterfaceHealth
from agent.text import printable

HAS_PROBLEMS: Final = 1
NOT_RUNNING: Final = 3  # as `systemctl status` has it


@click.command()
@config_option
@click.option("--json", "as_json", is_flag=True, help="The whole health record, as one JSON object.")
def command(config: Config, as_json: bool) -> None:
    """Show the running daemon's health.

    The exit status is 0 when all is well, 1 when it reports a problem, and 3 when it is not running.
    """
    from agent.daemon import status

    health = status.ask(config.state)
    if health is None:
        click.echo(f"dnpwatch is not running on {config.state}. Start it: systemctl start dnpwatch", err=True)
        raise click.exceptions.Exit(NOT_RUNNING)
    if as_json:
        click.echo(msgspec.json.encode(health))
    else:
        _show(config, health)
    raise click.exceptions.Exit(HAS_PROBLEMS if health.problems else 0)


def _show(config: Config, health: Health) -> None:
    state = click.style("needs attention", "red") if health.problems else click.style("is healthy", "green")
    click.echo(f"dnpwatch {health.version} {state}. Running since {local_time(health.started, config.site.time_zone)}.")
    for part, problem in health.problems.items():
        click.secho(f"  ! {printable(part)}: {printable(problem)}", fg="red")
    click.echo()
    for name, text in (*_capture(config, health), *_state(config, health)):
        click.echo(f"  {printable(name):<11} {printable(text)}")


def _capture(config: Config, health: Health) -> Iterator[tuple[str, str]]:
    counters = health.capture.counters
    for interface in health.capture.interfaces:
        yield interface.name, _interface(interface, health.time)
    yield (
        "Traffic",
        f"packets a second: {health.packets_per_second:,.0f}; DNP3 messages: {counters.get('messages', 0):,}",
    )
    if health.learning_until is None:
        yield "Baseline", "learning starts with the first DNP3 packet"
    elif health.learning_until > health.time:
        yield "Baseline", f"learning until {local_time(health.learning_until, config.site.time_zone)}"
    else:
        yield "Baseline", "learned"


def _interface(interface: InterfaceHealth, now: int) -> str:
    counts = f"packets: {interface.packets:,}; dropped: {interface.kernel_drops:,}"
    if interface.last_packet is None:
        return counts
    return f"{counts}; the last {max(0, now - interface.last_packet) // times.SECOND:,} s ago"


def _state(config: Config, health: Health) -> Iterator[tuple[str, str]]:
    from agent.store import incidents, questions

    with open_database(config).read() as db:
        open_by_severity, asked = incidents.open_by_severity(db), questions.open_ids(db)
    urgent = open_by_severity[1] + open_by_severity[2]
    yield "Incidents", f"{open_by_severity.total():,} open, {urgent:,} of them calling for a person"
    yield "Questions", f"{len(asked)} waiting"
    yield "Model", health.flow_model
    yield "Disk", f"{health.database_bytes / 2**20:,.1f} MiB of database; {health.disk_free_bytes >> 20:,} MiB free"
    if config.outputs.eve.enabled:
        yield "EVE", str(config.eve_path)
    if config.outputs.syslog.host:
        sent, queued = (health.outputs.get(f"syslog_{outcome}", 0) for outcome in ("written", "queued"))
        yield "Syslog", f"{config.outputs.syslog.host}: {sent:,} sent, {queued:,} queued"
    if health.console_url:
        yield "Console", health.console_url
