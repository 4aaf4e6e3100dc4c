"""A TCP relay on loopback between a client and the test's own broker, which counts bytes and can cut the link."""

import select
import socket
import threading
from contextlib import suppress

import msgspec


class Relay:
    """Cuts each connection once it has carried `cut_after` bytes. `on_bytes` sees the running total."""

    def __init__(self, broker_port, cut_after=None, on_bytes=lambda total: None):
        self.broker_port, self.cut_after, self.on_bytes = broker_port, cut_after, on_bytes
        self.carried = self.cuts = 0
        self._lock = threading.Lock()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def reroute(self, kit_folder):
        card = kit_folder / "kit.json"
        card.write_bytes(msgspec.json.encode(msgspec.json.decode(card.read_bytes()) | {"port": self.port}))

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._carry, args=self._listener.accept()[:1], daemon=True).start()

    def _carry(self, client):
        with suppress(OSError), client, socket.create_connection(("127.0.0.1", self.broker_port)) as broker:
            other, carried = {client: broker, broker: client}, 0
            for end in other:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while self.cut_after is None or carried < self.cut_after:
                source = select.select(list(other), [], [])[0][0]
                if not (block := source.recv(65536)):
                    return
                other[source].sendall(block)
                carried += len(block)
                with self._lock:
                    self.carried += len(block)
                    self.on_bytes(self.carried)
            self.cuts += 1
