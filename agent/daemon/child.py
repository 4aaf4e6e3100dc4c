"""A child process that is started again when it dies."""

import logging
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Final

from agent.daemon.frames import READ_BYTES

FIRST_PAUSE: Final = 0.1  # seconds before a restart; it doubles while the child keeps dying
LONGEST_PAUSE: Final = 30.0
STEADY_SECONDS: Final = 10.0  # a child that lived this long did not die of starting
SEND_BUFFER_BYTES: Final = 8 << 10  # small, because an alert cannot overtake what is in the socket

# Two cores are shared with capture, and each further thread or malloc arena costs memory for good.
_ENVIRONMENT: Final = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "2",
    "MALLOC_MMAP_THRESHOLD_": str(1 << 20),  # fixed, so that a freed array goes back to the system
}

log = logging.getLogger(__name__)


class Child:
    """A Python module whose standard input and output are one socket, which ends when the daemon does."""

    def __init__(self, name: str, module: str, arguments: Sequence[str] = ()) -> None:
        self.name = name
        self.connection: socket.socket | None = None
        self.restarts = 0
        self._command = [sys.executable, "-P", "-m", module, *arguments]
        self._process: subprocess.Popen[bytes] | None = None
        self._started = 0.0
        self._pause = FIRST_PAUSE
        self._due = 0.0

    @property
    def failing(self) -> bool:
        """It died twice in a row soon after starting, and has not run steadily since."""
        return self._pause > 2 * FIRST_PAUSE and (self.connection is None or not self._steady())

    def start_if_due(self) -> bool:
        if self._process is not None and self._process.poll() is not None and self.connection is not None:
            # A process that it forked may hold the socket open. Now `receive` meets the end, after any last words.
            self.connection.shutdown(socket.SHUT_RD)
        if self.connection is not None or time.monotonic() < self._due:
            return False
        ours, theirs = socket.socketpair()
        ours.setblocking(False)
        ours.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER_BYTES)
        self.connection, self._started = ours, time.monotonic()
        with theirs:
            try:
                # Its own group: Ctrl-C reaches only the daemon, and one signal ends all that the child forked.
                self._process = subprocess.Popen(
                    self._command,
                    stdin=theirs.fileno(),
                    stdout=theirs.fileno(),
                    env=_ENVIRONMENT | os.environ,
                    process_group=0,
                )
            except OSError as error:
                log.error("The %s process could not be started: %s.", self.name, error.strerror)
                self.lost()
        return self.connection is not None

    def receive(self) -> bytes | None:
        """What the child has written, which may be nothing; None once it has gone."""
        if self.connection is None:
            return None
        try:
            return self.connection.recv(READ_BYTES) or None
        except BlockingIOError:
            return b""
        except ConnectionError:
            return None

    def lost(self) -> None:
        """Ends what is left of the child, and schedules the next."""
        self.kill()
        self._pause = FIRST_PAUSE if self._steady() else min(2 * self._pause, LONGEST_PAUSE)
        self._due = time.monotonic() + self._pause
        self.restarts += 1
        log.warning("The %s process ended. It starts again in %.1f s.", self.name, self._pause)

    def kill(self) -> None:
        """Does not wait, since a process stuck on the disk may take long to die; `subprocess` reaps it later."""
        if self._process is not None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.poll()
        if self.connection is not None:
            self.connection.close()
        self._process = self.connection = None

    def _steady(self) -> bool:
        return time.monotonic() - self._started > STEADY_SECONDS
