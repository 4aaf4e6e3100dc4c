"""One survey process for each working interface."""

import logging
import socket
from collections.abc import Container, Sequence
from typing import Final

import msgspec

from agent.daemon.child import Child
from agent.events import Conversation

_decoder: Final = msgspec.json.Decoder(Conversation)

log = logging.getLogger(__name__)


class _Survey:
    def __init__(self, interface: str) -> None:
        self.child = Child(f"survey ({interface})", "agent.survey", [interface])
        self._partial_line = b""

    def read(self) -> list[Conversation]:
        data = self.child.receive()
        if data is None:
            self._partial_line = b""
            self.child.lost()
            return []
        lines, _, self._partial_line = (self._partial_line + data).rpartition(b"\n")
        try:
            return _decoder.decode_lines(lines)
        except msgspec.DecodeError:  # a library in it has printed something, which must not stop capture
            log.warning("The %s process wrote something that is no conversation.", self.child.name)
            return []


class Surveys:
    def __init__(self) -> None:
        self._surveys: dict[str, _Survey] = {}
        self._earlier_restarts = 0

    @property
    def restarts(self) -> int:
        return self._earlier_restarts + sum(survey.child.restarts for survey in self._surveys.values())

    def supervise(self, interfaces: Sequence[str]) -> None:
        for name in self._surveys.keys() - interfaces:
            child = self._surveys.pop(name).child
            child.kill()
            self._earlier_restarts += child.restarts
        for name in interfaces:
            if name not in self._surveys:
                self._surveys[name] = _Survey(name)
            self._surveys[name].child.start_if_due()

    def problem(self) -> str:
        if any(survey.child.failing for survey in self._surveys.values()):
            return "It keeps failing, so traffic other than DNP3 goes unseen. The log says why."
        return ""

    def connections(self) -> list[socket.socket]:
        return [survey.child.connection for survey in self._surveys.values() if survey.child.connection is not None]

    def read(self, readable: Container[object]) -> list[Conversation]:
        ready = [survey for survey in self._surveys.values() if survey.child.connection in readable]
        return [conversation for survey in ready for conversation in survey.read()]

    def close(self) -> None:
        self.supervise([])
