"""One connection to the broker that mends itself, and hands what arrives to its owner's thread."""

import logging
import queue
import socket
import sys
from contextlib import suppress
from typing import Any, Final, NamedTuple

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.reasoncodes import ReasonCode

from agent.mqtt.kit import Kit
from agent.mqtt.topics import readable

KEEP_ALIVE_SECONDS: Final = 60
MAX_RECONNECT_SECONDS: Final = 30
MAX_QUEUED_BYTES: Final = 64 * 2**20  # past this, messages are dropped; whatever matters is asked for or sent again
MESSAGE_OVERHEAD: Final = 256  # counted for each queued message, so that empty ones fill the queue too

log = logging.getLogger(__name__)


class Packet(NamedTuple):
    topic: str
    payload: bytes


class Connected:
    """The connection is new: anything sent before may be lost, and the broker may have forgotten what it retained."""


class Client:
    def __init__(self, kit: Kit, will: Packet | None = None) -> None:
        self._kit = kit
        self._queue: queue.SimpleQueue[Packet | Connected | None] = queue.SimpleQueue()
        self._bytes_in = self._bytes_out = 0  # one writer each, so no lock
        self._trouble = ""
        self._paho = paho.Client(CallbackAPIVersion.VERSION2, kit.name, protocol=paho.MQTTv5)
        self._paho.tls_set_context(kit.tls())
        self._paho.reconnect_delay_set(1, MAX_RECONNECT_SECONDS)
        if will:
            self._paho.will_set(will.topic, will.payload, qos=1, retain=True)
        self._paho.on_socket_open = _send_at_once
        self._paho.on_connect = self._on_connect
        self._paho.on_connect_fail = lambda *_: self._complain(f"cannot connect ({sys.exception()})")
        self._paho.on_disconnect = self._on_disconnect
        self._paho.on_subscribe = lambda *_: self._queue.put(Connected())
        self._paho.on_message = self._on_message

    @property
    def connected(self) -> bool:
        return self._paho.is_connected()

    def start(self) -> None:
        self._paho.connect_async(self._kit.host, self._kit.port, KEEP_ALIVE_SECONDS, clean_start=True)
        self._paho.loop_start()

    def close(self) -> None:
        self._paho.on_disconnect = None
        self._paho.disconnect(ReasonCode(PacketTypes.DISCONNECT, "Disconnect with will message"))
        self._paho.loop_stop()

    def wake(self) -> None:
        """Makes `receive` return now. Safe from any thread and from a signal handler."""
        self._queue.put(None)

    def receive(self, seconds: float) -> Packet | Connected | None:
        try:
            arrival = self._queue.get(timeout=seconds)
        except queue.Empty:
            return None
        if isinstance(arrival, Packet):
            self._bytes_out += len(arrival.payload) + MESSAGE_OVERHEAD
        return arrival

    def publish(self, packet: Packet, retain: bool = False) -> None:
        """Drops the packet when there is no connection, where paho would queue it without limit."""
        if self.connected:
            self._paho.publish(packet.topic, packet.payload, qos=1 if retain else 0, retain=retain)

    def stream(self, packet: Packet) -> None:
        """Publishes, then waits until the socket has taken the packet, so that a large file never piles up here."""
        if self.connected:
            with suppress(RuntimeError):  # the connection broke meanwhile
                self._paho.publish(packet.topic, packet.payload).wait_for_publish(KEEP_ALIVE_SECONDS)

    def _on_connect(self, client: paho.Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        if reason.is_failure:
            self._complain(f"refused ({reason})")
            return
        log.info("Connected to the broker at %s:%d as %s.", self._kit.host, self._kit.port, self._kit.name)
        self._trouble = ""
        client.subscribe([(topics, 0) for topics in readable(self._kit.name)])

    def _on_disconnect(self, _client: Any, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        self._complain(f"disconnected ({reason}); if this lasts, the kit may be revoked, expired or in use twice")

    def _on_message(self, _client: Any, _data: Any, message: paho.MQTTMessage) -> None:
        if self._bytes_in - self._bytes_out < MAX_QUEUED_BYTES:
            self._bytes_in += len(message.payload) + MESSAGE_OVERHEAD
            self._queue.put(Packet(message.topic, bytes(message.payload)))

    def _complain(self, trouble: str) -> None:
        if trouble != self._trouble:
            log.warning("Broker %s:%d: %s. Trying again.", self._kit.host, self._kit.port, trouble)
        self._trouble = trouble


def _send_at_once(_client: Any, _data: Any, connection: Any) -> None:
    # A request and its chunks take turns, and Nagle's algorithm would add 40 ms to each turn.
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
