"""Listens on a network interface through a TPACKET_V3 ring. Nothing here sends."""

import errno
import mmap
import os
import socket
import struct
from contextlib import ExitStack
from typing import Final

from agent.capture.blocks import read_block
from agent.capture.formats import Sink
from agent.errors import UserError
from agent.net.packet import ETHERNET, RAW_IP

BLOCK_BYTES: Final = 1 << 16
BLOCKS: Final = 512  # 32 MiB: over a second at 150,000 packets a second, and five seconds of a quiet link
BLOCK_TIMEOUT_MS: Final = 10  # a block that is not full is handed over after this
BLOCKS_PER_READ: Final = 32  # so that the caller's other duties get their turn

# From <linux/if_packet.h> and <linux/if_arp.h>; Python 3.11 does not name them.
_SOL_PACKET: Final = 263
_ADD_MEMBERSHIP: Final = 1
_RX_RING: Final = 5
_STATISTICS: Final = 6
_VERSION: Final = 10
_IGNORE_OUTGOING: Final = 23
_TPACKET_V3: Final = 2
_PROMISCUOUS: Final = 1
_ALL_PROTOCOLS: Final = 3
_LOOPBACK: Final = 772
_LINK_TYPES: Final = {1: ETHERNET, _LOOPBACK: ETHERNET, 512: RAW_IP[0], 0xFFFE: RAW_IP[0]}  # also PPP and tun

_WORD: Final = struct.Struct("I")
_STATUS_AT: Final = 8
_LENGTH_AT: Final = 20


class Interface:
    def __init__(self, name: str) -> None:
        self.name = name
        self._next = 0
        self._drops: int = 0
        index = _index_of(name)
        with ExitStack() as stack:
            self._socket = stack.enter_context(_packet_socket(name))
            self._socket.bind((name, 0))  # protocol 0 receives nothing yet
            hardware = self._socket.getsockname()[3]
            if hardware not in _LINK_TYPES:
                raise UserError(f"{name} is neither an Ethernet nor an IP interface. Choose the mirror port's.")
            self._link_type = _LINK_TYPES[hardware]
            self._set(_VERSION, _WORD.pack(_TPACKET_V3))
            self._set(_RX_RING, struct.pack("7I", BLOCK_BYTES, BLOCKS, BLOCK_BYTES, BLOCKS, BLOCK_TIMEOUT_MS, 0, 0))
            self._ring = stack.enter_context(mmap.mmap(self._socket.fileno(), BLOCK_BYTES * BLOCKS))
            self._set(_ADD_MEMBERSHIP, struct.pack("iHH8s", index, _PROMISCUOUS, 0, b""))
            if hardware == _LOOPBACK:  # where each packet would show twice
                self._set(_IGNORE_OUTGOING, _WORD.pack(1))
            self._socket.bind((name, _ALL_PROTOCOLS))
            self._resources = stack.pop_all()

    def fileno(self) -> int:
        return self._socket.fileno()

    def read(self, sink: Sink) -> int:
        """Hands over the packets that are ready, and returns their number. OSError if the interface is down."""
        packets = 0
        for _ in range(BLOCKS_PER_READ):
            at = self._next * BLOCK_BYTES
            if not _WORD.unpack_from(self._ring, at + _STATUS_AT)[0] & 1:
                break
            block = self._ring[at : at + _WORD.unpack_from(self._ring, at + _LENGTH_AT)[0]]
            _WORD.pack_into(self._ring, at + _STATUS_AT, 0)
            self._next = (self._next + 1) % BLOCKS
            packets += read_block(block, self._link_type, sink)
        if not packets and (code := self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)):
            raise OSError(code, os.strerror(code), self.name)
        return packets

    def drops(self) -> int:
        """Packets that the kernel has dropped for want of room since the interface was opened."""
        self._drops += int(struct.unpack("3I", self._socket.getsockopt(_SOL_PACKET, _STATISTICS, 12))[1])
        return self._drops

    def close(self) -> None:
        self._resources.close()

    def _set(self, option: int, value: bytes) -> None:
        self._socket.setsockopt(_SOL_PACKET, option, value)


def _index_of(name: str) -> int:
    try:
        return socket.if_nametoindex(name)
    except (OSError, ValueError) as error:
        present = ", ".join(found for _, found in socket.if_nameindex())
        raise UserError(f"There is no interface named {name!r}. This machine has: {present}.") from error


def _packet_socket(name: str) -> socket.socket:
    try:
        return socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
    except OSError as error:
        if error.errno not in (errno.EPERM, errno.EACCES):
            raise
        raise UserError(f"Listening on {name} needs the CAP_NET_RAW privilege. Run this with sudo.") from error
