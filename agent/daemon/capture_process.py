"""The daemon's first process: it captures, parses and detects, and keeps the other processes alive.

It is one loop on one thread, and it waits for nothing but packets: events leave through a bounded queue, and the disk,
the web and the network belong to the service process. So systemd's watchdog, which this loop feeds, means "capturing".
"""

import logging
import select
import signal
import socket
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import Final

from agent import pipeline, times
from agent.config import Config
from agent.daemon.analysis import Analysis
from agent.daemon.clock import Clock
from agent.daemon.messages import (
    FetchPackets,
    Ready,
    Refusal,
    Report,
    SetBaseline,
    SetProhibitions,
    Stop,
    ToService,
)
from agent.daemon.notify import Notifier
from agent.daemon.problems import Problems
from agent.daemon.service_link import ServiceLink
from agent.daemon.surveys import Surveys
from agent.daemon.taps import Source
from agent.errors import UserError
from agent.health import CaptureHealth, InterfaceHealth

TICK_SECONDS: Final = 1.0
GATHER_SECONDS: Final = 0.03  # between reads, unless behind: waking for each packet costs more than parsing it
RING_DELAY_SECONDS: Final = 0.05  # by then the kernel has handed over every packet that it had stamped
STOP_SECONDS: Final = 60  # for the service process to store everything; the unit allows longer
MAX_WAITING_FETCHES: Final = 10_000  # beyond these the oldest request's packets have left the ring anyway

log = logging.getLogger(__name__)


class CaptureProcess:
    def __init__(
        self,
        config: Config,
        source: Source,
        reread: Callable[[], Config] | None,
        guest: str = "",
        on_ready: Callable[[str], None] = lambda _: None,
    ) -> None:
        """Without `reread`, SIGHUP stops it. `on_ready` gets a link that signs the `guest` account in."""
        self._on_ready = on_ready
        self._config = config
        self._source = source
        self._reread = reread
        self._started = times.now()
        self._notifier = Notifier()
        self._problems = Problems()
        self._clock = Clock()
        self._analysis = Analysis(config)
        self._service = ServiceLink(guest)
        self._surveys = Surveys()
        self._fetches: deque[FetchPackets] = deque(maxlen=MAX_WAITING_FETCHES)
        self._signals, self._wakeup = socket.socketpair()
        self._packets_read = 0  # since events were last passed on
        self._capturing = False
        self._ready = False
        self._stop_by: float | None = None
        self._finished = False

    def run(self) -> None:
        """Returns after SIGTERM or SIGINT, once the open windows are stored. SIGHUP reloads the configuration."""
        self._wakeup.setblocking(False)
        signal.set_wakeup_fd(self._wakeup.fileno())
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: None)  # the wake-up socket carries the number to the loop
        try:
            self._loop()
        finally:
            self._surveys.close()
            self._service.child.kill()
            self._source.close()

    def _loop(self) -> None:
        next_tick = 0.0
        while not self._finished:
            if time.monotonic() >= next_tick:
                next_tick = time.monotonic() + TICK_SECONDS
                self._tick()
            more = self._pass_on_events()
            readable = self._wait(0 if more or self._fetches else next_tick - time.monotonic())
            self._capture()
            if self._service.child.connection in readable:
                self._hear_service()
            for conversation in self._surveys.read(readable):
                self._analysis.pipeline.conversation(conversation)
            if self._signals in readable:
                self._obey(self._signals.recv(1)[0])
            if self._fetches:  # one a turn, so that capture comes between them
                self._service.outbox.put([self._analysis.packets(self._fetches.popleft())])

    def _pass_on_events(self) -> bool:
        """Takes a window for each packet just read, so that none can pile up. True if more may wait."""
        owed, self._packets_read = self._packets_read, 0
        while owed >= 0:
            events = self._analysis.pipeline.drain()
            self._service.outbox.put(events)
            self._service.send()
            if not events:
                return False
            owed -= len(events)
        return True

    def _wait(self, seconds: float) -> list[socket.socket | int]:
        service = [] if self._service.child.connection is None else [self._service.child.connection]
        others: list[socket.socket | int] = [self._signals, *service, *self._surveys.connections()]
        unsent = service if self._service.outbox else []
        if seconds > GATHER_SECONDS and not self._packets_wait():
            readable, writable, _ = select.select(others, unsent, [], GATHER_SECONDS)
            if readable or writable:
                return readable
            seconds -= GATHER_SECONDS
        return select.select([*others, *self._source.descriptors()], unsent, [], max(seconds, 0))[0]

    def _capture(self) -> None:
        if step := self._clock.step():
            log.warning("The clock was set by %+.0f s. Open windows were closed.", step / times.SECOND)
            self._service.outbox.put(self._analysis.after_clock_step(step, times.now()))
        self._packets_read += self._source.read(self._analysis.pipeline)

    def _read_all(self) -> None:
        time.sleep(RING_DELAY_SECONDS)
        deadline = time.monotonic() + TICK_SECONDS  # a full ring takes less, and a flood must not hold us
        while self._packets_wait() and time.monotonic() < deadline:
            self._source.read(self._analysis.pipeline)

    def _packets_wait(self) -> bool:
        return bool(select.select(self._source.descriptors(), [], [], 0)[0])

    def _tick(self) -> None:
        running = self._ready and self._stop_by is None
        self._notifier.send("WATCHDOG=1", *(["READY=1"] if running else []))  # again, since a full socket drops one
        if self._stop_by is not None:
            if time.monotonic() > self._stop_by:
                raise UserError(f"The last events were not stored within {STOP_SECONDS} s. Check the disk.")
        elif self._capturing:
            self._make_up_for_drops()
            self._capture()
            if not self._packets_wait():  # after a stall, unread packets must not be taken for silence
                self._analysis.pipeline.tick(times.now() - round(RING_DELAY_SECONDS * times.SECOND))
            self._service.outbox.put(self._source.check())
            self._supervise_surveys()
            self._service.outbox.put([self._report()])
        self._service.supervise(self._config)

    def _make_up_for_drops(self) -> None:
        """A link that never reached the store would be a new master after the next restart."""
        outbox = self._service.outbox
        if outbox.baseline_dropped and not outbox:
            outbox.baseline_dropped = False
            self._put_all(self._analysis.baseline_reports())

    def _supervise_surveys(self) -> None:
        working = [interface.name for interface in self._source.health() if not interface.fault]
        self._surveys.supervise(working if self._config.survey.enabled else [])
        self._problems.set("survey", self._surveys.problem())

    def _report(self) -> Report:
        interfaces = self._source.health()
        self._problems.replace("interfaces", {f"interface {each.name}": _problem(each) for each in interfaces})
        health = CaptureHealth(
            interfaces=interfaces,
            counters=self._analysis.counters(),
            queue_drops=dict(self._service.outbox.drops),
            restarts={"service": self._service.child.restarts, "survey": self._surveys.restarts},
            clock_steps=self._clock.steps,
            compiled=is_compiled(),
        )
        return Report(
            time=times.now(),
            started=self._started,
            capture=health,
            problems=self._problems.current,
            learning_until=self._analysis.learning_until,
        )

    def _hear_service(self) -> None:
        messages = self._service.receive()
        if messages is None:
            self._service_ended()
            return
        for message in messages:
            match message:
                case SetBaseline():
                    self._put_all(self._analysis.set_baseline(message))
                    if not self._capturing:  # any sooner, and known devices would be reported as new
                        self._capturing = True
                        self._source.configure(self._config.capture)
                case SetProhibitions():
                    self._analysis.set_prohibitions(message.prohibitions)
                case FetchPackets():
                    self._fetches.append(message)
                case Ready() if not self._ready:
                    self._ready = True
                    self._service.outbox.put([self._report()])
                    self._announce()
                    self._on_ready(message.sign_in_link)
                case Refusal() if not self._ready:
                    raise UserError(message.reason)
                case Refusal():
                    log.error("%s", message.reason)

    def _service_ended(self) -> None:
        if not self._ready:
            raise UserError("The service process could not start. The lines above say why.")
        if self._stop_by is not None and not self._service.outbox:
            self._finished = True
            return
        self._service.child.lost()
        if self._stop_by is not None:
            self._put_all([Stop()])

    def _announce(self) -> None:
        watching = f"Watching {', '.join(interface.name for interface in self._source.health())}."
        log.info("%s", watching)
        self._notifier.send("READY=1", f"STATUS={watching}")

    def _obey(self, number: int) -> None:
        if self._stop_by is not None:
            return
        if number == signal.SIGHUP and self._reread is not None:
            self._reload(self._reread)
        elif self._capturing:
            self._stop()
        else:
            self._finished = True

    def _reload(self, reread: Callable[[], Config]) -> None:
        try:
            config = reread()
            if config.state != self._config.state:
                raise UserError("store.folder changes only with a restart.")
        except (UserError, OSError) as error:
            self._problems.set("configuration", f"The reload was refused, and the old settings stay. {error}")
            return
        self._problems.set("configuration", "")
        self._config = config
        if self._capturing:
            self._source.configure(config.capture)
        self._put_all(self._analysis.configure(config))
        self._service.configure(config)
        log.info("Reloaded the configuration.")
        if self._ready:
            self._announce()

    def _stop(self) -> None:
        log.info("Stopping: the open windows are being stored.")
        self._notifier.send("STOPPING=1")
        self._stop_by = time.monotonic() + STOP_SECONDS
        self._read_all()
        self._source.close()
        self._surveys.close()
        self._put_all(self._analysis.flush())
        self._put_all([self._report(), Stop()])

    def _put_all(self, messages: Iterable[ToService]) -> None:
        self._service.outbox.put(messages, beyond_limit=True)


def _problem(interface: InterfaceHealth) -> str:
    return interface.fault or (
        "It carries no packets. Check the cable and the mirror port." if interface.silent else ""
    )


def is_compiled() -> bool:
    return not pipeline.__file__.endswith(".py")
