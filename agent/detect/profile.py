"""Moves the inventory to and from its stored form, the `Baseline`."""

from mypy_extensions import i64

from agent.events import Baseline, Host, Link
from agent.flows.inventory import JOINT_START, NEVER, HostState, Inventory, LinkState
from agent.flows.rhythm import Rhythm
from agent.net.packet import mac_text


def host_report(host: HostState) -> Host:
    return Host(ip=host.ip, macs=[mac_text(mac) for mac in host.macs], declared_master=host.declared)


def link_report(link: LinkState) -> Link:
    return Link(
        master=link.master.ip,
        outstation=link.outstation.host.ip,
        address=link.outstation.address,
        master_address=link.master_address,
        functions=[function for function in range(int(link.functions).bit_length()) if link.functions >> function & 1],
        actions=sorted(link.actions),
        points=sorted(link.points or ()),
        poll_period=link.outstation.rhythm.usual,
        first_seen=link.first_seen,
        last_seen=link.last_seen,
        accepted=link.accepted,
    )


def load(inventory: Inventory, baseline: Baseline, now: i64) -> None:
    """Replaces all that the inventory has learned. Its objects stay, because open sessions refer to them."""
    inventory.learning_until = NEVER if baseline.learning_until is None else baseline.learning_until
    _forget(inventory)
    for stored in baseline.hosts:
        host = inventory.host(stored.ip, now)
        host.macs = tuple([int(mac.replace(":", ""), 16) for mac in stored.macs])
        host.reported_macs = len(host.macs)
        host.declared = stored.declared_master
        host.pinned = host.speaks = True
    for link in inventory.links.entries.values():
        link.accepted = inventory.welcomes(link.master, now)
    for entry in sorted(baseline.links, key=lambda entry: entry.first_seen):
        _load_link(inventory, entry, now)


def _forget(inventory: Inventory) -> None:
    for host in inventory.hosts.entries.values():
        host.pinned = host.declared = host.distrusted = False
        host.master_since = NEVER
        host.macs = (int(host.mac),) if host.mac else ()
        host.actions = ()
        host.reported_macs = -1
    for outstation in inventory.outstations.entries.values():
        outstation.pinned = outstation.known = False
        outstation.rhythm = Rhythm()
    for link in inventory.links.entries.values():
        link.pinned = link.routine = False
        link.actions = ()
        link.points = None


def _load_link(inventory: Inventory, stored: Link, now: i64) -> None:
    master = inventory.host(stored.master, now)
    outstation = inventory.outstation(inventory.host(stored.outstation, now), stored.address, now)
    link = inventory.link(master, outstation, stored.first_seen)
    pin(link)
    outstation.heard = outstation.host.is_outstation = True
    outstation.rhythm = Rhythm(max(stored.poll_period, outstation.rhythm.usual))
    link.first = stored.first_seen - outstation.first_contact < JOINT_START
    link.first_seen = stored.first_seen
    link.last_seen = link.reported = max(link.last_seen, stored.last_seen)
    link.master_address = stored.master_address
    for function in stored.functions:
        link.functions |= 1 << function if 0 <= function < 63 else 0
    link.accepted = stored.accepted or master.declared
    link.actions = tuple(stored.actions)
    link.points = set(stored.points) if stored.points else None
    if link.accepted:
        link.polled = outstation.known = True
        master.master_since = -NEVER
        master.actions = tuple({*master.actions, *stored.actions})


def pin(link: LinkState) -> None:
    """Makes a link part of the baseline, which no flood of strangers can evict."""
    link.pinned = link.outstation.pinned = True
    for host in (link.master, link.outstation.host):
        host.pinned = host.speaks = True
