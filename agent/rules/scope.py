"""What can be done to an outstation, and how a set of such acts is described."""

from enum import StrEnum

from msgspec import Struct


class Action(StrEnum):
    READ = "read"
    CONTROL = "control"
    WRITE = "write"
    RESTART = "restart"
    FILE_TRANSFER = "file_transfer"
    CONFIGURE = "configure"


class Act(Struct, frozen=True, kw_only=True):
    """One host does one thing to one outstation."""

    subject: str  # IP address
    action: str  # an `Action`, or another protocol's name in lower case, such as "ssh"
    outstation: str  # IP address
    address: int | None = None  # link address; other protocols have none
    point: int | None = None


class Target(Struct, frozen=True):
    """Outstations by IP address or subnet, and optionally by link address."""

    network: str
    address: int | None = None


class Hours(Struct, frozen=True, kw_only=True):
    """Local times of day, in minutes. Where `end` is before `start` the span runs over midnight."""

    start: int
    end: int
    zone: str  # IANA name
    days: tuple[int, ...] = (0, 1, 2, 3, 4, 5, 6)  # days on which the span starts; Monday is 0
    outside: bool = False  # every moment but these


class Scope(Struct, frozen=True, kw_only=True):
    """A set of acts. A field left as None matches anything; an empty one matches nothing."""

    subjects: tuple[str, ...] | None = None  # IP addresses and subnets
    actions: tuple[str, ...] | None = None
    targets: tuple[Target, ...] | None = None
    points: tuple[tuple[int, int], ...] | None = None  # inclusive ranges
    hours: Hours | None = None


class Prohibition(Struct, frozen=True, kw_only=True):
    """An access rule as it is enforced: an act in `scope`, and in none of `unless`, is a violation."""

    rule_id: int
    scope: Scope
    unless: tuple[Scope, ...] = ()
    reason: str = ""  # quoted in the alert


class Suppression(Struct, frozen=True, kw_only=True):
    """Expected work: alerts in `scope` are recorded as suppressed from `start` until `end`."""

    id: int
    scope: Scope
    kinds: tuple[str, ...] | None = None  # keys of `agent.detect.signatures.SIGNATURES`
    start: int
    end: int
    reason: str = ""
    author: str = ""
