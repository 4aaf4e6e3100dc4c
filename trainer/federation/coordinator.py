"""The coordinator: follows the members' health, and passes each message to its task's series of rounds."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Final

from agent.errors import UserError
from agent.models.signing import read_private_key
from agent.mqtt.client import Connected
from agent.mqtt.endpoint import Endpoint, Fetched, Happening, Heard
from agent.mqtt.kit import SIGNING_KEY, Kit
from agent.mqtt.messages import Health, Offer
from agent.mqtt.topics import COORDINATOR, is_gateway
from agent.times import SECOND, now
from trainer.federation.ledger import Ledger, Sighting, read_members, write_members
from trainer.federation.rounds import Rules
from trainer.federation.series import Series
from trainer.federation.task import TASKS, Task

MEMBERS_SAVE_INTERVAL: Final = SECOND  # a fleet that reconnects at once must not cost one write for each member

log = logging.getLogger(__name__)


class Coordinator:
    def __init__(
        self, kit: Kit, folder: Path, tasks: Sequence[Task[Any]], rules: Rules, validation: Path | None = None
    ) -> None:
        """`validation` is a folder whose TASK.json, in the form of a gateway's examples, adds to the shipped ones."""
        if kit.name != COORDINATOR:
            raise UserError(f"{kit.folder} is the kit of {kit.name}. Give the one in kits/{COORDINATOR}.")
        self.endpoint = Endpoint(kit, folder)
        self._folder = folder
        self._members = read_members(folder)
        self._members_changed, self._members_saved = False, 0
        key = read_private_key(kit.folder / SIGNING_KEY)
        self.series = {
            task.name: Series(
                task, _validation(task, validation), rules, key, self.endpoint, Ledger(folder, task.name), now()
            )
            for task in tasks
        }

    def run(self) -> None:
        for happening in self.endpoint.happenings():
            self._handle(happening)
            if self.endpoint.client.connected:
                self._tick()
        write_members(self._folder, self._members)

    def online(self, task: str) -> set[str]:
        """The site trainers that take part in this task, and are connected."""
        seen = self._members.seen.copy().items()  # a simulation asks from another thread
        return {name for name, last in seen if last.online and not is_gateway(name) and task in last.health.models}

    def _handle(self, happening: Happening | None) -> None:
        match happening:
            case Connected():
                for name in self._members.seen:
                    self._note(name, Health(online=False))  # until the broker's retained health says otherwise
                for series in self.series.values():
                    series.announce()
            case Heard(name, Health() as health):
                self._note(name, health)
                self.endpoint.hurry(name)
            case Heard(site, Offer() as offer) if offer.task in self.series:
                self.series[offer.task].consider(site, offer)
            case Fetched(site, task, path):
                self.series[task].receive(site, path)

    def _note(self, name: str, health: Health) -> None:
        last = self._members.seen.setdefault(name, Sighting(health, health.online, now()))
        if health.online != last.online:
            last.online, last.since = health.online, now()
        if health.online:
            last.health = health
        self._members_changed = True

    def _tick(self) -> None:
        for task, series in self.series.items():
            while series.tick(self.online(task), now()):
                self._clear_outbox()
        if self._members_changed and abs(now() - self._members_saved) >= MEMBERS_SAVE_INTERVAL:
            write_members(self._folder, self._members)
            self._members_changed, self._members_saved = False, now()

    def _clear_outbox(self) -> None:
        """Keeps what any task's recorded model needs, whether or not this run serves that task."""
        states = (Ledger(self._folder, task).read() for task in {*TASKS, *self.series})
        needed = {digest for state in states if state for digest in state.model.digests()}
        for path in self.endpoint.outbox.iterdir():
            if path.name not in needed:
                path.unlink()


def _validation(task: Task[Any], folder: Path | None) -> list[Any]:
    examples = task.validation_examples()
    if folder:
        path = folder / f"{task.name}.json"
        try:
            examples += task.read_examples(path.read_bytes())
        except UserError as error:
            raise UserError(f"{path}: {error}") from error
    log.info("Validating the %s model on %d examples.", task.name, len(examples))
    return examples
