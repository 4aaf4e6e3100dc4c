"""Delivery to a syslog collector, from a thread of its own.

Syslog has no receipts. A batch leaves the spool once the collector's host has taken every byte and has then not
refused it, so an outage can repeat messages, and loses only what the collector itself took and dropped.
"""

import fcntl
import select
import socket
import ssl
import sys
import termios
import threading
from contextlib import suppress
from typing import Final

from agent.config import SyslogConfig
from agent.outputs.spool import Spool

BATCH: Final = 1_000
UDP_BATCH: Final = 50  # more at once would overrun a collector's default receive buffer
TIMEOUT_SECONDS: Final = 15  # to connect, and for the collector to acknowledge data
REFUSAL_SECONDS: Final = 0.25  # a round trip: time for a reset, an ICMP error or a TLS alert to come back
RETRY_SECONDS: Final = (0.25, 10.0)  # the first and the longest pause
CLOSING_SECONDS: Final = 2.0

_PORTS: Final = {"udp": 514, "tcp": 514, "tls": 6514}


class Sender:
    def __init__(self, config: SyslogConfig, spool: Spool) -> None:
        self.spool = spool
        self.sent = 0
        self.fault = ""
        self._config = config
        self._address = (config.host, config.port or _PORTS[config.transport])
        self._socket: socket.socket | None = None
        self._work = threading.Event()
        self._closing = threading.Event()
        self._abandoned = False
        self._thread = threading.Thread(target=self._run, name="syslog", daemon=True)
        self._thread.start()

    def send(self, message: bytes) -> None:
        self.spool.put(message)
        self._work.set()

    def close(self) -> None:
        """Gives waiting messages a moment to leave. The rest stay in the spool for the next start."""
        self._closing.set()
        self._work.set()
        self._thread.join(CLOSING_SECONDS)
        self._abandoned = True

    def _run(self) -> None:
        pause = RETRY_SECONDS[0]
        while True:
            self._work.clear()
            last_round = self._closing.is_set()
            delivered = self._drain()
            if last_round:
                break
            if delivered:
                pause = RETRY_SECONDS[0]
                self._work.wait()
            else:
                self._closing.wait(pause)
                pause = min(2 * pause, RETRY_SECONDS[1])
        self._disconnect()
        self.spool.close()

    def _drain(self) -> bool:
        limit = UDP_BATCH if self._config.transport == "udp" else BATCH
        try:
            while not self._abandoned and (messages := self.spool.peek(limit)):
                self._deliver(messages)
                self.spool.confirm()
                self.sent += len(messages)
                self.fault = ""
        except (OSError, UnicodeError) as error:  # the second is how a misspelt host name fails
            self._disconnect()
            self.fault = f"Cannot send to {self._address[0]} port {self._address[1]}: {error}. {_remedy(error)}"
            return False
        return True

    def _deliver(self, messages: list[bytes]) -> None:
        if self._socket is not None:
            try:
                _raise_if_refused(self._socket, 0)
            except OSError:  # collectors close idle connections, which is no fault
                self._disconnect()
        link = self._socket = self._socket or self._connect()
        match self._config.transport:
            case "udp":
                for message in messages:
                    link.send(message)
            case "tcp":
                link.sendall(b"".join(message + b"\n" for message in messages))
            case "tls":
                link.sendall(b"".join(b"%d %b" % (len(message), message) for message in messages))
        _raise_if_refused(link, REFUSAL_SECONDS)
        while _unacknowledged_bytes(link):
            _raise_if_refused(link, REFUSAL_SECONDS)

    def _connect(self) -> socket.socket:
        if self._config.transport == "udp":
            # IPv4 first: a datagram cannot tell which of a name's addresses has a collector.
            family, kind, _, _, address = min(socket.getaddrinfo(*self._address, type=socket.SOCK_DGRAM))
            link = self._socket = socket.socket(family, kind)
            link.connect(address)
            return link
        context = self._tls_context() if self._config.transport == "tls" else None
        link = socket.create_connection(self._address, TIMEOUT_SECONDS)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, TIMEOUT_SECONDS * 1000)
        return context.wrap_socket(link, server_hostname=self._config.host) if context else link

    def _tls_context(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self._config.ca_file)
        if self._config.cert_file:
            context.load_cert_chain(self._config.cert_file, self._config.key_file, password="")
        return context

    def _disconnect(self) -> None:
        if self._socket is not None:
            self._socket.close()
            self._socket = None


def _raise_if_refused(link: socket.socket, seconds: float) -> None:
    """A collector never speaks, so what arrives is an error, the end of the connection or a TLS session ticket."""
    poll = select.poll()
    poll.register(link, select.POLLIN)
    link.setblocking(False)
    while poll.poll(seconds * 1000):
        with suppress(ssl.SSLWantReadError, BlockingIOError):
            if not link.recv(4096):
                raise ConnectionResetError("it closed the connection")
            break
    link.settimeout(TIMEOUT_SECONDS)


def _unacknowledged_bytes(link: socket.socket) -> int:
    return int.from_bytes(fcntl.ioctl(link, termios.TIOCOUTQ, bytes(4)), sys.byteorder)


def _remedy(error: Exception) -> str:
    if isinstance(error, ssl.SSLError | FileNotFoundError | PermissionError):
        return "Check transport, ca_file, cert_file and key_file in [outputs.syslog]. Messages wait on disk."
    return "Check the collector, and [outputs.syslog]. Messages wait on disk."
