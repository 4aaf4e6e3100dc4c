"""Pairs each control with its SELECT and with the outstation's answer, for the control log."""

from typing import Final

from mypy_extensions import i64

from agent.bounded import Entry, Table
from agent.counters import Counters
from agent.dnp3.controls import Command
from agent.dnp3.names import DIRECT_OPERATE_NR, OPERATE, SELECT
from agent.events import Control, Event
from agent.flows.facts import UNSELECTED_OPERATE
from agent.flows.inventory import LinkState
from agent.flows.observation import NONE, Observation
from agent.flows.session import Session
from agent.times import MINUTE, SECOND

SELECT_LIFE: Final = 5 * MINUTE  # outstations allow seconds; an operator's two-step dialogue may allow minutes
ANSWER_PATIENCE: Final = 15 * SECOND
MAX_UNANSWERED: Final = 256  # links with a control in flight; past this the oldest are logged without a status


class Request(Entry):
    def __init__(self, seen: Observation, link: LinkState) -> None:
        super().__init__(seen.time)
        self.link = link
        self.flow_id: i64 = seen.connection.flow_id
        self.function: i64 = seen.function
        self.sequence: i64 = seen.fragment.sequence
        self.commands = seen.fragment.commands


class Controls:
    def __init__(self, events: list[Event], counters: Counters) -> None:
        self.events = events
        self.unanswered: Table[LinkState, Request] = Table(MAX_UNANSWERED, counters, "evicted_detector_state")

    def request(self, seen: Observation, session: Session, retry: bool, after_gap: bool) -> None:
        digest = seen.fragment.commands_digest
        if seen.function == SELECT:
            session.selected = digest
            session.selected_at = seen.time
        elif seen.function == OPERATE and not retry:
            selected = session.selected == digest and seen.time - session.selected_at < SELECT_LIFE
            picked_up = session.requests == 0 and not seen.connection.opened and session.link.trusted(seen.time)
            if not selected and not after_gap and not picked_up:  # in both cases the capture may lack the SELECT
                seen.note(UNSELECTED_OPERATE)
            session.selected = NONE
        self._close(session.link, [])
        request = Request(seen, session.link)
        if seen.function == DIRECT_OPERATE_NR:
            self._log(request, [])
            return
        for evicted in self.unanswered.put(session.link, request):
            self._log(evicted, [])

    def response(self, seen: Observation, link: LinkState) -> None:
        request = self.unanswered.get(link)
        if request is not None and request.sequence == seen.fragment.sequence:
            self._close(link, seen.fragment.commands)

    def expire(self, now: i64) -> None:
        for link, request in list(self.unanswered.entries.items()):
            if now - request.last_seen > ANSWER_PATIENCE:
                self._close(link, [])

    def _close(self, link: LinkState, echoes: list[Command]) -> None:
        request = self.unanswered.get(link)
        if request is not None:
            self.unanswered.remove(link)
            self._log(request, echoes)

    def _log(self, request: Request, echoes: list[Command]) -> None:
        link = request.link
        for place, command in enumerate(request.commands):
            echoed = place < len(echoes) and echoes[place].point == command.point
            self.events.append(
                Control(
                    time=request.last_seen,
                    flow_id=request.flow_id,
                    master=link.master.ip,
                    outstation=link.outstation.host.ip,
                    address=link.outstation.address,
                    function=request.function,
                    group=command.group,
                    point=command.point,
                    operation=command.operation(),
                    value=command.value,
                    status=echoes[place].status if echoed else None,
                )
            )
