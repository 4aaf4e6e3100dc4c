"""The ordinary procedures of a master with one outstation."""

from functools import cached_property
from typing import Final

from agent.times import MILLISECOND, SECOND
from trainer.lab import layers, objects
from trainer.lab.chance import chance, pause, spread
from trainer.lab.frames import built
from trainer.lab.layers import Function, Indication, Operation
from trainer.lab.session import Session

MAX_EVENTS: Final = 40  # in one response; the rest are dropped
MAX_POLLED_POINTS: Final = 40
_SNAPSHOTS: Final = 2  # sets of static values that an outstation alternates between, so that frames can be cached
_FILE_BLOCK: Final = 1024
_LAST_BLOCK: Final = 1 << 31


class Master(Session):
    _next_event = 0
    _restart_handled = True
    _started = 0

    @cached_property
    def _snapshots(self) -> list[tuple[bytes, ...]]:
        return [objects.static_data(self.outstation, self.random) for _ in range(_SNAPSHOTS)]

    @cached_property
    def _analogs(self) -> list[bytes]:
        return [objects.values(30, 1, 0, self._last_polled, self.random) for _ in range(_SNAPSHOTS)]

    @property
    def _last_polled(self) -> int:
        return min(self.outstation.analogs, MAX_POLLED_POINTS) - 1

    def outstation_restarts(self) -> None:
        self.indications |= Indication.RESTART | Indication.NEED_TIME
        self.outstation_transport = self.unsolicited_sequence = 0
        self._restart_handled = False

    def settled_for(self, now: int) -> int:
        """The time since the last start-up, or 0 if one is due."""
        return now - self._started if self._restart_handled else 0

    def start_up(self) -> None:
        self._started = self.connection.now
        if self.practice.link_confirms:
            self.reset_link()
        if self.practice.unsolicited and not self._restart_handled:
            self.report(b"")
        if self.practice.disables_unsolicited:
            self.request(Function.DISABLE_UNSOLICITED, objects.EVENT_CLASSES)
        if not self._restart_handled:
            if not self.outstation.restart_bit_sticks:
                self.indications &= ~Indication.RESTART
            self.request(Function.WRITE, objects.CLEAR_RESTART)
            self.synchronize_time()
            self._restart_handled = True
        self.connection.wait(spread(self.random, MILLISECOND, 2 * SECOND))
        self.integrity_poll()
        if self.practice.unsolicited:
            self.request(Function.ENABLE_UNSOLICITED, objects.EVENT_CLASSES)

    def poll(self) -> None:
        style = self.practice.poll
        if style == "everything":
            self.integrity_poll()
        elif style == "range":
            self.request(
                Function.READ, objects.points(30, 1, 0, self._last_polled), [self.random.choice(self._analogs)]
            )
        else:
            events = b"" if self.practice.unsolicited else self._events()
            asked = objects.EVENT_CLASSES if style == "events" else objects.classes(1)
            self.request(Function.READ, asked, [events], events=bool(events))
        if not self._restart_handled:
            self.start_up()

    def integrity_poll(self) -> None:
        self.request(Function.READ, objects.ALL_CLASSES, self.random.choice(self._snapshots))

    def hear_event(self) -> None:
        self.report(objects.events(self.outstation, spread(self.random, 1, 5), self.connection.now, self.random))

    def keep_alive(self) -> None:
        self.probe([self.outstation.address])

    def freeze(self) -> None:
        self.request(Function.FREEZE, objects.ALL_COUNTERS)

    def synchronize_time(self) -> None:
        over_lan = not self.connection.line.loss
        now = self.connection.now
        if over_lan:
            self.request(Function.RECORD_CURRENT_TIME)
        else:
            self.request(Function.DELAY_MEASURE, reply=[objects.delay(self.outstation.response_time // MILLISECOND)])
        self.indications &= ~Indication.NEED_TIME
        self.request(Function.WRITE, objects.clock(now if over_lan else self.connection.now, recorded=over_lan))

    def operate(self, control: bytes) -> None:
        for function in (Function.SELECT, Function.OPERATE) if self.practice.selects else (Function.DIRECT_OPERATE,):
            self.request(function, control, [control])

    def switch(self) -> None:
        """An operator's trip or close."""
        operation = self.random.choice(list(Operation))
        self.operate(objects.relay_output(self.random.randrange(self.outstation.outputs), operation))
        if self.practice.unsolicited and chance(self.random, 0.8):
            self.connection.wait(spread(self.random, 50 * MILLISECOND, SECOND))
            self.hear_event()

    def send_set_point(self) -> None:
        self.operate(objects.set_point(0, self.random))

    def fetch_file(self) -> None:
        blocks = self.random.randint(1, 4)
        command = objects.file_object(3, built(layers.FileCommand, path=b"/events/fault.cfg"))
        status = objects.file_object(4, built(layers.FileStatus, size=blocks * _FILE_BLOCK))
        self.request(Function.OPEN_FILE, command, [status])
        for block in range(blocks):
            number = block | (_LAST_BLOCK if block == blocks - 1 else 0)
            content = objects.file_object(5, built(layers.FileBlock, block=number, content=b"0," * (_FILE_BLOCK // 2)))
            self.request(Function.READ, objects.file_object(5, built(layers.FileBlock, block=block)), [content])
        self.request(Function.CLOSE_FILE, status, [status])

    def _events(self) -> bytes:
        """The events since the last poll."""
        period, now = self.outstation.event_period, self.connection.now
        if not period or now < self._next_event:
            return b""
        count = min(MAX_EVENTS, 1 + (now - self._next_event) // period) if self._next_event else 0
        self._next_event = now + pause(self.random, period)
        return objects.events(self.outstation, count, now, self.random) if count else b""
