"""Every topic, as `dnpwatch/1/ROUTE/PARTY/KIND[/DETAIL]`. `docs/mqtt.md` describes them for other clients."""

import re
from enum import StrEnum
from typing import Final, NamedTuple

ROOT: Final = "dnpwatch/1"  # the number is the protocol's version
COORDINATOR: Final = "coordinator"

# Names appear in certificates, the broker's ACL, topics and file names, so they hold nothing special to any of these.
_WORD: Final = r"[a-z0-9][a-z0-9_-]{0,30}"
NAME: Final = re.compile(rf"{_WORD}(\.{_WORD})?")  # SITE for a site trainer, SITE.GATEWAY for a gateway


class Route(StrEnum):
    ALL = "all"  # from the coordinator to everyone; the party is a task
    TO = "to"  # from the coordinator to the party
    FROM = "from"  # from the party to the coordinator


class Kind(StrEnum):
    ROUND = "round"
    RELEASE = "release"
    HEALTH = "health"
    OFFER = "offer"
    RECEIPT = "receipt"
    WANT = "want"
    CHUNK = "chunk"


class Topic(NamedTuple):
    route: Route
    party: str
    kind: Kind
    detail: str = ""  # DIGEST/INDEX for a chunk

    def __str__(self) -> str:
        return f"{ROOT}/{self.route}/{self.party}/{self.kind}/{self.detail}".rstrip("/")

    @classmethod
    def parse(cls, text: str) -> "Topic":
        """Raises `ValueError` for a topic that is not of this protocol."""
        route, party, kind, *detail = text.removeprefix(f"{ROOT}/").split("/", 3)
        if not NAME.fullmatch(party):
            raise ValueError(f"{party!r} is not a name")
        return cls(Route(route), party, Kind(kind), *detail)


def is_gateway(name: str) -> bool:
    return "." in name


def readable(name: str) -> list[str]:
    """The filters that a client subscribes to, and all that the broker lets it read."""
    if name == COORDINATOR:
        return [f"{ROOT}/{Route.FROM}/#"]
    broadcast = Topic(Route.ALL, "+", Kind.RELEASE if is_gateway(name) else Kind.ROUND)
    return [str(broadcast), f"{ROOT}/{Route.TO}/{name}/#"]


def writable(name: str) -> list[str]:
    if name == COORDINATOR:
        return [f"{ROOT}/{Route.ALL}/#", f"{ROOT}/{Route.TO}/#"]
    topics = [Topic(Route.FROM, name, Kind.HEALTH), Topic(Route.FROM, name, Kind.WANT)]
    if not is_gateway(name):
        topics += [Topic(Route.FROM, name, Kind.OFFER), Topic(Route.FROM, name, Kind.CHUNK, "#")]
    return [str(topic) for topic in topics]
