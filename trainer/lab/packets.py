"""Ethernet frames. scapy builds the headers once for each pair of hosts, and each packet patches a copy."""

import struct
from functools import cache
from typing import Final

from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.l2 import ARP, Dot1Q, Ether
from scapy.packet import Packet

EVERYONE: Final = "ff:ff:ff:ff:ff:ff"
MIN_FRAME: Final = 60  # Ethernet pads shorter ones
FIN, SYN, RST, PSH, ACK = 0x01, 0x02, 0x04, 0x08, 0x10
_IP_HEADER: Final = 20


class Template:
    """The headers of every TCP or UDP packet from one host to another."""

    def __init__(self, ethernet: Packet, source: str, destination: str, udp: bool) -> None:
        headers = ethernet / IP(src=source, dst=destination, flags="DF", chksum=0)
        self._ip = len(headers) - _IP_HEADER
        self._headers = bytes(headers / (UDP(chksum=0) if udp else TCP(chksum=0, window=8192)))
        self._pseudo_header = int.from_bytes(self._headers[self._ip + 12 : self._ip + 20]) + self._headers[self._ip + 9]
        self._udp = udp

    def frame(self, ident: int, ports: tuple[int, int], seq: int, ack: int, flags: int, payload: bytes) -> bytes:
        frame = bytearray(self._headers + payload)
        ip, inner = self._ip, self._ip + _IP_HEADER
        length = len(frame) - inner
        struct.pack_into("!HH", frame, ip + 2, _IP_HEADER + length, ident & 0xFFFF)
        struct.pack_into("!H", frame, ip + 10, _checksum(frame[ip:inner]))
        if self._udp:
            struct.pack_into("!HHH", frame, inner, *ports, length)
        else:
            struct.pack_into("!HHIIBB", frame, inner, *ports, seq & 0xFFFFFFFF, ack & 0xFFFFFFFF, 0x50, flags)
        checksum = _checksum(frame[inner:], self._pseudo_header + length)
        struct.pack_into("!H", frame, inner + (6 if self._udp else 16), checksum)
        return bytes(frame).ljust(MIN_FRAME, b"\0")


@cache
def template(vlan: int, source_mac: str, source: str, destination_mac: str, destination: str, udp: bool) -> Template:
    return Template(_ethernet(vlan, source_mac, destination_mac), source, destination, udp)


@cache
def arp(vlan: int, mac: str, ip: str, target_mac: str, target: str) -> bytes:
    """A request if it goes to everyone, else a reply."""
    asks = target_mac == EVERYONE
    body = ARP(op=1 if asks else 2, hwsrc=mac, psrc=ip, hwdst="00:00:00:00:00:00" if asks else target_mac, pdst=target)
    return bytes(_ethernet(vlan, mac, target_mac) / body).ljust(MIN_FRAME, b"\0")


def _ethernet(vlan: int, source: str, destination: str) -> Packet:
    # Both addresses are always given: scapy would look a missing one up on the network.
    ethernet = Ether(src=source, dst=destination)
    return ethernet / Dot1Q(vlan=vlan) if vlan else ethernet


def _checksum(data: bytearray, start: int = 0) -> int:
    """A sum of 16-bit words with end-around carry is the whole number modulo 65535."""
    return -((int.from_bytes(data) << 8 * (len(data) % 2)) + start) % 0xFFFF
