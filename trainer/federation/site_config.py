"""The site trainer's configuration file."""

import tomllib
from pathlib import Path
from typing import Annotated, Final
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from agent.errors import UserError
from agent.models.bundle import Task

CONFIG_VERSION: Final = 1

_LOOPBACK: Final = ("127.0.0.1", "::1", "localhost")


class GatewayConfig(Struct, forbid_unknown_fields=True):
    url: str
    token: Annotated[str, Meta(pattern=r"^[!-~]+\Z")]
    certificate: Path | None = None  # None for one that the system's authorities vouch for

    def __post_init__(self) -> None:
        parts = urlsplit(self.url)
        secure = parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in _LOOPBACK)
        if not secure or not parts.hostname or parts.port == 0:
            raise ValueError("url must be https://HOST:PORT, because labels and the token cross the network")


class SiteConfig(Struct, forbid_unknown_fields=True):
    kit: Path
    gateway: Annotated[list[GatewayConfig], Meta(min_length=1)]
    state: Path = Path("/var/lib/dnpwatch-site")
    tasks: Annotated[set[Task], Meta(min_length=1)] = msgspec.field(default_factory=lambda: {"flow"})
    version: int = CONFIG_VERSION

    def __post_init__(self) -> None:
        if self.version > CONFIG_VERSION:
            raise ValueError(f"it has version {self.version}, and this dnpwatch reads {CONFIG_VERSION}. Upgrade it")
        if len({gateway.url for gateway in self.gateway}) < len(self.gateway):
            raise ValueError("two gateways have the same url")


def read_site_config(path: Path) -> SiteConfig:
    """Paths in the file are relative to its folder."""
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
        return msgspec.convert(table, SiteConfig, dec_hook=lambda _, text: path.parent / text)
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: it is not UTF-8 text. Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path}: {error}. `dnpwatch-train site --help` shows an example.") from error
