"""Splicing one attack into a real capture of DNP3 over Ethernet, IPv4 and TCP."""

import socket
import struct
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from random import Random
from typing import Final

import numpy as np
from numpy.typing import NDArray

from agent.errors import UserError
from agent.times import MILLISECOND, SECOND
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
_SEQ, _ACK, _CHECKSUM = 4, 8, 16  # offsets into a TCP header
# Offsets into a link frame, which hold while its application header lies in the first block.
_CONTROL, _ADDRESSES, _TRANSPORT, _APPLICATION, _FUNCTION, _INDICATIONS = 3, 4, 10, 11, 12, 13
_FIRST_SEGMENT: Final = 0x40

_Address = tuple[str, int]
_Ends = tuple[_Address, _Address]


@dataclass(frozen=True)
class _Segment:
    number: int  # of its frame
    tcp: int  # where its TCP header starts
    vlan: int
    source: _Address
    destination: _Address
    payload: bytes

    @property
    def ends(self) -> _Ends:
        return self.source, self.destination


@dataclass(frozen=True)
class _Opening:
    """The pause before a request, in which an attack can be sent."""

    request: _Segment
    response: _Segment  # the one before
    earlier: int  # how many requests its connection has had


class Recording:
    def __init__(self, path: Path) -> None:
        self._frames = list(pcap.read(path))
        self._records = pcap.records(self._frames)
        self._times = np.array([time for time, _ in self._frames], np.int64)
        self._starts = np.cumsum([0, *(pcap.RECORD.size + len(frame) for _, frame in self._frames)])
        segments = [segment for number, (_, frame) in enumerate(self._frames) if (segment := _dissect(number, frame))]
        self._tcp_headers: dict[_Ends, list[int]] = defaultdict(list)  # where they lie in the records
        for segment in segments:
            self._tcp_headers[segment.ends].append(int(self._starts[segment.number]) + pcap.RECORD.size + segment.tcp)
        self._requests: dict[_Ends, list[tuple[int, bytes]]] = {}
        self._openings = list(self._find_openings(segments))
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
        if origin == "host":
            connection.close()
            resume = bisect_right(self._frames, connection.now, number, key=itemgetter(0))
            later = self._records[self._starts[resume] :]
        else:
            resume, added = number, (connection.client.seq - before[0], connection.server.seq - before[1])
            later = self._make_room(
                opening.request, added, max(0, connection.now + MILLISECOND - self._frames[number][0])
            )
        during = sorted(connection.tap.frames + self._frames[number:resume], key=itemgetter(0))
        return pcap.HEADER + self._records[: self._starts[number]] + pcap.records(during) + later, span

    def record(self, names: Sequence[str], seed: int, capture: Path) -> Labels:
        """Writes the capture with one of these attacks, and its labels beside it."""
        name = names[seed % len(names)]
        content, span = self.splice(name, draw_origin(name, Random(seed)), seed)
        pcap.write(capture, [content])
        labels = Labels([span])
        labels.write_beside(capture)
        return labels

    def _find_openings(self, segments: list[_Segment]) -> Iterator[_Opening]:
        responses: dict[_Ends, _Segment] = {}
        for segment in segments:
            frame = segment.payload
            if not (
                frame.startswith(b"\x05\x64") and len(frame) > _INDICATIONS + 1 and frame[_TRANSPORT] & _FIRST_SEGMENT
            ):
                continue
            if not frame[_CONTROL] & LinkControl.FROM_MASTER:
                responses[segment.destination, segment.source] = segment
            elif frame[_FUNCTION] != Function.CONFIRM:
                ends = segment.ends
                requests = self._requests.setdefault(ends, [])
                # An attack between a SELECT and its OPERATE would be two.
                if ends in responses and len(requests) >= MIN_EARLIER_REQUESTS and frame[_FUNCTION] != Function.OPERATE:
                    yield _Opening(segment, responses[ends], len(requests))
                requests.append((frame[_APPLICATION] & 0x0F, frame))

    def _resume(self, opening: _Opening, origin: Origin, random: Random) -> Master:
        """The session as it stands at the opening, or a new host's session with the same outstation."""
        request, response = opening.request, opening.response
        time, frame = self._frames[request.number]
        seq, ack = struct.unpack_from("!II", frame, request.tcp + _SEQ)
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
        earlier = self._requests[request.ends]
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

    def _make_room(self, request: _Segment, added: tuple[int, int], delay: int) -> bytes:
        """The records from this request on: later by `delay`, and numbered past the bytes that each end has added."""
        records, start = np.frombuffer(self._records, np.uint8).copy(), self._starts[request.number]
        for offset, part in zip((0, 4), np.divmod(self._times + delay, SECOND), strict=True):
            _field(records, "<u4")[self._starts[:-1] + offset] = part
        numbers, checksums = _field(records, ">u4"), _field(records, ">u2")
        for ends, shifts in (request.ends, added), ((request.destination, request.source), added[::-1]):
            headers = np.array(self._tcp_headers[ends], np.int64)
            for offset, shift in zip((_SEQ, _ACK), shifts, strict=True):
                old = numbers[headers + offset].astype(np.int64)
                numbers[headers + offset] = new = (old + shift) & 0xFFFFFFFF
                checksums[headers + _CHECKSUM] = (checksums[headers + _CHECKSUM] + old - new) % 0xFFFF
        return records[start:].tobytes()


def _field(data: NDArray[np.uint8], layout: str) -> NDArray[np.int64]:
    """A view in which item `n` is the number that starts at byte `n`."""
    return np.ndarray((len(data) - np.dtype(layout).itemsize + 1,), layout, data.data, strides=(1,))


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
