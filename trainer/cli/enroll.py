"""`dnpwatch-train enroll`: the authority, the kits, and the broker's configuration."""

from pathlib import Path

import click

from agent.cli.terminal import print_table
from agent.mqtt.topics import COORDINATOR, is_gateway
from agent.times import to_datetime
from trainer.federation.enrolment import BROKER, BROKER_HOME, Federation

folder_option = click.option(
    "--folder",
    type=click.Path(file_okay=False, path_type=Path),
    default="federation",
    help="The federation's folder. It holds every private key: keep it off the network.",
)


@click.group()
def command() -> None:
    """Make and revoke the kits that admit sites to a federation."""


@command.command()
@click.argument("host")
@click.option("--port", type=click.IntRange(1, 65535), default=8883, help="The broker's port.")
@click.option("--broker-home", default=BROKER_HOME, help="Where the broker's kit will stand on its machine.")
@folder_option
def init(host: str, port: int, broker_home: str, folder: Path) -> None:
    """Start a federation whose broker its sites reach at HOST."""
    federation = Federation.create(folder, host, port, broker_home)
    click.echo(f"Broker's kit: {federation.kit(BROKER)} (install it as {broker_home})")
    click.echo(f"Coordinator's kit: {federation.kit(COORDINATOR)}")
    click.echo("Next: dnpwatch-train enroll add SITE SITE.GATEWAY")


@command.command()
@click.argument("names", nargs=-1, required=True)
@folder_option
def add(names: tuple[str, ...], folder: Path) -> None:
    """Make kits: SITE for a site's trainer, and SITE.GATEWAY for each of its gateways."""
    federation = Federation(folder)
    federation.enrol(sorted(names))
    for name in sorted(names):
        click.echo(f"Kit for {name}: {federation.kit(name)}")
    _ask_for_reload(federation)


@command.command()
@click.argument("name")
@folder_option
def renew(name: str, folder: Path) -> None:
    """Give NAME a new certificate. The old one works until it expires."""
    federation = Federation(folder)
    federation.renew(name)
    click.echo(f"Install {federation.kit(name)} over the old kit, and restart {name}.")


@command.command()
@click.argument("name")
@folder_option
def revoke(name: str, folder: Path) -> None:
    """Shut out a gateway, or a site with all its gateways."""
    federation = Federation(folder)
    click.echo(f"Revoked {', '.join(federation.revoke(name))}.")
    _ask_for_reload(federation)


@command.command("list")
@folder_option
def list_members(folder: Path) -> None:
    """Show who is enrolled, and until when."""
    rows = []
    for name, member in Federation(folder).register.members.items():
        role = name if name in (BROKER, COORDINATOR) else "gateway" if is_gateway(name) else "site trainer"
        rows.append((name, role, f"{to_datetime(member.expires):%Y-%m-%d}"))
    print_table(("name", "role", "valid until"), rows)


def _ask_for_reload(federation: Federation) -> None:
    click.echo(f"To take effect: copy acl and revoked.crl from {federation.kit(BROKER)} to the broker, and restart it.")
