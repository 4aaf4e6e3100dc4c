"""The `--config` option of every command that works on a gateway's state."""

import os
from pathlib import Path
from typing import Final

import click

from agent import config
from agent.errors import UserError

_PATH_KEY: Final = f"{__name__}.path"


def config_path() -> Path | None:
    """The file that the running command's `--config` stands for; None where the defaults apply."""
    path: Path | None = click.get_current_context().meta[_PATH_KEY]
    return path


def _load(context: click.Context, _: click.Parameter, path: Path | None) -> config.Config:
    try:
        if path is None and config.SYSTEM_FILE.exists():
            path = config.SYSTEM_FILE
        loaded = config.load(path)
    except PermissionError as error:
        raise UserError(f"{error.filename}: permission denied. Run this command with sudo.") from error
    context.meta[_PATH_KEY] = path
    if os.geteuid() == 0:
        context.call_on_close(lambda: _return_to_owner(loaded.state))
    return loaded


def _return_to_owner(state: Path) -> None:
    """What a command made under sudo must stay writable by the service's own user."""
    if not state.is_dir() or (owner := state.stat()).st_uid == 0:
        return
    for _, folders, files, parent in os.fwalk(state):
        for name in folders + files:
            try:
                found = os.stat(name, dir_fd=parent, follow_symlinks=False)
                if found.st_uid == 0 and (name in folders or found.st_nlink == 1):
                    os.chown(name, owner.st_uid, owner.st_gid, dir_fd=parent, follow_symlinks=False)
            except FileNotFoundError:  # the running daemon removed it
                continue


config_option = click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    envvar="DNPWATCH_CONFIG",
    callback=_load,
    help=f"The configuration file.  [default: $DNPWATCH_CONFIG, or {config.SYSTEM_FILE} if it exists]",
)
