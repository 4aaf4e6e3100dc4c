"""A coordinator and its sites as threads of one process, on a real broker."""

import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Final, Self

import msgspec

from agent.mqtt.topics import COORDINATOR
from trainer.federation.broker import LocalBroker
from trainer.federation.coordinator import Coordinator
from trainer.federation.gateways import Gateway
from trainer.federation.ledger import Ledger, Request
from trainer.federation.rounds import Round, Rules
from trainer.federation.site import Site
from trainer.federation.task import Task

POLL_SECONDS: Final = 0.02


class FixedGateway:
    """Stands for a gateway whose operator has finished labelling, and keeps the site bundles that it is given."""

    name = "simulated gateway"

    def __init__(self, document: object) -> None:
        self.document = msgspec.json.encode(document)
        self.bundles: list[bytes] = []

    def examples(self, task: str) -> bytes:
        return self.document

    def install(self, bundle: bytes) -> None:
        self.bundles.append(bundle)


class Fleet:
    """Runs inside a `with` block. `gateways` names each site, which the broker must have enrolled.

    All share `task`, except the sites that `odd_tasks` gives one of their own.
    """

    def __init__(
        self,
        broker: LocalBroker,
        folder: Path,
        task: Task[Any],
        gateways: Mapping[str, Sequence[Gateway]],
        rules: Rules | None = None,
        odd_tasks: Mapping[str, Task[Any]] | None = None,
    ) -> None:
        self._task = task.name
        self._ledger = Ledger(folder / COORDINATOR, task.name)
        self.coordinator = Coordinator(broker.kit(COORDINATOR), folder / COORDINATOR, [task], rules or Rules())
        self.series = self.coordinator.series[task.name]
        tasks = dict.fromkeys(gateways, task) | dict(odd_tasks or {})
        self.sites = {name: Site(broker.kit(name), folder / name, [tasks[name]], own) for name, own in gateways.items()}
        self._members: list[Coordinator | Site] = [self.coordinator, *self.sites.values()]
        self._threads = ThreadPoolExecutor(len(self._members))
        self._runs: list[Future[None]] = []

    def __enter__(self) -> Self:
        self._runs = [self._threads.submit(member.run) for member in self._members]
        return self

    def __exit__(self, *_: object) -> None:
        for member in self._members:
            member.endpoint.stop()
        self._threads.shutdown()
        self._raise_failure()

    def run_round(self) -> Round:
        """Waits for every site to connect, asks for a round as an operator would, and returns it once closed."""
        while len(self.coordinator.online(self._task)) < len(self.sites):
            self._pause()
        number = self.series.round.number + 1
        self._ledger.ask(Request())
        self.coordinator.endpoint.client.wake()
        while self.series.round.number < number or self.series.round.outcome == "open":
            self._pause()
        return self.series.round

    def _pause(self) -> None:
        self._raise_failure()
        time.sleep(POLL_SECONDS)

    def _raise_failure(self) -> None:
        for run in self._runs:
            if run.done():
                run.result()
