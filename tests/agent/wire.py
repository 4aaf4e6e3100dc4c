"""Builds traffic byte by byte, so that a test can bend any field, and runs it through the pipeline."""

import socket
import struct

from agent.capture.formats import Reader
from agent.detect.incidents import Incidents
from agent.events import Alert, Message, Window
from agent.flows.schema import FEATURES
from agent.pipeline import Pipeline
from trainer.lab.frames import link_frame

START = 1_700_000_000_000_000
MASTER, OUTSTATION, STRANGER = "192.0.2.1", "192.0.2.100", "192.0.2.66"
STRANGE_MAC = bytes.fromhex("02000000beef")
EVENTS, INTEGRITY = bytes([60, 2, 6]), bytes([60, 2, 6, 60, 1, 6])
TRIP, CLOSE, LATCH_ON = 0x81, 0x41, 0x03


def relay(*points, code=TRIP, status=0):
    return bytes([12, 1, 0x17, len(points)]) + b"".join(bytes([point, code, 1, *[0] * 8, status]) for point in points)


def frames(control, destination, source, fragment, sequence=0):
    pieces = [fragment[at : at + 249] for at in range(0, len(fragment), 249)]
    return [
        link_frame(
            control,
            destination,
            source,
            bytes([(n == 0) << 6 | (piece is pieces[-1]) << 7 | (sequence + n) % 64]) + piece,
        )
        for n, piece in enumerate(pieces)
    ]


def mac_of(ip):
    return b"\2\0" + packed(ip)[-4:]


def packed(ip):
    return socket.inet_pton(socket.AF_INET6 if ":" in ip else socket.AF_INET, ip)


def ip_packet(source, destination, protocol, payload, ttl=64, fragment=0):
    if ":" in source:
        return (
            struct.pack(">IHBB", 6 << 28, len(payload), protocol, ttl) + packed(source) + packed(destination) + payload
        )
    head = struct.pack(">BBHHHBBH", 0x45, 0, 20 + len(payload), 7, fragment, ttl, protocol, 0)
    return head + packed(source) + packed(destination) + payload


def ethernet(packet, mac=b"\2\0\0\0\0\1"):
    return b"\2\0\0\0\0\2" + mac + (b"\x86\xdd" if packet[0] >> 4 == 6 else b"\x08\0") + packet


def udp(source_port, destination_port, payload):
    return struct.pack(">HHHH", source_port, destination_port, 8 + len(payload), 0) + payload


def pcap(packets, link_type=1, order="<", nanoseconds=False, snap=65535):
    parts = [struct.pack(f"{order}IHHiIII", 0xA1B23C4D if nanoseconds else 0xA1B2C3D4, 2, 4, 0, 0, snap, link_type)]
    for time, frame in packets:
        fraction = time % 10**6 * (1000 if nanoseconds else 1)
        parts += [struct.pack(f"{order}IIII", time // 10**6, fraction, len(frame[:snap]), len(frame)), frame[:snap]]
    return b"".join(parts)


class Wire:
    def __init__(self, start=START):
        self.time = start
        self.packets = []

    def wait(self, seconds):
        self.time += round(seconds * 1_000_000)

    def put(self, frame, after=0.005):
        self.wait(after)
        self.packets.append((self.time, frame))
        return frame

    def arp(self, ip, mac):
        self.put(b"\xff" * 6 + mac + bytes.fromhex("08060001080006040002") + mac + packed(ip) + bytes(10))

    def read(self, **options):
        return Result(pcap(self.packets), **options)


class Talk:
    """A master's session with an outstation. Side 0 is the master."""

    def __init__(self, wire, master=MASTER, outstation=OUTSTATION, address=10, ports=(40000, 20000), tcp=True):
        self.wire, self.ips, self.address, self.ports, self.tcp = wire, (master, outstation), address, ports, tcp
        self.macs = [mac_of(master), mac_of(outstation)]
        self.sent = [1000, 0xFFFFFF00]  # the outstation's numbers soon wrap
        self.transport = [0, 0]
        self.sequence = 0
        self.indications = 0

    def packet(self, side, payload=b"", flags=0x18, mac=None):
        """Builds the side's next packet without putting it on the wire."""
        ports = self.ports[side], self.ports[1 - side]
        carried = udp(*ports, payload)
        if self.tcp:
            carried = (
                struct.pack(">HHIIBBHI", *ports, self.sent[side], self.sent[1 - side], 0x50, flags, 999, 0) + payload
            )
            self.sent[side] = (self.sent[side] + len(payload) + bool(flags & 3)) % 2**32
        packet = ip_packet(self.ips[side], self.ips[1 - side], 6 if self.tcp else 17, carried)
        return ethernet(packet, mac or self.macs[side])

    def send(self, side, payload=b"", **options):
        return self.wire.put(self.packet(side, payload, **options))

    def connect(self):
        self.send(0, flags=0x02)
        self.send(1, flags=0x12)
        return self

    def framed(self, side, fragment):
        ends = (0x44, 1, self.address) if side else (0xC4, self.address, 1)
        built = frames(*ends, fragment, self.transport[side])
        self.transport[side] += len(built)
        return b"".join(built)

    def request(self, function=1, objects=EVENTS):
        self.sequence = (self.sequence + 1) % 16
        return self.framed(0, bytes([0xC0 | (self.sequence - 1) % 16, function]) + objects)

    def response(self, objects=b"", function=129):
        head = bytes([0xC0 | (self.sequence - 1) % 16, function]) + self.indications.to_bytes(2, "big")
        return self.framed(1, head + objects)

    def ask(self, function=1, objects=EVENTS, answer=b""):
        """An exchange. Returns the request's bytes."""
        request = self.request(function, objects)
        self.send(0, request)
        self.send(1, self.response(answer))
        return request

    def poll(self, count, every=2):
        requests = []
        for _ in range(count):
            self.wire.wait(every)
            requests.append(self.ask())
        return requests

    def start_up(self):
        self.ask(21)
        self.ask(1, INTEGRITY)
        self.ask(20)
        return self

    def operate(self, *points, code=TRIP):
        self.ask(5, relay(*points, code=code), relay(*points, code=code))


class Result:
    def __init__(self, content, prohibitions=(), **options):
        self.pipeline = Pipeline(transcript=True, **options)
        self.pipeline.set_prohibitions(list(prohibitions))
        Reader(self.pipeline).feed(content)
        self.events = [event for batch in self.pipeline.finish() for event in batch]
        self.counters = self.pipeline.counters()
        self.messages, self.alerts, self.windows = self.of(Message), self.of(Alert), self.of(Window)
        self.kinds = {alert.kind for alert in self.alerts}
        self.names = [message.name for message in self.messages]

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def total(self, feature):
        return sum(window.features[FEATURES.index(feature)] for window in self.windows)

    def incidents(self):
        incidents = Incidents()
        for alert in self.alerts:
            incidents.add(alert)
        return incidents.close_all()
