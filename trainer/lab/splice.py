"""Splicing one attack into a real capture of DNP3 over Ethernet, IPv4 and TCP."""

import socket
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from heapq import merge
from operator import itemgetter
from pathlib import Path
from random import Random
from typing import Final

from agent.errors import UserError
from agent.times import MILLISECOND
from trainer.lab import pcap
from trainer.lab.attacks import ATTACKS, Origin
from trainer.lab.chance import draw_mac
from trainer.lab.connection import Connection, End, Node, Tap, draw_ends
from trainer.lab.frames import TRANSPORT_SEQUENCES
from trainer.lab.labels import Labels, Span
from trainer.lab.layers import Function, LinkControl
from trainer.lab.master import Master
from trainer.lab.plant import Line, Outstation, Practice
from trainer.lab.scenarios import draw_origin
from trainer.lab.session import REMEMBERED_REQUESTS

MIN_EARLIER_REQUESTS: Final = 3  # so that one of them is out of sequence, and can be replayed
_SEQ_AND_ACK: Final = struct.Struct("!II")
# Offsets into a link frame, which hold while its application header lies in the first block.
_CONTROL, _ADDRESSES, _TRANSPORT, _APPLICATION, _FUNCTION, _INDICATIONS = 3, 4, 10, 11, 12, 13
_FIRST_SEGMENT: Final = 0x40

_Address = tuple[str, int]


@dataclass(frozen=True)
class _Segment:
    number: int  # of its frame
    tcp: int  # where its TCP header starts
    vlan: int
    source: _Address
    destination: _Address
    payload: bytes


@dataclass(frozen=True)
class _Opening:
    """The pause before a request, in which an attack can be sent."""

    request: _Segment
    response: _Segment  # the one before
    earlier: int  # how many requests its connection has had


class Recording:
    def __init__(self, path: Path) -> None:
        self._frames = list(pcap.read(path))
        self._segments = [segment for item in enumerate(self._frames) if (segment := _dissect(item[0], item[1][1]))]
        self._requests: dict[tuple[_Address, _Address], list[tuple[int, bytes]]] = {}
        self._openings = list(self._find_openings())
        if not self._openings:
            raise UserError(f"{path}: no master polls over TCP and IPv4 here. Splice into a longer capture of one.")

    def splice(self, name: str, origin: Origin, seed: int) -> tuple[bytes, Span]:
        """The capture with one attack at a random place, as a pcap file, and the attack's label."""
        random = Random(f"splice {name} {seed}")
        opening = random.choice(self._openings)
        session = self._resume(opening, origin, random)
        connection = session.connection
        before = connection.client.seq, connection.server.seq
        span = ATTACKS[name].run(name, session, draw_mac(random) if origin == "spoofed" else None)
        number = opening.request.number
        later = self._frames[number:]
        if origin == "host":
            connection.close()
        else:
            added = connection.client.seq - before[0], connection.server.seq - before[1]
            later = self._make_room(opening.request, added, max(0, connection.now + MILLISECOND - later[0][0]))
        attack = sorted(connection.tap.frames, key=itemgetter(0))
        return pcap.HEADER + pcap.records([*self._frames[:number], *merge(attack, later, key=itemgetter(0))]), span

    def record(self, names: Sequence[str], seed: int, capture: Path) -> Labels:
        """Writes the capture with one of these attacks, and its labels beside it."""
        name = names[seed % len(names)]
        content, span = self.splice(name, draw_origin(name, Random(seed)), seed)
        pcap.write(capture, [content])
        labels = Labels([span])
        labels.write_beside(capture)
        return labels

    def _find_openings(self) -> Iterator[_Opening]:
        responses: dict[tuple[_Address, _Address], _Segment] = {}
        for segment in self._segments:
            frame = segment.payload
            if not (
                frame.startswith(b"\x05\x64") and len(frame) > _INDICATIONS + 1 and frame[_TRANSPORT] & _FIRST_SEGMENT
            ):
                continue
            if not frame[_CONTROL] & LinkControl.FROM_MASTER:
                responses[segment.destination, segment.source] = segment
            elif frame[_FUNCTION] != Function.CONFIRM:
                ends = segment.source, segment.destination
                requests = self._requests.setdefault(ends, [])
                # An attack between a SELECT and its OPERATE would be two.
                if ends in responses and len(requests) >= MIN_EARLIER_REQUESTS and frame[_FUNCTION] != Function.OPERATE:
                    yield _Opening(segment, responses[ends], len(requests))
                requests.append((frame[_APPLICATION] & 0x0F, frame))

    def _resume(self, opening: _Opening, origin: Origin, random: Random) -> Master:
        """The session as it stands at the opening, or a new host's session with the same outstation."""
        request, response = opening.request, opening.response
        time, frame = self._frames[request.number]
        seq, ack = _SEQ_AND_ACK.unpack_from(frame, request.tcp + 4)
        client = End(Node(request.source[0], frame[6:12].hex(":")), request.source[1], seq)
        server = End(Node(request.destination[0], frame[:6].hex(":")), request.destination[1], ack)
        if origin == "host":
            intruder = Node(self._unused_address(client.node.ip, random), draw_mac(random))
            client, server = draw_ends(intruder, server.node, server.port, random)
        now = random.randint(min(time, self._frames[request.number - 1][0] + 1), time)
        connection = Connection(Tap(request.vlan), client, server, Line(), False, now, random)
        address, master_address = struct.unpack_from("<HH", request.payload, _ADDRESSES)
        session = Master(connection, master_address, Outstation(address), Practice(), random)
        session.indications = response.payload[_INDICATIONS] << 8
        earlier = self._requests[request.source, request.destination]
        session.requests.extend(earlier[max(0, opening.earlier - REMEMBERED_REQUESTS) : opening.earlier])
        session.sequence = earlier[opening.earlier][0]
        if origin == "host":
            connection.open()
        else:
            session.master_transport = request.payload[_TRANSPORT] % TRANSPORT_SEQUENCES
            session.outstation_transport = (response.payload[_TRANSPORT] + 1) % TRANSPORT_SEQUENCES
        return session

    def _unused_address(self, neighbour: str, random: Random) -> str:
        used = {address[0] for ends in self._requests for address in ends}
        subnet = neighbour.rpartition(".")[0]
        return random.choice([ip for host in range(1, 255) if (ip := f"{subnet}.{host}") not in used])

    def _make_room(self, request: _Segment, added: tuple[int, int], delay: int) -> list[tuple[int, bytes]]:
        """The frames from this request on: later by `delay`, and numbered past the bytes that each end has added."""
        later = [(time + delay, frame) for time, frame in self._frames[request.number :]]
        shifts = {(request.source, request.destination): added, (request.destination, request.source): added[::-1]}
        for segment in self._segments:
            if segment.number >= request.number and (shift := shifts.get((segment.source, segment.destination))):
                time, frame = later[segment.number - request.number]
                later[segment.number - request.number] = time, _renumber(frame, segment.tcp, *shift)
        return later


def _renumber(frame: bytes, tcp: int, seq_shift: int, ack_shift: int) -> bytes:
    old_seq, old_ack, between, checksum = struct.unpack_from("!II4sH", frame, tcp + 4)
    seq, ack = (old_seq + seq_shift) & 0xFFFFFFFF, (old_ack + ack_shift) & 0xFFFFFFFF
    checksum = (checksum + old_seq - seq + old_ack - ack) % 0xFFFF
    return frame[: tcp + 4] + struct.pack("!II4sH", seq, ack, between, checksum) + frame[tcp + 18 :]


def _dissect(number: int, frame: bytes) -> _Segment | None:
    """By offsets, since scapy would take ten seconds over a three-hour capture."""
    tagged = frame[12:14] == b"\x81\x00"
    ip = 18 if tagged else 14
    if len(frame) < ip + 40 or frame[ip - 2 : ip + 1] != b"\x08\x00\x45" or frame[ip + 9] != socket.IPPROTO_TCP:
        return None
    length, source, destination, source_port, destination_port = struct.unpack_from("!2xH8x4s4sHH", frame, ip)
    tcp = ip + 20
    return _Segment(
        number=number,
        tcp=tcp,
        vlan=int.from_bytes(frame[14:16]) & 0xFFF if tagged else 0,
        source=(socket.inet_ntoa(source), source_port),
        destination=(socket.inet_ntoa(destination), destination_port),
        payload=frame[tcp + (frame[tcp + 12] >> 4) * 4 : ip + length],
    )
