"""Carrying out one scheduled attack, or habit, on a running plant."""

from dataclasses import replace
from random import Random
from typing import Final

from agent.times import MILLISECOND, MINUTE, SECOND
from trainer.lab.agenda import Agenda
from trainer.lab.attacks import ATTACKS, Attack, replayable
from trainer.lab.chance import chance, spread
from trainer.lab.channel import Channel
from trainer.lab.connection import Tap
from trainer.lab.habits import HABITS
from trainer.lab.labels import Span
from trainer.lab.master import Master
from trainer.lab.plant import Plant
from trainer.lab.routine import Routine, node_of

# Disabling unsolicited responses this soon after a master has connected would be part of its start-up.
_SETTLING_TIME: Final = MINUTE
_PATIENCE: Final = 5 * SECOND  # between looks at a session that cannot be attacked yet
_MAX_LINGERING: Final = 5 * MINUTE  # an intruder does not hold its connection across longer pauses


class Intrusion:
    def __init__(
        self, attack: Attack, plant: Plant, routine: Routine, agenda: Agenda, tap: Tap, random: Random
    ) -> None:
        self.spans: list[Span] = []
        self._attack, self._routine, self._agenda, self._random = attack, routine, agenda, random
        self._script = ATTACKS[attack.name] if attack.name in ATTACKS else HABITS[attack.name].script
        self._actor = node_of(attack.actor or plant.intruder)
        device = plant.devices[attack.device]
        device = replace(device, practice=replace(device.practice, link_confirms=False, unsolicited=False))
        address = random.choice((plant.master_address, 0, 2))
        self._own = Channel(agenda, tap, self._actor, routine.servers[attack.device], device, address, random)
        # Some tools poll like a master between their attacks, as in the ITHACA captures.
        self._lingers = attack.interval < _MAX_LINGERING and chance(random, 0.5)
        self._poll_period = spread(random, SECOND, 10 * SECOND)

    def begin(self, start: int) -> None:
        if self._attack.repeats:
            self._agenda.at(start + self._attack.at, self._run)

    def _run(self) -> None:
        attack, victim = self._attack, self._routine.channels[self._attack.device]
        if not self._ready(victim):
            self._agenda.at(self._agenda.now + _PATIENCE, self._run)
            return
        channel = self._visit(victim) if attack.origin == "host" else victim
        channel.catch_up()
        session = channel.sessions[0]
        self.spans.append(
            self._script.run(attack.name, session, self._actor.mac if attack.origin == "spoofed" else None)
        )
        if session.outstation.obeys_restart:
            self._agenda.at(channel.connection.now, self._take_effect)
        again = len(self.spans) < attack.repeats
        if again:
            self._agenda.at(max(self._agenda.now + attack.interval, channel.connection.now), self._run)
        if not (again and self._lingers):
            self._own.disconnect()

    def _ready(self, victim: Channel) -> bool:
        if self._script.kind == "replay":
            return victim.up and bool(replayable(victim.sessions[0]))
        if self._script.kind == "disable_unsolicited" and self._attack.origin != "host":
            return victim.up and victim.sessions[0].settled_for(self._agenda.now) > _SETTLING_TIME
        return victim.up

    def _visit(self, victim: Channel) -> Channel:
        own = self._own
        if not own.up:
            own.connect()
            own.connection.wait(spread(self._random, MILLISECOND, SECOND))
            if chance(self._random, 0.3):
                own.sessions[0].integrity_poll()
            if self._lingers:
                self._agenda.at(self._agenda.now + self._poll_period, self._linger)
        if self._script.kind == "replay":
            own.sessions[0].requests = victim.sessions[0].requests.copy()
            own.sessions[0].sequence = victim.sessions[0].sequence
        return own

    def _linger(self) -> None:
        if self._own.up:
            self._own.each(Master.poll)
            self._agenda.at(max(self._agenda.now + self._poll_period, self._own.connection.now), self._linger)

    def _take_effect(self) -> None:
        if self._script.kind == "cold_restart":
            self._own.disconnect()
            self._routine.reboot(self._attack.device)
        elif self._script.kind == "warm_restart":
            self._routine.restart_application(self._attack.device)
