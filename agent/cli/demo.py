"""`dnpwatch demo`."""

import logging
import secrets
import socket
import tempfile
from functools import partial
from pathlib import Path
from typing import Final

import click

from agent import config as configuration
from agent import samples
from agent.config import BaselineConfig, Config, ConsoleConfig, SiteConfig, SurveyConfig
from agent.errors import UserError

ACCOUNT: Final = "demo"
LEARNING_HOURS: Final = 1  # the bundled capture's first hour is clean


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), help="The console's port.  [default: 8420, or any that is free]")
def command(port: int | None) -> None:
    """Try the daemon and the console on a simulated plant.

    It needs no privileges and no set-up, and leaves nothing behind.
    """
    from agent import logs
    from agent.daemon.capture_process import CaptureProcess
    from agent.daemon.replay import Replay

    logs.log_to_stderr(logging.ERROR)
    with tempfile.TemporaryDirectory(prefix="dnpwatch-demo-") as folder:
        config = configuration.defaults(
            Path(folder),
            site=SiteConfig(name="Demonstration plant"),
            baseline=BaselineConfig(learning_hours=LEARNING_HOURS),
            survey=SurveyConfig(enabled=False),
            console=ConsoleConfig(port=_free_port(port)),
        )
        password = _furnish(config)
        CaptureProcess(config, Replay(), None, ACCOUNT, partial(_welcome, password, config.state)).run()


def _free_port(wanted: int | None) -> int:
    usual = ConsoleConfig()
    port = usual.port if wanted is None else wanted
    try:
        socket.create_server((usual.address, port)).close()
    except OSError as error:
        if wanted is not None:
            raise UserError(f"Port {port} is taken or reserved. Choose another, or leave --port out.") from error
        return 0
    return port


def _furnish(config: Config) -> str:
    """Names the plant's devices and makes the account. Returns its password."""
    from agent.gateway import Gateway
    from agent.store import accounts, inventory

    password = secrets.token_urlsafe(12)
    with Gateway(config) as gateway, gateway.store.write() as db:
        inventory.import_csv(db, samples.DEMO_INVENTORY.read_bytes(), samples.DEMO_INVENTORY.name, ACCOUNT)
        accounts.create(db, ACCOUNT, accounts.Role.ADMIN, password, ACCOUNT)
    (config.state / "dnpwatch.toml").write_text('[store]\nfolder = "."\n')
    return password


def _welcome(password: str, folder: Path, link: str) -> None:
    click.echo(
        f"Four hours of a simulated plant are waiting, and its traffic goes on. Open\n\n"
        f"    {click.style(link, bold=True)}\n\n"
        f"That link signs you in once. After that, sign in as {ACCOUNT} with the password {password}\n"
        f"Other commands work on it too: dnpwatch label --config {folder / 'dnpwatch.toml'}\n"
        f"To hold the traffic to a policy, upload {samples.DEMO_POLICY} under Documents.\n"
        "Ctrl-C stops it and deletes its data."
    )
