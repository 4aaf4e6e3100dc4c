"""Who is on the link: hosts, outstations, and each master's link to each outstation."""

from typing import Final

from mypy_extensions import i64

from agent.bounded import Entry, Table
from agent.counters import Counters
from agent.dnp3.link import mix
from agent.flows.rate import Rate
from agent.flows.rhythm import Rhythm
from agent.net.packet import NO_MAC
from agent.times import LATEST, MINUTE, SECOND

DNP3_PORT: Final = 20_000
NEVER: Final = LATEST
JOINT_START: Final = 5 * SECOND  # masters that appear this close together were both there all along
PROBATION: Final = 10 * MINUTE  # a second master that has raised no alert for this long is learned


class HostState(Entry):
    def __init__(self, ip: str, time: i64) -> None:
        super().__init__(time)
        self.ip = ip
        self.macs: tuple[int, ...] = ()  # that may use the address
        self.reported_macs: i64 = -1
        self.mac: i64 = NO_MAC  # that used it last
        self.former_mac: i64 = NO_MAC
        self.mac_changed: i64 = 0
        self.speaks = False  # DNP3
        self.is_outstation = False
        self.declared = False
        self.master_since: i64 = NEVER
        self.links: dict[LinkState, None] | None = None  # on which it is the master
        self.distrusted = False
        self.alerted: i64 = -NEVER
        self.actions: tuple[str, ...] = ()  # that the baseline accepts on any of its links, or has already announced


class OutstationState(Entry):
    def __init__(self, host: HostState, address: i64, time: i64) -> None:
        super().__init__(time)
        self.host = host
        self.address: i64 = address
        self.salt: i64 = mix(int.from_bytes(host.ip.encode(), "big") % 1_000_000_007, address)
        self.heard = False
        self.last_heard: i64 = 0
        self.rhythm = Rhythm()
        self.indications: i64 = -1  # of its latest response
        self.first_contact: i64 = NEVER
        self.known = False  # to the baseline
        self.overdue_since: i64 = NEVER
        self.clock_offset: i64 = NEVER  # of the time last written to it, from the capture's


class LinkState(Entry):
    def __init__(self, master: HostState, outstation: OutstationState, time: i64) -> None:
        super().__init__(time)
        self.master = master
        self.outstation = outstation
        self.master_address: i64 = 0
        self.first_seen: i64 = time
        self.first = time - outstation.first_contact < JOINT_START  # no other master was there before it
        self.functions: i64 = 0  # a bit for each request function seen
        self.requests: i64 = 0
        self.unanswered: i64 = 0  # requests since the latest answer, which over UDP may go to another port
        self.polled = False  # for integrity, at least once
        self.rate = Rate(time)
        self.routine = False  # plain reads need no look from the baseline or the access rules
        self.accepted = False
        self.actions: tuple[str, ...] = ()
        self.points: set[int] | None = None
        self.reported: i64 = 0

    def trusted(self, time: i64) -> bool:
        """Whether the master is the outstation's first, or a declared or learned one."""
        if self.master.declared:
            return True
        return self.accepted and (self.first or time - self.master.master_since > PROBATION)


class Inventory:
    def __init__(self, capacity: i64, counters: Counters) -> None:
        self.capacity: i64 = capacity
        self.hosts: Table[str, HostState] = Table(capacity, counters, "evicted_device")
        self.outstations: Table[tuple[HostState, int], OutstationState] = Table(capacity, counters, "evicted_device")
        self.links: Table[tuple[HostState, OutstationState], LinkState] = Table(capacity, counters, "evicted_device")
        self.services: set[tuple[str, int]] = set()  # where outstations have answered, apart from `DNP3_PORT`
        self.learning_until: i64 = NEVER

    def host(self, ip: str, time: i64) -> HostState:
        host = self.hosts.get(ip)
        if host is None:
            host = HostState(ip, time)
            self.hosts.put(ip, host)
        host.last_seen = time
        return host

    def outstation(self, host: HostState, address: int, time: i64) -> OutstationState:
        outstation = self.outstations.get((host, address))
        if outstation is None:
            outstation = OutstationState(host, address, time)
            self.outstations.put((host, address), outstation)
        return outstation

    def link(self, master: HostState, outstation: OutstationState, time: i64) -> LinkState:
        link = self.links.get((master, outstation))
        if link is None:
            link = LinkState(master, outstation, time)
            link.accepted = self.welcomes(master, time)
            outstation.first_contact = min(outstation.first_contact, time)
            self._list(link)
        return link

    def _list(self, link: LinkState) -> None:
        key = (link.master, link.outstation)
        for evicted in self.links.put(key, link):
            (evicted.master.links or {}).pop(evicted, None)
        if self.links.get(key) is link:
            own = link.master.links = link.master.links or {}
            own[link] = None

    def add_service(self, ip: str, port: int) -> None:
        if len(self.services) < self.capacity:
            self.services.add((ip, port))

    def welcomes(self, master: HostState, time: i64) -> bool:
        return master.declared or (time < self.learning_until and not master.distrusted)

    def has_heard(self, host: HostState, address: int) -> bool:
        outstation = self.outstations.get((host, address))
        return outstation is not None and outstation.heard
