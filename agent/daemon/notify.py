"""Telling systemd of readiness and liveness, as sd_notify(3) does."""

import os
import socket
from contextlib import suppress


class Notifier:
    """Does nothing outside systemd."""

    def __init__(self) -> None:
        # Taken out of the environment, because children must not speak for the unit.
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address

    def send(self, *assignments: str) -> None:
        if not self._address:
            return
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as connection, suppress(OSError):
            connection.sendto("\n".join(assignments).encode(), socket.MSG_DONTWAIT, self._address)
