"""The truth about a capture, as time spans on connections, so that windows of any length can be labelled."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Final

import msgspec
from msgspec import Struct

from agent.errors import UserError
from agent.events import Window
from agent.files import write_atomically
from agent.flows.schema import NORMAL

FORMAT_VERSION: Final = 1

_Ends = frozenset[tuple[str, int]]


class Span(Struct, frozen=True, kw_only=True):
    """One run of an attack or a habit, from its first packet to its last."""

    name: str  # of the attack or habit
    label: str  # one of `agent.flows.schema.CLASSES`; NORMAL for a habit
    kind: str  # the alert that describes it: a key of `agent.detect.signatures.SIGNATURES`
    start: int
    end: int
    client: str  # IP addresses and ports of the connection; the ports are 0 where no DNP3 is sent
    client_port: int
    server: str
    server_port: int


class _Version(Struct):
    version: int


class _File(_Version):
    spans: list[Span]


class Labels:
    """Everything outside these spans is normal."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self.spans = sorted(spans, key=lambda span: span.start)
        self._attacks: dict[_Ends, list[Span]] = defaultdict(list)
        for span in self.spans:
            if span.label != NORMAL:
                self._attacks[_ends(span.client, span.client_port, span.server, span.server_port)].append(span)

    def label(self, window: Window) -> str:
        """The class of the first attack that touches this window on its own connection."""
        flow = window.flow
        spans = self._attacks.get(_ends(flow.src_ip, flow.src_port, flow.dest_ip, flow.dest_port), [])
        return next((span.label for span in spans if span.start <= window.end and window.start <= span.end), NORMAL)

    def write_beside(self, capture: Path) -> None:
        write_atomically(labels_path(capture), msgspec.json.encode(_File(FORMAT_VERSION, self.spans)) + b"\n")

    @classmethod
    def read_beside(cls, capture: Path) -> "Labels":
        path = labels_path(capture)
        content = path.read_bytes()
        try:
            if msgspec.json.decode(content, type=_Version).version > FORMAT_VERSION:
                raise UserError(f"{path}: these labels were written by a newer dnpwatch. Upgrade to read them.")
            return cls(msgspec.json.decode(content, type=_File).spans)
        except msgspec.DecodeError as error:
            raise UserError(f"{path}: not a labels file ({error}). Write it with `dnpwatch-train lab`.") from error


def labels_path(capture: Path) -> Path:
    """`plant.labels.json`, for `plant.pcap` and `plant.pcap.gz` alike."""
    return capture.with_name(capture.name.removesuffix(".gz")).with_suffix(".labels.json")


def _ends(one: str, one_port: int, other: str, other_port: int) -> _Ends:
    return frozenset(((one, one_port), (other, other_port)))
