"""Peels link layers, tunnels and IP off a captured frame, down to ARP, TCP or UDP.

One `Packet` is reused for every frame, and holds offsets rather than copies. IP and TCP checksums are not
checked: offloading leaves them wrong in captures of sound traffic.
"""

import socket
from typing import Final

from mypy_extensions import i64

from agent.counters import Counters
from agent.net.fields import be16, be32, be48
from agent.net.fragments import Fragments

# What `Packet.decode` found. TCP and UDP are their IP protocol numbers.
OTHER: Final = 0
ARP: Final = 1
TCP: Final = 6
UDP: Final = 17

FIN: Final = 0x01
SYN: Final = 0x02
RST: Final = 0x04
ACK: Final = 0x10

ETHERNET: Final = 1
LINUX_COOKED: Final = 113
LINUX_COOKED_2: Final = 276
BSD_LOOPBACK: Final = (0, 108)
RAW_IP: Final = (12, 14, 101, 228, 229)
LINK_TYPES: Final = (ETHERNET, LINUX_COOKED, LINUX_COOKED_2, *BSD_LOOPBACK, *RAW_IP)

NO_MAC: Final = 0
MAX_TUNNELS: Final = 4  # a mirror inside an overlay needs two

_IPV4: Final = 0x0800
_IPV6: Final = 0x86DD
_ARP: Final = 0x0806
_HSR: Final = 0x892F
_BRIDGED: Final = 0x6558
_ERSPAN_2: Final = 0x88BE
_ERSPAN_3: Final = 0x22EB
_GRE: Final = 47
_VXLAN_PORT: Final = 4789
_LINUX_VXLAN_PORT: Final = 8472


def mac_text(mac: int) -> str:
    return mac.to_bytes(6, "big").hex(":") if mac else ""


class Packet:
    def __init__(self, counters: Counters) -> None:
        self.counters = counters
        self.fragments = Fragments(counters)
        self.time: i64 = 0
        self.data = b""
        self.start: i64 = 0  # of the TCP or UDP payload
        self.end: i64 = 0
        self.missing: i64 = 0  # payload bytes that the snap length cut off
        self.tunnels: i64 = 0
        self.mac: i64 = NO_MAC  # the sender's
        self.ttl: i64 = 0
        self.addresses = b""  # the buffer that holds the source and destination IP addresses
        self.addresses_at: i64 = 0
        self.address_size: i64 = 4
        self.source: i64 = 0  # a number for the IP address, above 16 bits of port
        self.destination: i64 = 0
        self.flags: i64 = 0
        self.sequence: i64 = 0
        self.acknowledged: i64 = 0

    def decode(self, data: bytes, start: i64, end: i64, link_type: i64, time: i64) -> i64:
        self.time = time
        self.tunnels = 0
        if link_type == ETHERNET:
            return self._ethernet(data, start, end)
        self.mac = NO_MAC
        if link_type == LINUX_COOKED:
            return self._cooked(data, start, end, 16, 14, 5)
        if link_type == LINUX_COOKED_2:
            return self._cooked(data, start, end, 20, 0, 11)
        if link_type in BSD_LOOPBACK:
            return self._ip(data, start + 4, end)
        if link_type in RAW_IP:
            return self._ip(data, start, end)
        return self._refuse("unknown_link_type")

    def source_ip(self) -> str:
        return self._ip_text(self.addresses_at)

    def destination_ip(self) -> str:
        return self._ip_text(self.addresses_at + self.address_size)

    def _ip_text(self, at: i64) -> str:
        family = socket.AF_INET if self.address_size == 4 else socket.AF_INET6
        return socket.inet_ntop(family, self.addresses[at : at + self.address_size])

    def _refuse(self, reason: str = "bad_packet_header") -> i64:
        self.counters.discard(reason)
        return OTHER

    def _ethernet(self, data: bytes, at: i64, end: i64) -> i64:
        if at + 14 > end:
            return self._refuse()
        self.mac = be48(data, at + 6)
        return self._network(data, at + 14, end, be16(data, at + 12))

    def _cooked(self, data: bytes, at: i64, end: i64, size: i64, type_at: i64, address_length_at: i64) -> i64:
        if at + size > end:
            return self._refuse()
        if data[at + address_length_at] == 6:
            self.mac = be48(data, at + address_length_at + 1)
        return self._network(data, at + size, end, be16(data, at + type_at))

    def _network(self, data: bytes, at: i64, end: i64, ether_type: i64) -> i64:
        while ether_type != _IPV4:
            if ether_type == _IPV6:
                return self._ipv6(data, at, end)
            if ether_type == _ARP:
                return self._arp(data, at, end)
            if ether_type not in (0x8100, 0x88A8, 0x9100, _HSR):
                return OTHER
            at += 6 if ether_type == _HSR else 4
            if at > end:
                return self._refuse()
            ether_type = be16(data, at - 2)
        return self._ipv4(data, at, end)

    def _arp(self, data: bytes, at: i64, end: i64) -> i64:
        if at + 28 > end or be32(data, at + 2) != 0x08000604:
            return self._refuse()
        self.mac = be48(data, at + 8)
        self._keep_addresses(data, at + 14, 4)
        return ARP

    def _ip(self, data: bytes, at: i64, end: i64) -> i64:
        if at < end and data[at] >> 4 == 6:
            return self._ipv6(data, at, end)
        return self._ipv4(data, at, end)

    def _ipv4(self, data: bytes, at: i64, end: i64) -> i64:
        if at + 20 > end:
            return self._refuse()
        first: i64 = data[at]
        payload = at + (first & 15) * 4
        length = be16(data, at + 2)
        stop = at + length if length else end  # segmentation offload leaves the length at zero
        if first < 0x45 or first > 0x4F or payload > stop:
            return self._refuse()
        self.ttl = data[at + 8]
        self._keep_addresses(data, at + 12, 4)
        self.source = be32(data, at + 12) << 16
        self.destination = be32(data, at + 16) << 16
        protocol: i64 = data[at + 9]
        fragment = be16(data, at + 6) & 0x3FFF
        if fragment:
            piece = data[payload : min(stop, end)]
            return self._fragment(data[at + 4 : at + 6], (fragment & 0x1FFF) * 8, piece, fragment < 0x2000, protocol)
        return self._transport(data, payload, stop, end, protocol)

    def _ipv6(self, data: bytes, at: i64, end: i64) -> i64:
        if at + 40 > end:
            return self._refuse()
        length = be16(data, at + 4)
        stop = at + 40 + length if length else end
        protocol: i64 = data[at + 6]
        self.ttl = data[at + 7]
        self._keep_addresses(data, at + 8, 16)
        self.source = _ipv6_number(data[at + 8 : at + 24]) << 16
        self.destination = _ipv6_number(data[at + 24 : at + 40]) << 16
        at += 40
        while protocol in (0, 43, 44, 60):  # hop-by-hop, routing, fragment and destination headers
            if at + 8 > min(stop, end):
                return self._refuse()
            if protocol == 44:
                place = be16(data, at + 2)
                piece = data[at + 8 : min(stop, end)]
                return self._fragment(data[at + 4 : at + 8], place & 0xFFF8, piece, place & 1 == 0, data[at])
            protocol = data[at]
            at += 8 + 8 * data[at + 1]
        return self._transport(data, at, stop, end, protocol)

    def _keep_addresses(self, data: bytes, at: i64, size: i64) -> None:
        self.addresses = data
        self.addresses_at = at
        self.address_size = size

    def _fragment(self, identifier: bytes, offset: i64, piece: bytes, last: bool, protocol: i64) -> i64:
        key = self.addresses[self.addresses_at : self.addresses_at + 2 * self.address_size] + identifier
        payload = self.fragments.add(key, offset, piece, last, self.time)
        if payload is None:
            return OTHER
        return self._transport(payload, 0, len(payload), len(payload), protocol)

    def _transport(self, data: bytes, at: i64, stop: i64, end: i64, protocol: i64) -> i64:
        """`stop` is where IP says that the packet ends: before Ethernet's padding, or past a snap length's cut."""
        if stop < end:
            end = stop
        if protocol == TCP:
            if at + 20 > end:
                return self._refuse()
            payload: i64 = at + (data[at + 12] >> 4) * 4
            if payload < at + 20 or payload > stop:
                return self._refuse()
            self.sequence = be32(data, at + 4)
            self.acknowledged = be32(data, at + 8)
            self.flags = data[at + 13]
        elif protocol == UDP:
            payload = at + 8
            if payload > end:
                return self._refuse()
            if be16(data, at + 2) in (_VXLAN_PORT, _LINUX_VXLAN_PORT) and payload < end and data[payload] & 8:
                return self._tunnel(data, payload + 8, end, _BRIDGED)
            self.flags = 0
        elif protocol == _GRE:
            return self._gre(data, at, end)
        else:
            return OTHER
        self.source |= be16(data, at)
        self.destination |= be16(data, at + 2)
        self.data = data
        self.start = payload
        self.end = max(payload, end)
        self.missing = stop - self.end
        return protocol

    def _gre(self, data: bytes, at: i64, end: i64) -> i64:
        if at + 20 > end:
            return self._refuse()
        flags: i64 = data[at]
        carried = be16(data, at + 2)
        sequenced = flags >> 4 & 1
        at += 4 * (1 + (flags >> 7) + (flags >> 5 & 1) + sequenced)
        if carried == _ERSPAN_2:  # type I shares the number, and has neither sequence nor header
            return self._tunnel(data, at + 8 * sequenced, end, _BRIDGED)
        if carried == _ERSPAN_3 and at + 12 <= end:
            return self._tunnel(data, at + 12 + 8 * (data[at + 11] & 1), end, _BRIDGED)
        return self._tunnel(data, at, end, carried)

    def _tunnel(self, data: bytes, at: i64, end: i64, carried: i64) -> i64:
        self.tunnels += 1
        if self.tunnels > MAX_TUNNELS:
            return self._refuse("tunnel_too_deep")
        if carried == _BRIDGED:
            return self._ethernet(data, at, end)
        self.mac = NO_MAC
        return self._network(data, at, end, carried)


def _ipv6_number(address: bytes) -> i64:
    """Stands for the address in table keys. The hash is keyed anew in each process, so it cannot be made to collide."""
    return hash(address) & (1 << 45) - 1 | 1 << 45
