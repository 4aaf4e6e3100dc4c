"""Running the coordinator or a site trainer as a process of its own."""

import logging
import signal
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from agent.errors import UserError
from agent.files import lock_folder
from agent.logs import log_to_stderr
from agent.mqtt.endpoint import Endpoint


class Member(Protocol):
    endpoint: Endpoint

    def run(self) -> None: ...


def serve(folder: Path, build: Callable[[], Member]) -> None:
    """Claims the state folder, and runs until SIGTERM. Any other end is a kill, which the state survives."""
    log_to_stderr(logging.INFO)
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if lock_folder(folder) is None:
        raise UserError(f"{folder} is in use by another process. Stop that one, or name another folder.")
    member = build()
    signal.signal(signal.SIGTERM, lambda *_: member.endpoint.stop())
    member.run()
