"""What a plant is made of, and how one is drawn from a seed. Periods are microseconds, and 0 means never."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Final, Literal, get_args

from agent import events
from agent.times import DAY, HOUR, MILLISECOND, MINUTE, SECOND
from trainer.lab.chance import chance, draw_mac, spread

MAX_DEVICES: Final = 180  # what one /24 holds beside the plant's other hosts
FASTEST_POLL: Final = 100 * MILLISECOND
SLOWEST_POLL: Final = 15 * MINUTE

# standby: a second master takes over, under its own address. dual: both masters always poll.
# floating: the master's IP address moves to its partner. teamed: it moves to another port, and connections live on.
Redundancy = Literal["single", "standby", "dual", "floating", "teamed"]


@dataclass(frozen=True)
class Host:
    name: str
    role: str
    ip: str
    macs: tuple[str, ...]  # in use one at a time


@dataclass(frozen=True)
class Line:
    """The path from the mirror port to a device."""

    round_trip: int = MILLISECOND
    bits_per_second: int = 100_000_000
    loss: float = 0.0
    serial: bool = False  # behind a terminal server, which cuts frames anywhere and passes on line noise


@dataclass(frozen=True)
class Outstation:
    address: int
    binaries: int = 16
    analogs: int = 8
    counters: int = 0
    outputs: int = 16
    event_period: int = 0
    response_time: int = 10 * MILLISECOND
    restart_bit_sticks: bool = False
    obeys_restart: bool = True


@dataclass(frozen=True)
class Practice:
    """How the master treats one device."""

    poll_period: int = 2 * SECOND
    poll: Literal["events", "one class", "range", "everything"] = "events"
    integrity_period: int = HOUR
    unsolicited: bool = False
    disables_unsolicited: bool = True  # at start-up, whether or not it enables it afterwards
    selects: bool = True
    set_point_period: int = 0
    time_sync_period: int = 0
    freeze_period: int = 0
    keep_alive_period: int = 0
    file_period: int = 0
    link_confirms: bool = False
    keeps_sequence: bool = False  # across connections
    retries_same_sequence: bool = True
    joins_frames: bool = False  # several link frames in a segment


@dataclass(frozen=True)
class Device:
    """One IP address, with one outstation or a multi-drop line of several."""

    host: Host
    outstations: tuple[Outstation, ...]
    practice: Practice = Practice()
    line: Line = Line()
    port: int = 20000
    udp: bool = False


@dataclass(frozen=True)
class Mirror:
    """What the switch's mirror port does to the traffic."""

    vlan: int = 0
    duplicates: bool = False
    gap_period: int = 0


@dataclass(frozen=True)
class Plant:
    seed: int
    masters: tuple[Host, ...]
    devices: tuple[Device, ...]
    workstation: Host
    asset_tool: Host
    intruder: Host
    master_address: int = 1
    redundancy: Redundancy = "single"
    routed: bool = False  # the devices lie behind a redundant pair of routers, and show their MAC addresses
    mirror: Mirror = Mirror()
    habits: tuple[str, ...] = ()  # keys of `trainer.lab.habits.HABITS`

    def declarations(self) -> list[events.Host]:
        """What the plant's engineer would declare in the baseline: the masters, and each redundant set of MACs."""
        masters = [events.Host(ip=host.ip, macs=list(host.macs), declared_master=True) for host in self.masters]
        routed = [events.Host(ip=d.host.ip, macs=list(d.host.macs)) for d in self.devices if self.routed]
        return masters + routed


def draw_plant(seed: int, devices: int = 6, habits: Sequence[str] = (), fastest_poll: int = FASTEST_POLL) -> Plant:
    random = Random(f"plant {seed}")
    site = f"10.{random.randrange(1, 255)}"
    redundancy: Redundancy = random.choice(get_args(Redundancy))
    routers = (draw_mac(random), draw_mac(random)) if chance(random, 0.3) else ()

    def host(name: str, role: str, number: int, macs: int = 1) -> Host:
        return Host(name, role, f"{site}.1.{number}", tuple(draw_mac(random) for _ in range(macs)))

    def device(number: int) -> Device:
        ip = f"{site}.{2 if routers else 1}.{20 + number}"
        rtu = Host(f"RTU-{number + 1:02}", "outstation", ip, routers or (draw_mac(random),))
        return _draw_device(rtu, fastest_poll, random)

    masters = [host("SCADA-A", "master", 10, macs=2 if redundancy in ("floating", "teamed") else 1)]
    if redundancy in ("standby", "dual"):
        masters.append(host("SCADA-B", "master", 11))
    return Plant(
        seed=seed,
        masters=tuple(masters),
        devices=tuple(device(number) for number in range(devices)),
        workstation=host("ENG-01", "engineering workstation", 15),
        asset_tool=host("ASSET-01", "asset inventory", 16),
        intruder=host("", "", random.randrange(200, 255)),
        master_address=random.choice((0, 1, 3, 100, 1024, 30000)),
        redundancy=redundancy,
        routed=bool(routers),
        mirror=Mirror(
            vlan=random.choice((0, 0, random.randrange(2, 4000))),
            duplicates=chance(random, 0.2),
            gap_period=_sometimes(random, 0.5, HOUR, DAY),
        ),
        habits=tuple(habits),
    )


def _draw_device(host: Host, fastest_poll: int, random: Random) -> Device:
    line = _draw_line(random)
    drops = random.randint(1, 5) if line.serial else 1
    first = random.choice((4, 10, random.randrange(5, 60), random.randrange(2000, 29000)))
    outstations = tuple(_draw_outstation(first + drop, line, random) for drop in range(drops))
    exchange = line.round_trip + 300 * 8 * SECOND // line.bits_per_second
    fastest = max(fastest_poll, 2 * drops * exchange)  # what the line can carry
    return Device(
        host=host,
        outstations=outstations,
        practice=_draw_practice(fastest, line, random),
        line=line,
        port=20000 if chance(random, 0.8) else random.choice((20001, 20002, 2101, 4001)),
        udp=chance(random, 0.15),
    )


def _draw_line(random: Random) -> Line:
    if chance(random, 0.55):
        return Line(round_trip=spread(random, 200, 20 * MILLISECOND))
    return Line(
        round_trip=spread(random, 20 * MILLISECOND, 900 * MILLISECOND),
        bits_per_second=random.choice((1200, 9600, 9600, 19200, 115_200)),
        loss=random.choice((0.002, 0.01, 0.03, 0.08)),
        serial=chance(random, 0.5),
    )


def _draw_outstation(address: int, line: Line, random: Random) -> Outstation:
    most = min(600, line.bits_per_second // 100)
    return Outstation(
        address=address,
        binaries=spread(random, 4, most),
        analogs=spread(random, 2, most),
        counters=_sometimes(random, 0.5, 1, 32),
        outputs=spread(random, 2, 32),
        event_period=_sometimes(random, 0.85, 5 * SECOND, HOUR),
        response_time=spread(random, 200, 60 * MILLISECOND),
        restart_bit_sticks=chance(random, 0.1),
        obeys_restart=chance(random, 0.7),
    )


def _draw_practice(fastest: int, line: Line, random: Random) -> Practice:
    # Most masters poll every few seconds; the rest cover the whole range.
    poll = spread(random, SECOND, 10 * SECOND) if chance(random, 0.5) else spread(random, FASTEST_POLL, SLOWEST_POLL)
    poll = max(poll, fastest)
    unsolicited = chance(random, 0.45)
    return Practice(
        poll_period=poll,
        poll=random.choice(("events", "events", "one class", "range", "everything")),
        integrity_period=_sometimes(random, 0.8, max(30 * SECOND, 4 * poll), 2 * HOUR),
        unsolicited=unsolicited,
        disables_unsolicited=unsolicited or chance(random, 0.5),
        selects=chance(random, 0.6),
        set_point_period=_sometimes(random, 0.15, max(SECOND, poll), HOUR),
        time_sync_period=_sometimes(random, 0.7, 5 * MINUTE, 12 * HOUR),
        freeze_period=random.choice((0, 0, 0, 15 * MINUTE, HOUR)),
        keep_alive_period=_sometimes(random, 0.3, 10 * SECOND, 2 * MINUTE),
        file_period=_sometimes(random, 0.25, HOUR, 20 * HOUR),
        link_confirms=line.serial and chance(random, 0.3),
        keeps_sequence=chance(random, 0.5),
        retries_same_sequence=chance(random, 0.6),
        joins_frames=chance(random, 0.5),
    )


def _sometimes(random: Random, probability: float, low: int, high: int) -> int:
    return spread(random, low, high) if chance(random, probability) else 0
