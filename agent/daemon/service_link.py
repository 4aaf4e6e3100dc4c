"""The capture process's end of its link to the service process, which it keeps alive."""

import logging
import time
from typing import Final

from agent.config import Config
from agent.daemon import frames
from agent.daemon.child import Child
from agent.daemon.messages import Configure, Settled, ToCapture
from agent.daemon.outbox import Outbox

STUCK_SECONDS: Final = 120  # it speaks each second, but a slow box may take a minute to migrate a large database

log = logging.getLogger(__name__)


class ServiceLink:
    def __init__(self, guest: str) -> None:
        self._guest = guest
        self.child = Child("service", "agent.daemon.service_process")
        self.outbox = Outbox()
        self._decoder = frames.Decoder(list[ToCapture])
        self._heard = time.monotonic()

    def supervise(self, config: Config) -> None:
        if self.child.connection is not None and time.monotonic() - self._heard > STUCK_SECONDS:
            log.error("The service process has said nothing for %d s.", STUCK_SECONDS)
            self.child.lost()
        if self.child.start_if_due():
            self._decoder = frames.Decoder(list[ToCapture])
            self._heard = time.monotonic()
            self.outbox.start_over()
            self.configure(config)

    def configure(self, config: Config) -> None:
        self.outbox.put([Configure(config, log.getEffectiveLevel(), self._guest)], beyond_limit=True)

    def send(self) -> None:
        if self.child.connection is not None:
            try:
                self.outbox.send(self.child.connection)
            except ConnectionError:  # `receive` meets the same end, after the child's last words
                return

    def receive(self) -> list[ToCapture] | None:
        """None once the service process has gone."""
        data = self.child.receive()
        if data is None:
            return None
        self._heard = time.monotonic()
        messages = self._decoder.feed(data)
        for message in messages:
            if isinstance(message, Settled):
                self.outbox.settle(message.alerts)
        return messages
