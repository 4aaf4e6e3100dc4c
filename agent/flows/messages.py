"""Turns sound frames into messages, and works out what each one shows."""

from typing import Final

from mypy_extensions import i64

from agent.bounded import Table
from agent.counters import Counters
from agent.dnp3.application import (
    BROKEN_OBJECT,
    FAILED_PROOF,
    FILE_DATA,
    NO_TIME,
    PROOF,
    UNKNOWN_OBJECT,
    Fragment,
    is_response,
)
from agent.dnp3.link import FIRST_BROADCAST, FROM_MASTER, PRIMARY, Frame
from agent.dnp3.names import (
    AUTHENTICATE_REQUEST,
    AUTHENTICATE_REQUEST_NR,
    CONFIRM,
    DEVICE_RESTART,
    DIRECT_OPERATE_NR,
    NEVER_ANSWERED,
    READ,
    RESPONSE,
    SELECT,
    UNSOLICITED_RESPONSE,
)
from agent.dnp3.transport import SEQUENCE, Reassembler, function_in
from agent.events import Event
from agent.flows.connection import Side
from agent.flows.controls import Controls
from agent.flows.facts import (
    AUTHENTICATION_MESSAGES,
    BROADCASTS,
    FACT_OF_FUNCTION,
    FILE_REQUESTS,
    FLOOD,
    IIN_REQUEST_ERRORS,
    LINK_ONLY_FRAMES,
    MALFORMED_MESSAGES,
    NEWLY_RESTARTED,
    NO_FACT,
    NOT_ROUTINE,
    PROOF_FAILED,
    SEQUENCE_FAULTS,
)
from agent.flows.inventory import Inventory, LinkState
from agent.flows.observation import Listener, Observation
from agent.flows.outstations import note_indications, note_time_written
from agent.flows.replay import Replays
from agent.flows.session import Numbering, Session
from agent.flows.startup import StartUps, begin_start_up
from agent.flows.sweeps import Sweeps
from agent.flows.transcript import transcribe
from agent.net.packet import UDP
from agent.rules.scope import Action

FLOOD_MESSAGES: Final = 200  # in two seconds; the fastest polling in use sends a fifth of that
_READ_ACTION: Final = Action.READ.value


class Messages:
    def __init__(self, inventory: Inventory, listener: Listener, events: list[Event], transcript: bool) -> None:
        counters = listener.counters
        self.counters: Counters = counters
        self.inventory = inventory
        self.listener = listener
        self.events = events
        self.transcript = transcript
        self.fragment = Fragment(transcript)
        self.reassembler = Reassembler(counters)
        self.sessions: Table[int, Session] = Table(inventory.capacity, counters, "evicted_session")
        self.latest: Session | None = None  # an answer usually follows its request
        self.replays = Replays(listener)
        self.start_ups = StartUps(listener, inventory.capacity)
        self.sweeps = Sweeps(listener)
        self.controls = Controls(events, counters)

    def frame(self, seen: Observation, frame: Frame) -> None:
        address_to(seen, frame)
        has_data = frame.end > frame.start
        session = self._session(seen, frame, has_data)
        if session is not None:
            self._meet(seen, session, frame)
        elif seen.address < FIRST_BROADCAST:
            self.sweeps.probe(seen)
        if session is not None and has_data:
            self._user_data(seen, session, frame)
        else:
            seen.note(LINK_ONLY_FRAMES)
            if session is not None and seen.from_master and frame.control & PRIMARY:
                self._count(seen, session)
            if self.transcript:
                self.events.append(transcribe(seen, frame, self.counters.packets))
        self.listener.conclude(seen)

    def expire(self, now: i64) -> None:
        self.start_ups.expire(now)
        self.sweeps.expire(now)
        self.controls.expire(now)

    def forget_sessions(self) -> None:
        self.sessions.entries.clear()
        self.latest = None

    def _session(self, seen: Observation, frame: Frame, has_data: bool) -> Session | None:
        """None for a bare probe of an address that has never answered, which is not worth remembering."""
        connection = seen.connection
        master = seen.sender if seen.from_master else seen.receiver()
        key = connection.epoch << 18 | (2 if master is connection.first else 0) << 16 | seen.address << 1
        session = self.latest
        if session is None or session.key != key:
            session = self.sessions.get(key)
            if session is None:
                host = connection.peer_of(master).host
                if seen.from_master and not has_data and not self.inventory.has_heard(host, seen.address):
                    return None
                session = self._open(seen, key, master)
                session.link.master_address = frame.source if seen.from_master else frame.destination
            self.latest = session
        return session

    def _open(self, seen: Observation, key: i64, master: Side) -> Session:
        outstation = self.inventory.outstation(seen.connection.peer_of(master).host, seen.address, seen.time)
        link = self.inventory.link(master.host, outstation, seen.time)
        link.routine = False
        session = Session(key, link, master.gaps, seen.time)
        self.sessions.put(key, session)
        return session

    def _meet(self, seen: Observation, session: Session, frame: Frame) -> None:
        time = seen.time
        link = session.link
        outstation = link.outstation
        seen.link = link
        session.last_seen = link.last_seen = outstation.last_seen = time
        if seen.from_master:
            if not link.routine:
                seen.note(NOT_ROUTINE)
            if frame.destination >= FIRST_BROADCAST:
                seen.note(BROADCASTS)
            elif not outstation.heard:
                self.sweeps.probe(seen)
            return
        if not outstation.heard:
            outstation.heard = outstation.host.is_outstation = True
            self.sweeps.answer(link.master, outstation.host, outstation.address)
        if outstation.last_heard and (time < self.inventory.learning_until or not outstation.rhythm.usual):
            outstation.rhythm.add(time - outstation.last_heard)
        outstation.last_heard = time
        if not link.pinned:
            seen.note(NOT_ROUTINE)

    def _user_data(self, seen: Observation, session: Session, frame: Frame) -> None:
        transport: i64 = frame.data[frame.start] & SEQUENCE
        parts = self.reassembler
        if parts.add(session.key | (1 if seen.from_master else 0), frame, seen.time):
            if self.fragment.read(parts.data, parts.start, parts.end):
                self._message(seen, session, transport)
                if self.transcript:
                    self.events.append(transcribe(seen, frame, self.counters.packets))
            else:
                self._malformed(seen)
        if seen.from_master:
            session.numbering.count_frame(transport)

    def _message(self, seen: Observation, session: Session, transport: i64) -> None:
        fragment = self.fragment
        function = seen.function = fragment.function
        self.counters.messages += 1
        fact = FACT_OF_FUNCTION[function]
        if fact != NO_FACT:
            seen.note(fact)
        if fragment.contents & (BROKEN_OBJECT | UNKNOWN_OBJECT | PROOF):
            self._rare_contents(seen)
        if not seen.from_master:
            if is_response(function):
                self._response(seen, session)
            return
        self.counters.requests += 1
        if function <= AUTHENTICATE_REQUEST_NR:
            session.link.functions |= 1 << function
        if function != CONFIRM and function != AUTHENTICATE_REQUEST:  # these take the other side's number
            self._request(seen, session, transport)

    def _rare_contents(self, seen: Observation) -> None:
        contents = self.fragment.contents
        if contents & BROKEN_OBJECT:
            self._malformed(seen)
        if contents & UNKNOWN_OBJECT:
            self.counters.discard("unknown_object")
        if contents & PROOF and not seen.shows(AUTHENTICATION_MESSAGES):
            seen.note(AUTHENTICATION_MESSAGES)
        if contents & FAILED_PROOF:
            seen.note(PROOF_FAILED)

    def _malformed(self, seen: Observation) -> None:
        self.counters.discard("malformed_message")
        seen.note(MALFORMED_MESSAGES)

    def _request(self, seen: Observation, session: Session, transport: i64) -> None:
        fragment = self.fragment
        after_gap = session.gaps != seen.sender.gaps
        if after_gap:
            session.gaps = seen.sender.gaps
            session.began = seen.time
            session.numbering.streak = 0
            session.interruption = None
        retry = self.replays.message(seen, session, session.numbering, transport)
        if seen.connection.protocol == UDP and seen.shows(SEQUENCE_FAULTS):  # the only sign of a lost datagram
            after_gap = after_gap or session.numbering.skipped == 1
        if fragment.function == READ and not fragment.contents & FILE_DATA:
            seen.action = _READ_ACTION
            self.sweeps.read(seen, session)
        else:
            self._command(seen, session, retry, after_gap)
        self.start_ups.request(seen, session, after_gap)
        if not fragment.contents & FILE_DATA:  # files move as fast as the link allows
            self._count(seen, session)
        session.requests += 1
        session.link.requests += 1
        if fragment.function == READ or fragment.function not in NEVER_ANSWERED:
            session.link.unanswered += 1

    def _command(self, seen: Observation, session: Session, retry: bool, after_gap: bool) -> None:
        fragment = self.fragment
        seen.action = fragment.action()
        seen.note(NOT_ROUTINE)
        session.novel_read = False
        self.sweeps.function(seen, session.link)
        if fragment.contents & FILE_DATA and not seen.shows(FILE_REQUESTS):
            seen.note(FILE_REQUESTS)
        if fragment.written_time != NO_TIME:
            note_time_written(seen, session)
        if SELECT <= fragment.function <= DIRECT_OPERATE_NR:
            self.controls.request(seen, session, retry, after_gap)

    def _response(self, seen: Observation, session: Session) -> None:
        note_indications(seen, session.link.outstation)
        restart_shown = self.fragment.indications & DEVICE_RESTART != 0
        if seen.shows(NEWLY_RESTARTED) or (restart_shown and not session.restart_shown):  # each master hears of it
            begin_start_up(session)
            session.unsolicited = None
        session.restart_shown = restart_shown
        if seen.function == UNSOLICITED_RESPONSE:
            session.unsolicited = numbering = session.unsolicited or Numbering()
            self.replays.message(seen, session, numbering, 0)
            self._count(seen, session)
            return
        session.link.unanswered = 0
        if seen.shows(IIN_REQUEST_ERRORS):
            self.sweeps.rejected(seen, session)
        if seen.function == RESPONSE and self.controls.unanswered.entries:
            self.controls.response(seen, session.link)

    def _count(self, seen: Observation, session: Session) -> None:
        link = session.link
        if link.rate.add(seen.time, FLOOD_MESSAGES // 4) >= FLOOD_MESSAGES and not _always_busy(link, seen):
            seen.note(FLOOD)


def _always_busy(link: LinkState, seen: Observation) -> bool:
    """Some masters poll again as soon as they are answered, and always have."""
    return link.rate.busy_spans >= 0 and link.unanswered < FLOOD_MESSAGES // 4 and link.trusted(seen.time)


def address_to(seen: Observation, frame: Frame) -> None:
    """Roles come from the DIR bit. A function code overrules it, since many outstations obey whatever it says."""
    from_master = frame.control & FROM_MASTER != 0
    function = function_in(frame)
    if function > CONFIRM:
        from_master = function <= AUTHENTICATE_REQUEST_NR or (from_master and not is_response(function))
    seen.from_master = from_master
    seen.address = frame.destination if from_master else frame.source
