"""`dnpwatch run`."""

import click
from msgspec import structs

from agent import config as configuration
from agent.cli.options import config_option, config_path
from agent.config import Config
from agent.errors import UserError


@click.command()
@config_option
@click.option("-i", "--interface", "interfaces", multiple=True, help="Watch this instead of capture.interfaces.")
@click.option("--check", is_flag=True, help="Check the configuration, and exit.")
def command(config: Config, interfaces: tuple[str, ...], check: bool) -> None:
    """Run the daemon: watch the interfaces, and serve the console.

    SIGHUP reloads the configuration. SIGTERM or Ctrl-C stores the open windows, then stops.
    """
    from agent import logs
    from agent.daemon import privileges
    from agent.daemon.capture_process import CaptureProcess
    from agent.daemon.taps import Taps

    path = config_path()
    config = _watching(config, interfaces)
    if check:
        return
    if not privileges.may_capture():
        raise UserError("Capturing needs CAP_NET_RAW. Run this with sudo, or try `dnpwatch demo`, which needs none.")
    logs.log_to_stderr()
    CaptureProcess(config, Taps(), lambda: _watching(configuration.load(path), interfaces)).run()


def _watching(config: Config, interfaces: tuple[str, ...]) -> Config:
    if not (names := tuple(dict.fromkeys(interfaces)) or config.capture.interfaces):
        raise UserError("There is no interface to watch. Set capture.interfaces in the configuration, or pass -i.")
    return structs.replace(config, capture=structs.replace(config.capture, interfaces=names))
