"""Ethernet frames. scapy builds the headers once for each pair of hosts; each packet fills in what changes."""

import socket
import struct
from functools import cache
from typing import Final

from scapy.layers.inet import IP
from scapy.layers.l2 import ARP, Dot1Q, Ether
from scapy.packet import Packet

EVERYONE: Final = "ff:ff:ff:ff:ff:ff"
MIN_FRAME: Final = 60  # Ethernet pads shorter ones
FIN, SYN, RST, PSH, ACK = 0x01, 0x02, 0x04, 0x08, 0x10
_IP_HEADER: Final = 20
_IP: Final = struct.Struct("!HH4sH8s")  # from the length on
_TCP: Final = struct.Struct("!HHIIHHH2x")
_UDP: Final = struct.Struct("!HHHH")
_NO_OPTIONS: Final = 0x5000  # the header's length, beside the flags
_WINDOW: Final = 8192
_WORD: Final = 0xFFFF


class Template:
    """The headers of every TCP or UDP packet from one host to another.

    A checksum sums 16-bit words with an end-around carry, which is the same as taking any longer number modulo 65535.
    """

    def __init__(self, ethernet: Packet, source: str, destination: str, udp: bool) -> None:
        protocol = socket.IPPROTO_UDP if udp else socket.IPPROTO_TCP
        headers = bytes(ethernet / IP(src=source, dst=destination, proto=protocol, flags="DF", len=0, id=0, chksum=0))
        ip = headers[-_IP_HEADER:]
        self._before_length, self._before_checksum, self._addresses = headers[: 2 - _IP_HEADER], ip[6:10], ip[12:]
        self._ip_sum = int.from_bytes(ip) % _WORD
        self._pseudo_header_sum = (int.from_bytes(self._addresses) + protocol) % _WORD
        self._udp = udp

    def frame(self, ident: int, ports: tuple[int, int], seq: int, ack: int, flags: int, payload: bytes) -> bytes:
        length = len(payload) + (_UDP if self._udp else _TCP).size
        total = self._pseudo_header_sum + length + sum(ports) + (int.from_bytes(payload) << 8 * (length % 2))
        if self._udp:
            inner = _UDP.pack(*ports, length, -(total + length) % _WORD)
        else:
            seq, ack, flags = seq & 0xFFFFFFFF, ack & 0xFFFFFFFF, _NO_OPTIONS | flags
            inner = _TCP.pack(*ports, seq, ack, flags, _WINDOW, -(total + seq + ack + flags + _WINDOW) % _WORD)
        length, ident = length + _IP_HEADER, ident & 0xFFFF
        ip = _IP.pack(length, ident, self._before_checksum, -(self._ip_sum + length + ident) % _WORD, self._addresses)
        return (self._before_length + ip + inner + payload).ljust(MIN_FRAME, b"\0")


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
