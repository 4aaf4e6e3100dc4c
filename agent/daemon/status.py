"""The socket in the state folder on which a daemon gives its health, and the lock that makes it the only one."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Final

import msgspec

from agent.errors import UserError
from agent.files import lock_folder
from agent.health import Health

SOCKET_NAME: Final = "daemon.sock"
ANSWER_SECONDS: Final = 15  # longer than the store makes a writer wait
LOCK_SECONDS: Final = 5  # for the service process of a killed daemon to store what it holds


def claim(state: Path) -> None:
    """Keeps the state folder to this process until it ends."""
    deadline = time.monotonic() + LOCK_SECONDS
    while lock_folder(state) is None:
        if time.monotonic() > deadline:
            raise UserError(f"Another dnpwatch is running on {state}. Stop it, or set another store.folder.")
        time.sleep(0.1)


def listen(state: Path) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    (state / SOCKET_NAME).unlink(missing_ok=True)
    with _address(state) as address:
        listener.bind(address)
    listener.listen()
    return listener


def answer(listener: socket.socket, health: Health) -> None:
    with suppress(OSError), listener.accept()[0] as connection:
        connection.send(msgspec.json.encode(health), socket.MSG_DONTWAIT)


def ask(state: Path) -> Health | None:
    """The health of the daemon that runs on this state folder, if one does."""
    try:
        with socket.socket(socket.AF_UNIX) as connection, _address(state) as address:
            connection.settimeout(ANSWER_SECONDS)
            connection.connect(address)
            with connection.makefile("rb") as stream:
                content = stream.read()
    except (FileNotFoundError, ConnectionError):
        return None
    except PermissionError:
        raise UserError(f"{state}: permission denied. Run this command with sudo.") from None
    except TimeoutError:
        raise UserError("The daemon runs but does not answer. Look at `journalctl -u dnpwatch`.") from None
    return msgspec.json.decode(content, type=Health) if content else None


@contextmanager
def _address(state: Path) -> Iterator[str]:
    """A socket's address holds only 107 bytes, and the folder's path may be longer."""
    folder = os.open(state, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{SOCKET_NAME}"
    finally:
        os.close(folder)
