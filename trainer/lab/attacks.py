"""What an attacker sends. A script runs on any session: the attacker's own, the master's, or one in a real capture."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Final, Literal

from agent.detect.signatures import KIND_OF_CLASS
from agent.flows.schema import OTHER_ATTACK
from agent.times import DAY, HOUR, MILLISECOND, MINUTE, SECOND
from trainer.lab import objects, packets
from trainer.lab.chance import chance, draw_mac, spread
from trainer.lab.connection import Connection, draw_ends
from trainer.lab.frames import APPLICATION_SEQUENCES
from trainer.lab.labels import Span
from trainer.lab.layers import BROADCAST, Function, Indication, Operation
from trainer.lab.master import Master
from trainer.lab.plant import Host

# host: on a connection of the attacker's own. session: inside the master's, as from the master itself.
# spoofed: inside the master's session too, but from the attacker's MAC address.
Origin = Literal["host", "session", "spoofed"]

_NMAP_ADDRESSES: Final = range(101)  # what nmap's dnp3-info script asks, in one segment
_SSH_PORT: Final = 22
_HARMLESS_FUNCTIONS: Final = (*range(1, 13), 20, *range(22, 25), 28, *range(34, 70))


@dataclass(frozen=True)
class Attack:
    """When and from where a script runs. Habits are scheduled the same way."""

    name: str  # a key of `ATTACKS` or of `trainer.lab.habits.HABITS`
    at: int  # after the start of the capture
    origin: Origin = "host"
    device: int = 0
    repeats: int = 1
    interval: int = MINUTE
    actor: Host | None = None  # the plant's intruder by default


@dataclass(frozen=True)
class Script:
    label: str
    kind: str
    play: Callable[[Master], None]

    def run(self, name: str, session: Master, mac: str | None = None) -> Span:
        """Plays the script, from another MAC address if one is given, and returns its label."""
        connection = session.connection
        client, server, start = connection.client, connection.server, connection.now
        owner = client.node
        client.node = replace(owner, mac=mac) if mac else owner
        self.play(session)
        client.node = owner
        on_connection = client.last_sent >= start
        return Span(
            name=name,
            label=self.label,
            kind=self.kind,
            start=start,
            end=client.last_sent if on_connection else connection.now,
            client=owner.ip,
            client_port=client.port if on_connection else 0,
            server=server.node.ip,
            server_port=server.port if on_connection else 0,
        )


def restart(function: Function, session: Master) -> None:
    if session.outstation.obeys_restart:
        session.request(function, reply=[objects.delay(session.random.choice((500, 5000, 30000)))])
    else:
        session.request(function, error=Indication.FUNCTION_UNSUPPORTED)


def _command(function: Function, session: Master) -> None:
    session.request(function, error=session.random.choice((0, Indication.FUNCTION_UNSUPPORTED)))


def _disable_unsolicited(session: Master) -> None:
    chosen = objects.EVENT_CLASSES if chance(session.random, 0.7) else objects.classes(session.random.randint(1, 3))
    session.request(Function.DISABLE_UNSOLICITED, chosen)


def sweep_addresses(session: Master) -> None:
    """One address at a time, by link status or by a read."""
    random, first = session.random, session.random.choice((0, 1, max(0, session.outstation.address - 10)))
    step, reads = spread(random, MILLISECOND, 500 * MILLISECOND), chance(random, 0.25)
    for address in range(first, first + spread(random, 20, 200)):
        if not reads:
            session.probe([address])
        elif address == session.outstation.address:
            session.integrity_poll()
        else:
            session.tell(Function.READ, objects.classes(0), destination=address)
        session.connection.wait(step)


def _sweep_at_once(session: Master) -> None:
    session.probe(_NMAP_ADDRESSES)


def _enumerate(session: Master) -> None:
    session.random.choice((sweep_addresses, sweep_addresses, _sweep_at_once))(session)


def replayable(session: Master) -> list[tuple[int, bytes]]:
    """Earlier requests that are out of sequence now. The next number, or the last as a retry, would fit."""
    fitting = session.sequence, (session.sequence - 1) % APPLICATION_SEQUENCES
    return [(sequence, frames) for sequence, frames in session.requests if sequence not in fitting]


def _replay(session: Master) -> None:
    sequence, frames = session.random.choice(replayable(session))
    session.inject(frames)
    session.respond(sequence)


def _sweep_functions(session: Master) -> None:
    step = spread(session.random, 5 * MILLISECOND, SECOND)
    for function in _HARMLESS_FUNCTIONS[: session.random.randint(24, len(_HARMLESS_FUNCTIONS))]:
        session.request(function, error=0 if function == Function.READ else Indication.FUNCTION_UNSUPPORTED)
        session.connection.wait(step)


def _sweep_points(session: Master) -> None:
    step, by_group = spread(session.random, 5 * MILLISECOND, 500 * MILLISECOND), chance(session.random, 0.5)
    for number in range(session.random.randint(30, 120)):
        if by_group:
            session.request(Function.READ, objects.points(number + 1, 0, 0, 0), error=Indication.OBJECT_UNKNOWN)
        else:
            point = session.outstation.analogs + number
            session.request(Function.READ, objects.points(30, 1, point, point), error=Indication.PARAMETER_ERROR)
        session.connection.wait(step)


def _flood(session: Master) -> None:
    connection, step = session.connection, spread(session.random, 200, 2 * MILLISECOND)
    for _ in range(session.random.randint(2000, 4000)):
        due = connection.now + step
        session.tell(Function.READ, objects.ALL_CLASSES, destination=session.outstation.address)
        connection.now = due  # a flood does not wait for the line


def _send_malformed(session: Master) -> None:
    """Bad CRCs, or good ones around objects that are cut short."""
    random = session.random
    session.request(Function.READ, objects.EVENT_CLASSES)
    _, frames = session.requests[-1]
    step, bad_crc = spread(random, MILLISECOND, 100 * MILLISECOND), chance(random, 0.5)
    for _ in range(random.randint(30, 150)):
        if bad_crc:
            session.inject(frames[:-1] + bytes([frames[-1] ^ random.randrange(1, 256)]))
        else:
            session.tell(Function.READ, objects.points(30, 1, 0, 9)[: random.choice((1, 2, 4))])
        session.connection.wait(step)


def switch_many(session: Master) -> None:
    step = spread(session.random, 20 * MILLISECOND, 500 * MILLISECOND)
    for operation in Operation.TRIP, Operation.CLOSE, Operation.TRIP:
        for point in range(session.random.randint(10, 16)):
            session.operate(objects.relay_output(point, operation))
            session.connection.wait(step)


def _operate_without_select(session: Master) -> None:
    control = objects.relay_output(session.random.randrange(session.outstation.outputs), Operation.TRIP)
    no_select = b"\x02"  # the status, which is the object's last byte
    session.request(Function.OPERATE, control, [control[:-1] + no_select])


def _broadcast_trip(session: Master) -> None:
    session.tell(Function.DIRECT_OPERATE_NR, objects.relay_output(0, Operation.TRIP), destination=BROADCAST)


def shift_clock(session: Master) -> None:
    shift = session.random.choice((-1, 1)) * spread(session.random, 2 * HOUR, 400 * DAY)
    session.request(Function.WRITE, objects.clock(session.connection.now + shift))


def _poison_arp(session: Master) -> None:
    connection, mac = session.connection, draw_mac(session.random)
    ends = connection.client.node, connection.server.node
    for _ in range(session.random.randint(3, 10)):
        for claimed, victim in ends, ends[::-1]:
            reply = packets.arp(connection.tap.vlan, mac, claimed.ip, victim.mac, victim.ip)
            connection.tap.frames.append((connection.now, reply))
        connection.wait(SECOND)


def _open_shell(session: Master) -> None:
    dnp3 = session.connection
    ends = draw_ends(dnp3.client.node, dnp3.server.node, _SSH_PORT, session.random)
    ssh = Connection(dnp3.tap, *ends, dnp3.line, False, dnp3.now, session.random)
    ssh.open()
    ssh.send(ssh.server, b"SSH-2.0-dropbear_2020.81\r\n")
    ssh.send(ssh.client, b"SSH-2.0-OpenSSH_9.2\r\n")
    for _ in range(10):
        for end in ends:
            ssh.send(end, session.random.randbytes(48))
        ssh.wait(SECOND)
    ssh.close()


_CLASS_SCRIPTS: Final[dict[str, Callable[[Master], None]]] = {
    "COLD_RESTART": partial(restart, Function.COLD_RESTART),
    "WARM_RESTART": partial(restart, Function.WARM_RESTART),
    "DISABLE_UNSOLICITED": _disable_unsolicited,
    "INIT_DATA": partial(_command, Function.INITIALIZE_DATA),
    "STOP_APP": partial(_command, Function.STOP_APPLICATION),
    "DNP3_ENUMERATE": _enumerate,
    "DNP3_INFO": _sweep_at_once,
    "REPLAY": _replay,
}

# Attacks that no class names, each under the kind of alert that describes it.
_OTHER_SCRIPTS: Final[dict[str, Callable[[Master], None]]] = {
    "function_sweep": _sweep_functions,
    "point_sweep": _sweep_points,
    "flood": _flood,
    "malformed_burst": _send_malformed,
    "control_burst": switch_many,
    "operate_without_select": _operate_without_select,
    "dangerous_broadcast": _broadcast_trip,
    "clock_change": shift_clock,
    "address_takeover": _poison_arp,
    "new_conversation": _open_shell,
}

CLASS_ATTACKS: Final = tuple(_CLASS_SCRIPTS)
OTHER_ATTACKS: Final = tuple(_OTHER_SCRIPTS)
ATTACKS: Final = {
    **{name: Script(name, KIND_OF_CLASS[name], play) for name, play in _CLASS_SCRIPTS.items()},
    **{name: Script(OTHER_ATTACK, name, play) for name, play in _OTHER_SCRIPTS.items()},
}
