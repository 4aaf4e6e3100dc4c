"""A client's connection to one device, with a session for each outstation behind it."""

from collections.abc import Callable
from random import Random

from agent.times import SECOND
from trainer.lab.agenda import Agenda
from trainer.lab.chance import spread
from trainer.lab.connection import Connection, Node, Tap, draw_ends
from trainer.lab.master import Master
from trainer.lab.plant import Device


class Channel:
    def __init__(
        self, agenda: Agenda, tap: Tap, client: Node, server: Node, device: Device, master_address: int, random: Random
    ) -> None:
        self.client, self.server, self.device = client, server, device
        self._agenda, self._tap, self._random = agenda, tap, random
        self.connection = self._new_connection(agenda.now)
        self.sessions = [
            Master(self.connection, master_address, outstation, device.practice, random)
            for outstation in device.outstations
        ]
        self.up = False

    def catch_up(self) -> None:
        self.connection.now = max(self.connection.now, self._agenda.now)

    def busy(self) -> bool:
        return self.connection.now > self._agenda.now

    def each(self, procedure: Callable[[Master], None]) -> None:
        if self.up:
            self.catch_up()
            for session in self.sessions:
                procedure(session)

    def connect(self) -> None:
        self.catch_up()
        self.connection = self._new_connection(self.connection.now)
        self.connection.open()
        self.up = True
        for session in self.sessions:
            session.connection = self.connection
            if not self.device.practice.keeps_sequence:
                session.sequence = session.master_transport = 0

    def start_up(self) -> None:
        self.connect()
        self.each(Master.start_up)

    def disconnect(self) -> None:
        """By a close, by a reset, or without a word."""
        if self.up:
            self.catch_up()
            connection = self.connection
            self._random.choice((connection.close, lambda: connection.reset(connection.client), lambda: None))()
            self.up = False

    def reconnect(self, outage: int, client: Node | None = None, refused: bool = False) -> None:
        """The channel is down for a while, and comes back with a start-up, perhaps from another master."""
        self.client = client or self.client
        if not self.up:
            return
        self.disconnect()
        back = self.connection.now + outage
        if refused:
            for time in range(self.connection.now + outage // 2, back, spread(self._random, 2 * SECOND, 20 * SECOND)):
                self._new_connection(time).be_refused()
        self._agenda.at(back, self.start_up)

    def _new_connection(self, now: int) -> Connection:
        ends = draw_ends(self.client, self.server, self.device.port, self._random)
        return Connection(self._tap, *ends, self.device.line, self.device.udp, now, self._random)
