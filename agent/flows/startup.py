"""Start-ups, the one place where disabling unsolicited responses is ordinary.

A start-up is a master's new session, its answer to a newly set restart bit, or its recovery from an outage,
with an integrity poll close by. A disable that comes before the poll waits here for it.
"""

from typing import Final

from mypy_extensions import i64

from agent.bounded import Entry, Table
from agent.dnp3.application import STATIC_DATA
from agent.dnp3.names import ASSIGN_CLASS, DISABLE_UNSOLICITED, ENABLE_UNSOLICITED, READ
from agent.flows.facts import DISABLED_IN_START_UP, DISABLED_OUTSIDE_START_UP, SEQUENCE_FAULTS, START_UP_REQUESTS
from agent.flows.inventory import NEVER, LinkState
from agent.flows.observation import Listener, Observation
from agent.flows.session import Session
from agent.net.packet import UDP
from agent.times import SECOND

LONGEST_START_UP: Final = 60 * SECOND  # a few retries on a slow radio link
NEXT_STEP: Final = 5 * SECOND
MOST_POLLS: Final = 3  # a master that has polled more often than this is at work, not starting
OUTAGE: Final = 2  # requests in a row without an answer, after which masters start over


class Disable(Entry):
    def __init__(self, message: Observation, session: Session) -> None:
        super().__init__(message.time)
        self.message = message
        self.session = session


def begin_start_up(session: Session) -> None:
    session.start_up_ends = NEVER
    session.start_up_polls = 0
    session.integrity_polled = False


class StartUps:
    def __init__(self, listener: Listener, capacity: i64) -> None:
        self.listener = listener
        self.waiting: Table[LinkState, Disable] = Table(capacity, listener.counters, "evicted_session")

    def request(self, seen: Observation, session: Session, after_gap: bool) -> None:
        function = seen.function
        # UDP has no new connection to show that a master has restarted; its numbering starts over instead.
        renumbered = seen.connection.protocol == UDP and seen.shows(SEQUENCE_FAULTS) and seen.fragment.sequence <= 1
        if renumbered or session.link.unanswered >= OUTAGE:
            begin_start_up(session)
        elif session.requests == 0 and function == READ and seen.fragment.sequence > 1 and not seen.connection.opened:
            session.start_up_ends = 0  # picked up in the middle of its polling
        if session.start_up_ends == NEVER:
            session.start_up_ends = seen.time + LONGEST_START_UP
        starting = seen.time < session.start_up_ends
        if after_gap:  # the capture may have lost the integrity poll
            self._excuse(session, False)
        if function == DISABLE_UNSOLICITED:
            self._disable(seen, session, starting)
        elif function == READ and seen.fragment.contents & STATIC_DATA:
            session.link.polled = session.integrity_polled = True
            self._excuse(session, starting)
        if not starting:
            return
        seen.note(START_UP_REQUESTS)
        if function == ASSIGN_CLASS:
            seen.action = ""
        elif seen.action:
            session.start_up_polls += 1
        if session.start_up_polls >= MOST_POLLS or (function == ENABLE_UNSOLICITED and session.integrity_polled):
            session.start_up_ends = 0

    def expire(self, now: i64) -> None:
        for link, disable in list(self.waiting.entries.items()):
            if now - disable.last_seen > LONGEST_START_UP:
                self.waiting.remove(link)
                # A master whose outstation is dead gets no further than the first step, however often it tries.
                stalled = link.unanswered >= OUTAGE and link.outstation.last_heard < disable.last_seen
                self.listener.settle(disable.message, DISABLED_IN_START_UP if stalled else DISABLED_OUTSIDE_START_UP)

    def cut_off(self, now: i64) -> None:
        """The capture has ended. A master that was just getting under way would have polled next."""
        for link, disable in list(self.waiting.entries.items()):
            under_way = link.polled or disable.session.requests > 1
            if under_way and now - disable.last_seen < NEXT_STEP and not disable.message.connection.closed:
                self._excuse(disable.session, False)

    def _disable(self, seen: Observation, session: Session, starting: bool) -> None:
        link = session.link
        if not starting or not link.trusted(seen.time):
            seen.note(DISABLED_OUTSIDE_START_UP)
        elif session.integrity_polled:
            seen.note(DISABLED_IN_START_UP)
        elif self.waiting.get(link) is None:
            self.waiting.put(link, Disable(seen.snapshot(), session))

    def _excuse(self, session: Session, starting: bool) -> None:
        """Accepts the disable that waits on this session, or on one that its start-up has replaced."""
        if self.waiting.entries:
            disable = self.waiting.get(session.link)
            if disable is not None and (starting or disable.session is session):
                self.waiting.remove(session.link)
                self.listener.settle(disable.message, DISABLED_IN_START_UP)
