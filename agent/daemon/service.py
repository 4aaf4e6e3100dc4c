"""The service process's loop: events in from capture, edits in from the store, and the chores that keep time."""

import logging
import select
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Final

from msgspec import structs

from agent import times
from agent.config import Config
from agent.daemon import status
from agent.daemon.capture_link import CaptureLink
from agent.daemon.connections import Connections
from agent.daemon.edits import Edits
from agent.daemon.messages import Configure, Holding, Packets, Ready, Report, Settled, Stop, ToService
from agent.daemon.problems import Problems
from agent.daemon.recorder import Recorder
from agent.daemon.vitals import Vitals
from agent.detect.model import FlowModel
from agent.events import Alert, Control, Conversation, Host, Learning, Link, Window
from agent.gateway import Gateway
from agent.learning import budget
from agent.learning.learner import Learner
from agent.models.installed import describe
from agent.outputs.dispatch import Outputs
from agent.store import StoreDamagedError, StoreUnavailableError, audit, incidents, recovery, retention, suppressions

EDIT_SECONDS: Final = 0.25  # between looks for edits, which must act within a second
LAST_PACKETS_SECONDS: Final = 5  # at a stop, for the pcaps that were asked for
AUDIT_BATCH: Final = 200  # entries to syslog at a time
ACKNOWLEDGED_REACH: Final = times.DAY  # an incident with no alert for longer has ended by itself

log = logging.getLogger(__name__)


@dataclass
class _Chore:
    """Work that returns True has more to do, and runs again at the next turn."""

    name: str
    work: Callable[[], bool | None]
    seconds: float
    due: float = 0.0


class Service:
    def __init__(self, gateway: Gateway, link: CaptureLink, edits: Edits, problems: Problems) -> None:
        self._gateway = gateway
        self._link = link
        self._edits = edits
        self._problems = problems
        self._model = gateway.models.active_entry("flow")
        self._learner = Learner(gateway.store, FlowModel(gateway.models.active("flow")))
        self._recorder = Recorder(gateway, self._learner, link.send)
        self._vitals = Vitals(gateway, problems)
        self._connections = Connections(gateway, problems)
        self._revision = -1  # of the baseline that capture's reports come from
        self._stopping = False
        edits.follow(("suppressions",), self._load_suppressions)
        edits.follow(("incidents",), self._close_acknowledged)
        edits.follow(("models",), self._load_model)
        edits.follow(("labels",), self._learner.refit)
        self._chores = [
            _Chore("following of edits", edits.apply, EDIT_SECONDS),
            _Chore("health check", self._each_second, 1),
            _Chore("announcing", self._announce, 1),
            _Chore("connecting", self._connections.start, 10),
            _Chore(
                "closing of incidents", self._expire, 2, due=time.monotonic() + 10
            ),  # first let a backlog's windows join their incidents
            _Chore("retention", self._retain, 60),
            _Chore("promotion of models", lambda: gateway.models.tick(times.now()), 60),
        ]

    def run(self, backlog: list[ToService], guest: str) -> None:
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_stopping", True))
        with closing(status.listen(self._gateway.config.state)) as listener:
            self._connections.start()
            with self._riding_out_the_disk():
                self._edits.apply()
                self._gateway.audit("dnpwatch", "daemon.start")
            console = self._connections.console
            self._link.send(Ready(console.sign_in_link(guest) if console and guest else ""))
            self._take(backlog)
            while not self._stopping:
                pause = max(0, min(chore.due for chore in self._chores) - time.monotonic())
                readable = select.select([self._link.connection, listener], [], [], pause)[0]
                if self._link.connection in readable:
                    self._receive()
                if self._recorder.due():
                    self._commit()
                self._do_a_chore()
                if listener in readable:
                    self._update_health()
                    status.answer(listener, self._gateway.health)
        self._finish()

    def _receive(self) -> bool:
        messages = self._link.receive()
        self._take([Stop()] if messages is None else messages)
        return messages is not None

    def _take(self, messages: list[ToService]) -> None:
        closed: list[Window] = []
        for message in messages:
            match message:
                case Window():
                    closed.append(message)
                case Alert():
                    self._recorder.alert(message)
                case Control():
                    self._recorder.control(message)
                case Link() | Host() | Conversation() | Learning():
                    self._recorder.report(message, self._revision)
                case Holding():
                    self._revision = message.revision
                case Packets():
                    self._recorder.packets(message)
                case Report():
                    self._vitals.hear(message)
                case Configure():
                    self._reconfigure(message.config)
                case Stop():
                    self._stopping = True
        if closed:
            with self._riding_out_the_disk():
                self._recorder.windows(closed)

    def _do_a_chore(self) -> None:
        """One at a time, so that alerts come between them."""
        chore = min(self._chores, key=lambda chore: chore.due)
        if chore.due <= time.monotonic():
            chore.due = time.monotonic() + chore.seconds
            try:
                with self._riding_out_the_disk():
                    if chore.work():
                        chore.due = time.monotonic()
            except Exception as error:  # a restart would meet it again, and keep alerts from the outputs meanwhile
                if chore.name not in self._problems.current:
                    log.exception("The %s failed.", chore.name)
                self._problems.set(chore.name, f"It fails, and is tried again: {error}")
            else:
                self._problems.set(chore.name, "")

    def _commit(self) -> None:
        with self._riding_out_the_disk():
            self._recorder.commit()
            self._store_works()

    def _store_works(self) -> None:
        if "store" in self._problems.current:
            self._problems.set("store", "")
            self._edits.forget()  # capture then reports its baseline again, with what could not be stored

    @contextmanager
    def _riding_out_the_disk(self) -> Iterator[None]:
        try:
            try:
                yield
            except StoreDamagedError:
                self._problems.set("database", recovery.set_aside(self._gateway.store))
                self._edits.baseline_lost = True
                self._edits.forget()
        except StoreUnavailableError as error:
            self._problems.set("store", str(error))

    def _reconfigure(self, config: Config) -> None:
        """Everything is opened again even if its settings are the same, since a certificate may have been renewed."""
        self._connections.stop()
        self._recorder.outputs.close()
        self._gateway.config = config
        self._recorder.outputs = Outputs(config)
        self._connections.start()
        self._edits.forget()  # the rules' hours depend on the time zone
        with self._riding_out_the_disk():
            self._gateway.audit("dnpwatch", "daemon.reload")

    def _load_suppressions(self) -> None:
        with self._gateway.store.read() as db:
            self._recorder.incidents.set_suppressions(suppressions.unexpired(db, times.now()))

    def _close_acknowledged(self) -> None:
        """A repeat of what an operator has dealt with is a new incident."""
        with self._gateway.store.read() as db:
            acknowledged = incidents.acknowledged_since(db, times.now() - ACKNOWLEDGED_REACH)
        for incident_id in acknowledged:
            self._recorder.incidents.close(incident_id)

    def _load_model(self) -> None:
        active = self._gateway.models.active_entry("flow")
        if active.id != self._model.id:
            self._learner.refit(FlowModel(self._gateway.models.active("flow")))
            self._model = active

    def _each_second(self) -> None:
        self._link.send(Settled(0))
        self._recorder.evidence.follow_up(time.monotonic())
        self._update_health()

    def _update_health(self) -> None:
        outputs, counts = self._recorder.outputs, self._recorder.counts
        self._problems.replace("outputs", outputs.problems())
        self._gateway.health = structs.replace(
            self._vitals.health(),
            windows=counts["windows"],
            alerts=counts["alerts"],
            incidents=counts["incidents"],
            flow_model=describe(self._model),
            outputs=outputs.counters() | {name: counts[name] for name in ("store_written", "store_dropped")},
            console_url=self._connections.console.url if self._connections.console else "",
        )

    def _announce(self) -> bool:
        """Gives the outputs new questions and the audit log's new entries."""
        now, per_day = times.now(), self._gateway.config.questions.per_day
        with self._gateway.store.read() as db:
            entries, questions_due = audit.unsent(db, AUDIT_BATCH), budget.any_due(db, per_day, now)
        if questions_due:
            with self._gateway.store.write() as db:
                opened = budget.open_due(db, per_day, now)
            for question in opened:
                self._recorder.outputs.question(question)
        if entries and "store" not in self._problems.current:  # or they would be sent again each second
            for entry in entries:
                self._recorder.outputs.audit(entry)
            with self._gateway.store.write() as db:
                audit.mark_sent(db, entries[-1])
        return len(entries) == AUDIT_BATCH and "store" not in self._problems.current

    def _expire(self) -> None:
        self._recorder.ended(self._recorder.incidents.expire(times.now()))

    def _retain(self) -> bool:
        store, limits = self._gateway.store, self._gateway.config.store
        if retention.step(store, limits, times.now()):
            return True
        self._store_works()  # on a silent link nothing else would show it
        self._problems.set("database size", retention.problem(store, limits))
        return False

    def _finish(self) -> None:
        self._recorder.ended(self._recorder.incidents.close_all())
        self._commit()
        self._recorder.evidence.follow_up(float("inf"))
        deadline = time.monotonic() + LAST_PACKETS_SECONDS
        while self._link.awaited > 0 and (left := deadline - time.monotonic()) > 0:
            if select.select([self._link.connection], [], [], left)[0] and not self._receive():
                break
        self._commit()
        self._connections.stop()
        self._recorder.outputs.close()
