"""A master and an outstation on one TCP connection, a frame at a time."""

import socket
import struct

from trainer.lab.frames import link_frame

READ, DIRECT_OPERATE, COLD_RESTART, WARM_RESTART, RESPONSE = 1, 5, 13, 14, 129
PUSH, FIN = 0x18, 0x11  # each with ACK
CLASS_0 = bytes([60, 1, 6])
TRIP_POINT_3 = bytes([12, 1, 0x17, 1, 3, 0x81, 1, *[0] * 9])


class Session:
    def __init__(self, master="192.0.2.1", outstation="192.0.2.100", port=40000, server_port=20000):
        self._addresses = socket.inet_aton(master), socket.inet_aton(outstation)
        self._ports = port, server_port
        self._sent = [1, 1]
        self._exchanges = 0

    def exchange(self, function=READ, objects=CLASS_0, answer=b""):
        """A request and its response."""
        head = bytes([0xC0 | self._exchanges % 64, 0xC0 | self._exchanges % 16])
        self._exchanges += 1
        request = link_frame(0xC4, 10, 1, head + bytes([function]) + objects)
        response = link_frame(0x44, 1, 10, head + bytes([RESPONSE, 0, 0]) + answer)
        return [self.segment(0, request), self.segment(1, response)]

    def polls(self, count):
        return [frame for _ in range(count) for frame in self.exchange()]

    def restart(self, function=COLD_RESTART):
        return self.exchange(function, b"")

    def trip(self):
        return self.exchange(DIRECT_OPERATE, TRIP_POINT_3, TRIP_POINT_3)

    def segment(self, side, payload, flags=PUSH):
        source, destination = self._addresses[side], self._addresses[1 - side]
        ends = self._ports[side], self._ports[1 - side], self._sent[side], self._sent[1 - side]
        self._sent[side] += len(payload)
        tcp = struct.pack(">HHIIBBHI", *ends, 0x50, flags, 65535, 0) + payload
        ip = struct.pack(">BBHIBBH", 0x45, 0, 20 + len(tcp), 0x4000, 64, 6, 0) + source + destination
        return b"\2\0" + destination + b"\2\0" + source + b"\x08\0" + ip + tcp
