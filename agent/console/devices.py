"""The devices on the link: those that people have named, joined with those that the gateway has seen."""

import socket
from collections import defaultdict

from msgspec import Struct

from agent.events import Baseline
from agent.store import Connection, inventory
from agent.store.inventory import Device


class Sighting(Struct, kw_only=True):
    """A host, or one of several outstations behind a host."""

    ip: str
    address: int | None = None
    name: str = ""
    role: str = ""
    group: str = ""
    listed: bool = False  # in the inventory
    seen_as: set[str] = set()  # "master", "outstation" or another protocol's name
    link_addresses: set[int] = set()
    macs: list[str] = []
    last_seen: int = 0

    def mentions(self, text: str) -> bool:
        return text.casefold() in " ".join([self.ip, self.name, self.role, self.group, *self.macs]).casefold()


def sightings(listed: list[Device], baseline: Baseline) -> list[Sighting]:
    """In the order of their addresses."""
    found = {
        (d.ip, d.address): Sighting(ip=d.ip, address=d.address, name=d.name, role=d.role, group=d.group, listed=True)
        for d in listed
    }

    def see(ip: str, address: int | None, part: str, time: int) -> Sighting:
        sighting = found.setdefault((ip, address), Sighting(ip=ip, address=address))
        sighting.seen_as.add(part)
        sighting.last_seen = max(sighting.last_seen, time)
        return sighting

    behind = defaultdict(set)
    for link in baseline.links:
        if link.accepted:  # a scanner tries addresses that no outstation has
            behind[link.outstation].add(link.address)
    for link in baseline.links:
        see(link.master, None, "master", link.last_seen).link_addresses.add(link.master_address)
        multidrop = link.accepted and len(behind[link.outstation]) > 1
        own_row = multidrop or (link.outstation, link.address) in found
        see(link.outstation, link.address if own_row else None, "outstation", link.last_seen).link_addresses.add(
            link.address
        )
    for conversation in baseline.conversations:
        for ip in conversation.client, conversation.server:
            see(ip, None, conversation.application, conversation.last_seen)
    macs = {host.ip: host.macs for host in baseline.hosts}
    for sighting in found.values():
        sighting.macs = macs.get(sighting.ip, [])
    return sorted(found.values(), key=lambda each: (address_order(each.ip), each.address is not None, each.address))


def address_order(ip: str) -> tuple[int, bytes]:
    family = socket.AF_INET6 if ":" in ip else socket.AF_INET
    return family, socket.inet_pton(family, ip.partition("/")[0].partition("%")[0])  # ipaddress is too slow for this


def meant_by(db: Connection, text: str) -> Device:
    """The one device with this name; failing that, the text is taken for an address."""
    named = [device for device in inventory.devices(db) if device.name.casefold() == text.strip().casefold()]
    return named[0] if len(named) == 1 else Device(ip=text.strip())
