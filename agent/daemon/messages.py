"""What the capture process and the service process say to each other."""

from typing import Literal

from msgspec import Struct

from agent.config import Config
from agent.events import Baseline, Event
from agent.health import CaptureHealth
from agent.rules.scope import Prohibition


class Configure(Struct, tag=True):
    """The first message to a service process, sent again on each reload."""

    config: Config
    log_level: int
    guest: str  # an account for which `Ready` carries a sign-in link; empty outside the demonstration


class Report(Struct, tag=True, kw_only=True):
    """The capture process's health, once a second."""

    time: int
    started: int
    capture: CaptureHealth
    problems: dict[str, str]
    learning_until: int | None = None


class Holding(Struct, tag=True):
    """The baseline reports that follow come from this revision."""

    revision: int


class Subject(Struct, frozen=True):
    """What a pcap belongs to."""

    kind: Literal["incident", "question"]
    id: int


class Packets(Struct, tag=True):
    """The answer to `FetchPackets`. The pcap is empty where the packets have left the ring."""

    subject: Subject
    pcap: bytes


class Stop(Struct, tag=True):
    """Follows the last event."""


class Ready(Struct, tag=True):
    """The service process has started all of its parts."""

    sign_in_link: str


class SetBaseline(Struct, tag=True):
    """Capture takes this baseline unless it holds the same revision, in which case it reports all of its own again."""

    baseline: Baseline
    revision: int
    lost: bool = False  # the database was damaged, so capture's baseline is the better one whatever its revision


class SetProhibitions(Struct, tag=True):
    prohibitions: list[Prohibition]


class FetchPackets(Struct, tag=True, kw_only=True):
    """The arguments of `History.pcap`."""

    subject: Subject
    flow_ids: list[int]
    start: int
    end: int
    around: int


class Settled(Struct, tag=True):
    """This many more alerts need not be sent again. It also shows that the service process is not stuck."""

    alerts: int


class Refusal(Struct, tag=True):
    """Why the service process cannot start."""

    reason: str


ToService = Event | Configure | Report | Holding | Packets | Stop
ToCapture = Ready | SetBaseline | SetProhibitions | FetchPackets | Settled | Refusal
