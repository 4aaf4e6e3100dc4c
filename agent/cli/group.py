"""A command group with one module for each command, imported only when it is called."""

import importlib
import pkgutil
from typing import Any

import click

from agent.errors import UserError


class PackageGroup(click.Group):
    """Offers every module of a package as a command: `scan.py` defines `command`, which becomes `scan`."""

    def __init__(self, package: str, **options: Any) -> None:
        super().__init__(context_settings={"help_option_names": ["-h", "--help"], "show_default": True}, **options)
        self.package = package

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for name in self._modules() if self.get_command(ctx, name)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._modules():
            return None
        command: click.Command | None = getattr(importlib.import_module(f"{self.package}.{cmd_name}"), "command", None)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            if error.filename is None:
                raise
            raise click.ClickException(f"{error.filename}: {error.strerror}.") from error

    def _modules(self) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(importlib.import_module(self.package).__path__)]
