"""The console and the link to the coordinator. Each runs on a thread of its own, and is tried again until it starts."""

import logging
import time
from typing import TYPE_CHECKING, Final

from agent.console.server import Server
from agent.daemon.problems import Problems
from agent.errors import UserError
from agent.gateway import Gateway
from agent.models.installed import TASKS

if TYPE_CHECKING:
    from agent.mqtt.link import Link

CONNECT_SECONDS: Final = 5  # a new link is given this long before it counts as a problem

log = logging.getLogger(__name__)


class Connections:
    def __init__(self, gateway: Gateway, problems: Problems) -> None:
        self.console: Server | None = None
        self._link: Link | None = None
        self._link_started = 0.0
        self._gateway = gateway
        self._problems = problems

    def start(self) -> None:
        """Starts whichever is configured and not running."""
        for part, start in (("console", self._start_console), ("mqtt", self._start_link)):
            try:
                self._problems.set(part, start())
            except (UserError, OSError) as error:
                self._problems.set(part, str(error))

    def stop(self) -> None:
        for running in (self.console, self._link):
            if running is not None:
                running.stop()
        self.console = self._link = None

    def _start_console(self) -> str:
        if self.console is None and self._gateway.config.console.enabled:
            console = Server(self._gateway)
            console.start()
            self.console = console
            log.info("The console is at %s", console.url)
        return ""

    def _start_link(self) -> str:
        config = self._gateway.config
        if self._link is not None:
            patient = time.monotonic() - self._link_started < CONNECT_SECONDS
            return "" if self._link.connected or patient else "The broker is not connected. `dnpwatch doctor` says why."
        if config.mqtt.kit is not None:
            from agent.mqtt.kit import Kit  # several MiB that a gateway working alone is spared
            from agent.mqtt.link import Link

            self._link = Link(
                Kit.load(config.mqtt.kit), config.state / "mqtt", self._offer, self._models, self._capturing
            )
            self._link.start()
            self._link_started = time.monotonic()
        return ""

    def _offer(self, bundle: bytes) -> None:
        self._gateway.models.offer(bundle, "coordinator")

    def _models(self) -> dict[str, str]:
        active = map(self._gateway.models.active_entry, TASKS)
        return {entry.task: f"{entry.origin} {entry.version}" for entry in active}

    def _capturing(self) -> bool:
        return any(not (interface.fault or interface.silent) for interface in self._gateway.health.capture.interfaces)
