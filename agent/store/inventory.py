"""The names, roles and groups that people give to devices. `agent.store.baseline` holds what was seen of them."""

from collections.abc import Iterable, Iterator
from sqlite3 import Connection
from typing import Final

from msgspec import Struct, structs

from agent import addresses
from agent.errors import UserError
from agent.store import audit, revisions
from agent.tables import Row, Table, csv_lines

MAX_TEXT: Final = 100  # characters in a name, role or group
MAX_DEVICES: Final = 50_000  # ten times a large utility's outstations
MAX_FILE_BYTES: Final = 16 << 20  # that many devices, with wide rows

_WHOLE_HOST: Final = -1
_TEXTS: Final = ("name", "role", "group")
_ALIASES: Final = {
    "ip": ("ip address", "ip addr", "ipv4", "ipv4 address"),
    "link_address": ("dnp address", "dnp3 address", "outstation address"),
    "name": ("device name", "asset name"),
    "role": ("device role",),
}


class Device(Struct, frozen=True, kw_only=True):
    ip: str  # or a subnet
    address: int | None = None  # a link address, to name one of several outstations behind the IP address
    name: str = ""
    role: str = ""  # free text, such as "master" or "engineering workstation"
    group: str = ""  # free text, such as a substation


class Names:
    """What to call a device in front of a person."""

    def __init__(self, devices: Iterable[Device]) -> None:
        self._names = {(device.ip, device.address): device.name for device in devices}

    def name(self, ip: str, address: int | None = None) -> str:
        """Its own name, or else its host's, or else nothing."""
        return self._names.get((ip, address)) or self._names.get((ip, None), "")

    def describe(self, ip: str, address: int | None = None) -> str:
        """Such as "Feeder 7 relay (192.0.2.7/4)"."""
        place = ip if address is None else f"{ip}/{address}"
        name = self.name(ip, address)
        return f"{name} ({place})" if name else place


def devices(db: Connection) -> list[Device]:
    rows = db.execute(f'SELECT ip, nullif(address, {_WHOLE_HOST}), name, role, "group" FROM devices')
    return [
        Device(ip=ip, address=address, name=name, role=role, group=group) for ip, address, name, role, group in rows
    ]


def names(db: Connection) -> Names:
    return Names(devices(db))


def save(db: Connection, device: Device, who: str) -> None:
    device = _checked(device)
    _put(db, [device])
    detail = f"{Names([device]).describe(device.ip, device.address)}, role {device.role!r}, group {device.group!r}"
    audit.record(db, who, "inventory.save", detail)


def remove(db: Connection, ip: str, address: int | None, who: str) -> None:
    if db.execute("DELETE FROM devices WHERE ip = ? AND address = ?", _key(ip, address)).rowcount:
        revisions.bump(db, "inventory")
        audit.record(db, who, "inventory.remove", Names([]).describe(ip, address))


def import_csv(db: Connection, content: bytes, source: str, who: str) -> int:
    """Adds or updates every device in the file, or none. A column that the file lacks keeps its stored values."""
    if len(content) > MAX_FILE_BYTES:
        raise UserError(f"{source} is larger than {MAX_FILE_BYTES >> 20} MiB. Keep only the inventory's columns.")
    table = Table(content, source, ["ip", "name"], _ALIASES)
    stored = {(device.ip, device.address): device for device in devices(db)}
    found: dict[tuple[str, int | None], Device] = {}
    for row in table:
        device = _device(row)
        key = (device.ip, device.address)
        kept = {field: getattr(stored[key], field) for field in _TEXTS if key in stored and field not in table}
        device = structs.replace(device, **kept)
        if found.setdefault(key, device) != device:
            raise row.error(f"{device.ip} is listed twice. Remove one row, or fill in a 'link address' column.")
    _put(db, found.values())
    audit.record(db, who, "inventory.import", f"{len(found)} devices from {source}")
    return len(found)


def export_csv(db: Connection) -> Iterator[str]:
    return csv_lines(["ip", "link_address", *_TEXTS], map(structs.astuple, devices(db)))


def _device(row: Row) -> Device:
    address = row.integer("link_address") if row["link_address"] else None
    try:
        return _checked(Device(ip=row["ip"], address=address, name=row["name"], role=row["role"], group=row["group"]))
    except UserError as error:
        raise row.error(str(error)) from None


def _checked(device: Device) -> Device:
    texts = {field: " ".join(getattr(device, field).split()) for field in _TEXTS}
    for field, text in texts.items():
        if len(text) > MAX_TEXT:
            raise UserError(f"A device's {field} takes at most {MAX_TEXT} characters, and this one has {len(text)}.")
    address = None if device.address is None else addresses.link_address(device.address)
    return Device(ip=addresses.ip_or_subnet(device.ip), address=address, **texts)


def _put(db: Connection, changed: Iterable[Device]) -> None:
    rows = ((*_key(device.ip, device.address), device.name, device.role, device.group) for device in changed)
    db.executemany("INSERT OR REPLACE INTO devices VALUES (?, ?, ?, ?, ?)", rows)
    if db.execute("SELECT count(*) FROM devices").fetchone()[0] > MAX_DEVICES:
        raise UserError(f"The inventory takes at most {MAX_DEVICES:,} devices. List only those on this link.")
    revisions.bump(db, "inventory")


def _key(ip: str, address: int | None) -> tuple[str, int]:
    return ip, _WHOLE_HOST if address is None else address
