"""`dnpwatch doctor`."""

from typing import Final

import click

from agent.cli.options import config_option, config_path
from agent.config import Config
from agent.text import printable

_COLOURS: Final = {"ok": "green", "warn": "yellow", "FAIL": "red"}


@click.command()
@config_option
@click.option("-i", "--interface", "interfaces", multiple=True, help="Check this instead of capture.interfaces.")
@click.option("--seconds", type=click.FloatRange(0, 3600), default=10, help="How long to listen for DNP3, at most.")
def command(config: Config, interfaces: tuple[str, ...], seconds: float) -> None:
    """Check the installation and the mirror port.

    It only listens, and may run beside the daemon. The exit status is 1 if a check fails.
    """
    from agent.daemon.checks import examine

    failed = False
    for topic, finding in examine(config, config_path(), interfaces or config.capture.interfaces, seconds):
        failed |= finding.grade == "FAIL"
        grade = click.style(f"{finding.grade:<4}", _COLOURS[finding.grade])
        click.echo(f"{grade}  {printable(topic):<14} {printable(finding.text)}")
    raise click.exceptions.Exit(int(failed))
