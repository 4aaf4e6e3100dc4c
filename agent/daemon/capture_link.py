"""The service process's end of its link to the capture process."""

import os
import socket
from contextlib import suppress
from pathlib import Path

from agent.daemon import frames
from agent.daemon.messages import FetchPackets, Packets, ToCapture, ToService


class CaptureLink:
    def __init__(self) -> None:
        """Takes the socket off standard input and output, where a library or a child might use it."""
        self.connection = socket.socket(fileno=os.dup(0))
        with Path(os.devnull).open() as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        self.awaited = 0  # pcaps asked for and not yet received
        self._decoder = frames.Decoder(list[ToService])

    def send(self, message: ToCapture) -> None:
        self.awaited += isinstance(message, FetchPackets)
        with suppress(ConnectionError):  # `receive` meets the same end
            self.connection.sendall(frames.encode([message]))

    def receive(self) -> list[ToService] | None:
        """Waits for bytes, which may not complete a message. None once the capture process has gone."""
        try:
            data = self.connection.recv(frames.READ_BYTES)
        except ConnectionError:
            return None
        messages = self._decoder.feed(data)
        self.awaited -= sum(isinstance(message, Packets) for message in messages)
        return messages if data else None
