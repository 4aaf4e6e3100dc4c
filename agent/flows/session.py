"""One master's conversation with one outstation over one connection."""

from typing import Final

from mypy_extensions import i64, mypyc_attr

from agent.bounded import Entry
from agent.dnp3.transport import SEQUENCE
from agent.flows.inventory import NEVER, LinkState
from agent.flows.observation import NONE, Observation

STEADY: Final = 3  # messages in order before a sender's numbering is relied on


@mypyc_attr(acyclic=True)
class Numbering:
    """The application and transport sequence numbers that one sender has reached."""

    def __init__(self) -> None:
        self.application: i64 = NONE
        self.transport: i64 = NONE
        self.digest: i64 = NONE  # of the latest message
        self.streak: i64 = 0
        self.skipped: i64 = 0  # application numbers left out at the latest fault
        self.transport_streak: i64 = 0  # kept apart: some masters share one transport count between outstations

    def transport_fits(self, transport: i64) -> bool:
        return (transport - self.transport) & SEQUENCE <= 1  # some senders never count, and a retry may not

    def fits(self, application: i64, transport: i64) -> bool:
        if self.transport_streak >= STEADY and not self.transport_fits(transport):
            return False
        return self.is_next(application)

    def is_next(self, application: i64) -> bool:
        return application == (self.application + 1) & 15

    def count_frame(self, transport: i64) -> None:
        if not self.transport_fits(transport):
            self.transport_streak = -1
        self.transport_streak += 1
        self.transport = transport

    def copy(self) -> "Numbering":
        copy = Numbering()
        copy.application = self.application
        copy.transport = self.transport
        copy.streak = self.streak
        copy.transport_streak = self.transport_streak
        return copy


class Interruption:
    """A repeated message that broke a steady numbering, and where the numbering stood."""

    def __init__(self, message: Observation, before: Numbering) -> None:
        self.message = message
        self.before = before
        self.length: i64 = 1


class Session(Entry):
    def __init__(self, key: i64, link: LinkState, gaps: i64, time: i64) -> None:
        super().__init__(time)
        self.key: i64 = key
        self.link = link
        self.began: i64 = time  # or resumed after a gap
        self.gaps: i64 = gaps  # in the master's stream, as of its latest request
        self.requests: i64 = 0
        self.restart_shown = True  # by the latest response; a bit that is set from the first is no news
        self.numbering = Numbering()
        self.unsolicited: Numbering | None = None
        self.interruption: Interruption | None = None
        self.start_up_ends: i64 = NEVER  # NEVER until the start-up's first request; 0 when there is none
        self.start_up_polls: i64 = 0
        self.integrity_polled = False  # in this start-up
        self.selected: i64 = NONE  # digest of the commands
        self.selected_at: i64 = 0
        self.novel_read = False  # the latest request asked for something never asked before
