"""The gateway's one configuration file. `dnpwatch.toml` beside this module explains every key."""

import difflib
import ipaddress
import os
import re
import tomllib
import zoneinfo
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Final, Literal, get_args, get_origin

import msgspec
from msgspec import Meta, Struct, field

from agent.errors import UserError

VERSION: Final = 1
SYSTEM_FILE: Final = Path("/etc/dnpwatch/dnpwatch.toml")
TEMPLATE: Final = Path(__file__).with_name("dnpwatch.toml")
MAX_FILE_BYTES: Final = 1 << 20  # hundreds of times the commented template

Port = Annotated[int, Meta(ge=0, le=65535)]
Positive = Annotated[int, Meta(ge=1, le=1_000_000)]
InterfaceName = Annotated[str, Meta(min_length=1, max_length=15)]  # the kernel's IFNAMSIZ


class _Section(Struct, frozen=True, kw_only=True):
    pass


class CaptureConfig(_Section, frozen=True):
    interfaces: tuple[InterfaceName, ...] = ()
    window_seconds: Annotated[int, Meta(ge=1, le=3600)] = 120
    silence_seconds: Positive = 300
    max_connections: Annotated[int, Meta(ge=256, le=1_000_000)] = 8192
    history_mib: Annotated[int, Meta(ge=1, le=1024)] = 12


class BaselineConfig(_Section, frozen=True):
    learning_hours: Annotated[float, Meta(ge=0, le=8760)] = 24.0


class SiteConfig(_Section, frozen=True):
    name: str = ""
    time_zone: str = "UTC"


class StoreConfig(_Section, frozen=True):
    folder: Path = field(default_factory=lambda: _user_state() / "dnpwatch")
    max_mib: Annotated[int, Meta(ge=16, le=1_000_000)] = 2048
    window_days: Positive = 30
    incident_days: Annotated[int, Meta(ge=90, le=36_500)] = 400


class EveConfig(_Section, frozen=True):
    enabled: bool = True
    path: Path | None = None  # None for eve.json in the state folder
    flows: bool = True
    max_mib: Positive = 64
    keep: Annotated[int, Meta(ge=1, le=100)] = 4


class SyslogConfig(_Section, frozen=True):
    host: str = ""  # empty for no syslog
    port: Port = 0  # 0 for the transport's usual port
    transport: Literal["udp", "tcp", "tls"] = "tls"
    format: Literal["rfc5424", "cef"] = "rfc5424"
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    queue_mib: Positive = 64


class OutputsConfig(_Section, frozen=True):
    eve: EveConfig = EveConfig()
    syslog: SyslogConfig = SyslogConfig()


class SurveyConfig(_Section, frozen=True):
    enabled: bool = True


class ConsoleConfig(_Section, frozen=True):
    enabled: bool = True
    address: str = "127.0.0.1"
    port: Port = 8420
    host_names: tuple[str, ...] = ()
    cert_file: Path | None = None
    key_file: Path | None = None


class QuestionsConfig(_Section, frozen=True):
    per_day: Annotated[int, Meta(ge=0, le=1000)] = 10


class ModelsConfig(_Section, frozen=True):
    auto_promote: bool = False
    shadow_hours: Annotated[float, Meta(ge=0, le=8760)] = 24.0
    coordinator_key: Path | None = None
    site_key: Path | None = None


class MqttConfig(_Section, frozen=True):
    kit: Path | None = None  # None for a gateway that works alone


class Config(_Section, frozen=True):
    version: int = VERSION
    capture: CaptureConfig = CaptureConfig()
    baseline: BaselineConfig = BaselineConfig()
    site: SiteConfig = SiteConfig()
    store: StoreConfig = field(default_factory=StoreConfig)
    outputs: OutputsConfig = OutputsConfig()
    survey: SurveyConfig = SurveyConfig()
    console: ConsoleConfig = ConsoleConfig()
    questions: QuestionsConfig = QuestionsConfig()
    models: ModelsConfig = ModelsConfig()
    mqtt: MqttConfig = MqttConfig()

    @property
    def state(self) -> Path:
        """The folder of the database, the installed models and the queues."""
        return self.store.folder

    @property
    def eve_path(self) -> Path:
        return self.outputs.eve.path or self.state / "eve.json"


def defaults(state: Path, **sections: Any) -> Config:
    """The default configuration with another state folder, and any sections replaced."""
    return Config(store=StoreConfig(folder=state), **sections)


def load(path: Path | None) -> Config:
    """Reads and checks a file. With no file, the defaults apply."""
    if path is None:
        return Config()
    with path.open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    try:
        if len(content) > MAX_FILE_BYTES:
            raise UserError(f"it is over {MAX_FILE_BYTES >> 20} MiB, so it is no configuration file.")
        return _parse(tomllib.loads(content.decode("utf-8-sig")), path.absolute().parent)
    except UnicodeDecodeError:
        raise UserError(f"{path}: it is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(f"{path}: it is not valid TOML: {error}. Text goes in straight quotes.") from None
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def _user_state() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")


def _parse(table: dict[str, Any], folder: Path) -> Config:
    version = table.get("version", VERSION)
    if isinstance(version, int) and version > VERSION:
        raise UserError(f"version is {version}, and this dnpwatch reads up to {VERSION}. Upgrade dnpwatch.")
    config: Config = _section(Config, table, "", folder)
    _check(config)
    return config


def _section(kind: type[_Section], table: dict[str, Any], prefix: str, folder: Path) -> Any:
    types = {entry.name: entry.type for entry in msgspec.structs.fields(kind)}
    values = {}
    for name, value in table.items():
        key = prefix + name
        if name not in types:
            raise UserError(f"{key!r} is not a setting. {_suggest_key(name, prefix, types)}")
        if not _is_section(types[name]):
            values[name] = _value(key, value, types[name], folder)
        elif isinstance(value, dict):
            values[name] = _section(types[name], value, f"{key}.", folder)
        else:
            raise UserError(f"{key} is a section. Write [{key}] on a line of its own, with its settings below.")
    return kind(**values)


def _is_section(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, _Section)


def _value(key: str, value: Any, kind: Any, folder: Path) -> Any:
    try:
        if Path in (kind, *get_args(kind)):
            return folder / msgspec.convert(value, Annotated[str, Meta(min_length=1)])
        return msgspec.convert(value, kind)
    except msgspec.ValidationError:
        shown = msgspec.json.encode(value).decode()[:80]
        raise UserError(f"{key} cannot be {shown}. Give {_describe(kind)}.") from None


def _describe(kind: Any) -> str:
    if get_origin(kind) is Literal:
        return "one of " + ", ".join(f'"{choice}"' for choice in get_args(kind))
    if get_origin(kind) is tuple:
        return 'a list of names in brackets, such as ["one", "two"]'
    if get_origin(kind) is Annotated:
        number, bounds = get_args(kind)
        return f"a {'whole ' if number is int else ''}number from {bounds.ge} to {bounds.le}, without quotes"
    return {bool: "true or false, without quotes", int: "a whole number"}.get(kind, "text in quotes")


def _keys(kind: type[_Section], prefix: str = "") -> Iterable[str]:
    for entry in msgspec.structs.fields(kind):
        yield prefix + entry.name
        if _is_section(entry.type):
            yield from _keys(entry.type, f"{prefix}{entry.name}.")


def _suggest_key(name: str, prefix: str, siblings: Iterable[str]) -> str:
    nearby = [prefix + match for match in difflib.get_close_matches(name.lower(), siblings, n=1)]
    elsewhere = [key for key in _keys(Config) if key.rpartition(".")[2] == name.lower()]
    if guesses := elsewhere if len(elsewhere) == 1 else nearby or elsewhere:
        return f"Did you mean {' or '.join(guesses)}?"
    return f"The settings there are {', '.join(siblings)}."


def _check(config: Config) -> None:
    """What the types alone cannot say."""
    _check_time_zone(config.site.time_zone)
    names = config.capture.interfaces
    if len(set(names)) < len(names):
        raise UserError("capture.interfaces names an interface twice. Name each once.")
    try:
        ipaddress.ip_address(config.console.address)
    except ValueError:
        raise UserError(
            f'console.address cannot be {config.console.address!r}. Give an IP address, such as "127.0.0.1".'
        ) from None
    syslog = config.outputs.syslog
    if re.search(r"[/\s]", syslog.host) or syslog.host.count(":") == 1:
        raise UserError(
            f"outputs.syslog.host cannot be {syslog.host!r}. Give the name or address alone, and set port beside it."
        )
    for key, section in (("console", config.console), ("outputs.syslog", syslog)):
        if (section.cert_file is None) != (section.key_file is None):
            raise UserError(f"{key}.cert_file and {key}.key_file go together. Give both or neither.")


def _check_time_zone(name: str) -> None:
    try:
        zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        zones = sorted(zoneinfo.available_timezones())
        cities = [zone for zone in zones if zone.lower().endswith("/" + name.lower().replace(" ", "_"))]
        guesses = cities or difflib.get_close_matches(name, zones, n=1)
        remedy = f'Did you mean "{guesses[0]}"?' if guesses else 'Give an IANA name, such as "Europe/Athens".'
        raise UserError(f"site.time_zone cannot be {name!r}. {remedy}") from None
