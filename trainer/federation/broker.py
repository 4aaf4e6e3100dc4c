"""A federation on one machine: a real Mosquitto on loopback, with the configuration that `enroll` writes."""

import getpass
import os
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path
from typing import Final, Self

from agent.errors import UserError
from agent.mqtt.kit import Kit
from trainer.federation.enrolment import BROKER, Federation

LOOPBACK: Final = "127.0.0.1"
START_SECONDS: Final = 30


def find_mosquitto() -> str | None:
    return shutil.which("mosquitto", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/usr/local/sbin"]))


class LocalBroker:
    """Enrols the named members in a new federation under `folder`, and runs its broker inside a `with` block."""

    def __init__(self, folder: Path, names: list[str]) -> None:
        program = find_mosquitto()
        if program is None:
            raise UserError("Mosquitto is not installed. On Debian, run `apt install mosquitto`.")
        with socket.create_server((LOOPBACK, 0)) as probe:
            self.port: int = probe.getsockname()[1]
        home = folder.resolve() / "kits" / BROKER
        self.federation = Federation.create(folder, LOOPBACK, self.port, str(home))
        self.federation.enrol(names)
        with (home / "mosquitto.conf").open("a") as file:
            file.write(f"user {getpass.getuser()}\n")  # or, started by root, it could not read its own keys
        self._command = [program, "-c", str(home / "mosquitto.conf")]
        self._log = home / "mosquitto.log"

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def kit(self, name: str) -> Kit:
        return Kit.load(self.federation.kit(name))

    def start(self) -> None:
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log)
        deadline = time.monotonic() + START_SECONDS
        while " running" not in (said := self._log.read_text()):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise UserError(f"Mosquitto did not start: {said.strip()[-200:]!r}")
            time.sleep(0.02)

    def reload(self) -> None:
        self.process.send_signal(signal.SIGHUP)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
