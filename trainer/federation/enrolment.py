"""A federation's folder: its authority, the register of members, a kit for each, and the broker's files."""

import ipaddress
import re
import shutil
from pathlib import Path
from typing import Final, Self

from msgspec import Struct

from agent.errors import UserError
from agent.files import write_atomically
from agent.models.signing import write_key_pair
from agent.mqtt.kit import AUTHORITY, CARD, CERTIFICATE, COORDINATOR_KEY, SIGNING_KEY, SITE_KEY, TLS_KEY, Card
from agent.mqtt.topics import COORDINATOR, NAME, is_gateway, readable, writable
from agent.records import read_record, write_record
from agent.times import from_datetime
from trainer.federation.certificates import Authority

REGISTER_VERSION: Final = 1
BROKER: Final = "broker"
CERTIFICATE_DAYS: Final = 2 * 365
MAX_PACKET_BYTES: Final = 2_000_000  # Mosquitto 2.1's default, set here so that 2.0 behaves the same
BROKER_HOME: Final = "/etc/mosquitto/dnpwatch"

_REGISTER: Final = "register.json"
_HOST_NAME: Final = re.compile(r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?")


class Member(Struct):
    serials: list[str]  # in hexadecimal; every certificate issued under the name and not yet revoked
    expires: int  # of the newest


class Register(Struct):
    host: str
    port: int
    members: dict[str, Member] = {}
    revoked: list[str] = []  # serials
    version: int = REGISTER_VERSION


class Federation:
    def __init__(self, folder: Path) -> None:
        if not (folder / _REGISTER).is_file():
            raise UserError(f"{folder} holds no federation. Make one with `dnpwatch-train enroll init`.")
        self.folder = folder
        self.register = read_record(folder / _REGISTER, Register, REGISTER_VERSION)
        self._authority = Authority(folder)

    @classmethod
    def create(cls, folder: Path, host: str, port: int, broker_home: str = BROKER_HOME) -> Self:
        """`broker_home` is where the broker's folder will stand on its own machine."""
        if folder.exists() and any(folder.iterdir()):
            raise UserError(f"{folder} is not empty, and a new authority would orphan every kit. Name a new folder.")
        host = host.lower()
        configuration = _broker_configuration(_listening_address(host), port, broker_home)
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o700)
        Authority.create(folder)
        write_record(folder / _REGISTER, Register(host, port))
        federation = cls(folder)
        federation._issue(BROKER)
        write_atomically(federation.kit(BROKER) / "mosquitto.conf", configuration.encode())
        federation._issue(COORDINATOR)
        write_key_pair(federation.kit(COORDINATOR) / SIGNING_KEY, federation.kit(COORDINATOR) / COORDINATOR_KEY)
        federation._save()
        return federation

    def kit(self, name: str) -> Path:
        return self.folder / "kits" / name

    def enrol(self, names: list[str]) -> None:
        """Makes a kit for each SITE or SITE.GATEWAY, or for none if any name is wrong."""
        for index, name in enumerate(names):
            self._check_new(name, {*self.register.members, *names[:index]})
        for name in names:
            kit = self._issue(name)
            shutil.copy(self.kit(COORDINATOR) / COORDINATOR_KEY, kit)
            if is_gateway(name):
                shutil.copy(self.kit(_site_of(name)) / SITE_KEY, kit)
            else:
                write_key_pair(kit / SIGNING_KEY, kit / SITE_KEY)
        self._save()

    def renew(self, name: str) -> None:
        """A new TLS key and certificate. The old one works until it expires, so the kit can travel at leisure."""
        self._check_member(name)
        self._issue(name)
        self._save()

    def revoke(self, name: str) -> list[str]:
        """Shuts out a gateway, or a site with all its gateways, and returns their names."""
        self._check_member(name)
        if name in (BROKER, COORDINATOR):
            raise UserError(f"Every member trusts the {name}'s keys. If they are lost, enrol a new federation.")
        names = [member for member in self.register.members if name in (member, _site_of(member))]
        for member in names:
            self.register.revoked += self.register.members.pop(member).serials
        self._save()
        for member in names:
            if self.kit(member).exists():
                shutil.rmtree(self.kit(member))
        return names

    def _check_new(self, name: str, taken: set[str]) -> None:
        if not NAME.fullmatch(name):
            raise UserError(
                f"{name!r} is not SITE or SITE.GATEWAY. Each part has up to 31 lower-case letters, digits, - and _."
            )
        if _site_of(name) in (BROKER, COORDINATOR):
            raise UserError(f"The name {_site_of(name)} is reserved. Choose another.")
        if name in taken:
            raise UserError(f"{name} is enrolled already. For a new certificate, run `dnpwatch-train enroll renew`.")
        if is_gateway(name) and _site_of(name) not in taken:
            raise UserError(f"{name} belongs to the site {_site_of(name)}, which is not enrolled. Add the site first.")

    def _check_member(self, name: str) -> None:
        if name not in self.register.members:
            raise UserError(f"{name!r} is not enrolled. `dnpwatch-train enroll list` shows who is.")

    def _issue(self, name: str) -> Path:
        kit = self.kit(name)
        kit.mkdir(0o700, parents=True, exist_ok=True)
        certificate = self._authority.issue(kit, name, CERTIFICATE_DAYS, self.register.host if name == BROKER else None)
        member = self.register.members.setdefault(name, Member([], 0))
        member.serials.append(f"{certificate.serial_number:x}")
        member.expires = from_datetime(certificate.not_valid_after_utc)
        if name != BROKER:
            write_record(kit / CARD, Card(name, self.register.host, self.register.port))
        return kit

    def _save(self) -> None:
        write_record(self.folder / _REGISTER, self.register)
        revoked = self._authority.revocation_list(int(serial, 16) for serial in self.register.revoked)
        write_atomically(self.kit(BROKER) / "revoked.crl", revoked)
        clients = (name for name in self.register.members if name != BROKER)
        write_atomically(self.kit(BROKER) / "acl", "\n".join(map(_access, clients)).encode())


def _site_of(name: str) -> str:
    return name.partition(".")[0]


def _access(name: str) -> str:
    # By name and not by pattern, so that a reload silences a revoked client that is still connected.
    rights = [f"topic read {topics}" for topics in readable(name)] + [f"topic write {t}" for t in writable(name)]
    return "".join(f"{line}\n" for line in (f"user {name}", *rights))


def _listening_address(host: str) -> str:
    """A broker that its clients know by a loopback address listens there alone; any other listens everywhere."""
    try:
        return host if ipaddress.ip_address(host).is_loopback else ""
    except ValueError:
        if not _HOST_NAME.fullmatch(host):
            raise UserError(f"{host!r} is no host name or IP address. Give the port with --port.") from None
        return host if host == "localhost" else ""


def _broker_configuration(address: str, port: int, home: str) -> str:
    return f"""\
# Written by `dnpwatch-train enroll`. A client's name is the common name of its certificate.
listener {port} {address}
cafile {home}/{AUTHORITY}
certfile {home}/{CERTIFICATE}
keyfile {home}/{TLS_KEY}
crlfile {home}/revoked.crl
require_certificate true
use_identity_as_username true
use_username_as_clientid true
allow_anonymous false
acl_file {home}/acl
max_packet_size {MAX_PACKET_BYTES}
set_tcp_nodelay true
"""
