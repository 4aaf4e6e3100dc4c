"""Which MAC address uses which IP address, and when one takes over another's.

A new MAC that claims an address by ARP is a takeover at once. A new source MAC on a host's packets may only be
a router or a network card failing over, so it is a takeover only where the old MAC turns out to be still there.
"""

from typing import Final

from mypy_extensions import i64

from agent.flows.inventory import HostState, Inventory
from agent.flows.observation import Listener, Observation
from agent.net.packet import NO_MAC
from agent.times import MINUTE

RIVALRY: Final = 2 * MINUTE  # two MACs that alternate within this time are both alive; a fail-back takes longer


class Macs:
    def __init__(self, inventory: Inventory, listener: Listener) -> None:
        self.inventory = inventory
        self.listener = listener
        self.carriers: set[int] = set()  # MACs that have sent DNP3: routers as well as devices

    def claimed(self, ip: str, mac: i64, time: i64) -> None:
        if ip == "0.0.0.0" or mac == NO_MAC:  # a probe for a free address claims none
            return
        host = self.inventory.host(ip, time)
        if not host.macs or mac in host.macs:
            self.used(host, mac, time, None)
        elif host.speaks or host.macs[0] in self.carriers:
            self.listener.take_over(host, mac, host.macs[0], time, None)
        else:
            host.macs = (int(mac),)  # an office laptop's address may change hands

    def used(self, host: HostState, mac: i64, time: i64, seen: Observation | None) -> None:
        if seen is not None and seen.receiver().host is host:  # a simulator on one machine makes up its MACs
            return
        if not host.macs:
            host.macs = (int(mac),)
        if seen is not None and len(self.carriers) < self.inventory.capacity:
            self.carriers.add(host.macs[0])
        previous = host.mac
        if mac == previous:
            return
        rivals = mac == host.former_mac and time - host.mac_changed < RIVALRY
        host.former_mac = previous
        host.mac = mac
        host.mac_changed = time
        if rivals and mac not in host.macs:
            self.listener.take_over(host, mac, previous, time, seen)
        elif rivals and previous not in host.macs:
            self.listener.take_over(host, previous, mac, time, seen)
