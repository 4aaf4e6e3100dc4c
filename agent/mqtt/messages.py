"""The JSON messages. None has a field that could hold an address, an example or its label."""

import hashlib
import math
from typing import Annotated, Final

from msgspec import Meta, Struct

from agent.mqtt.topics import Kind

CHUNK_BYTES: Final = 256 * 1024  # far below the 2,000,000 bytes at which Mosquitto 2.1 disconnects a client
MAX_FILE_BYTES: Final = 2**30  # twice bert-base; its manifest still fits one message
MAX_WANTED: Final = 8  # chunks in one request, which the broker may have to hold for a slow link
MAX_TASKS: Final = 8

Digest = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]
Count = Annotated[int, Meta(ge=0, le=2**53)]  # what any JSON library holds exactly
Line = Annotated[str, Meta(pattern=r"^[ -~]{0,300}\Z")]  # printable, so safe in a log or on a terminal


class Manifest(Struct, frozen=True):
    """A file, as its size and the SHA-256 of each chunk."""

    size: Annotated[int, Meta(gt=0, le=MAX_FILE_BYTES)]
    chunks: tuple[Digest, ...]

    def __post_init__(self) -> None:
        if len(self.chunks) != math.ceil(self.size / CHUNK_BYTES):
            raise ValueError(f"{len(self.chunks)} chunks cannot hold {self.size} bytes")

    @classmethod
    def of(cls, content: bytes) -> "Manifest":
        view = memoryview(content)
        starts = range(0, len(content), CHUNK_BYTES)
        return cls(len(content), tuple(hashlib.sha256(view[at : at + CHUNK_BYTES]).hexdigest() for at in starts))

    @property
    def digest(self) -> str:
        return hashlib.sha256("".join(self.chunks).encode()).hexdigest()


class Want(Struct, frozen=True):
    """Asks for chunks that the receiver still lacks."""

    digest: Digest
    chunks: Annotated[list[Count], Meta(max_length=MAX_WANTED)]


class Health(Struct, frozen=True):
    online: bool
    software: Line = ""
    models: Annotated[dict[Line, Line], Meta(max_length=MAX_TASKS)] = {}  # by task: what runs there
    capturing: bool | None = None  # a gateway's only


class Step(Struct, frozen=True):
    """The compressed change that turns the previous global weights into the current ones."""

    parent: Digest
    file: Manifest


class Call(Struct, frozen=True):
    """The global weights, and whether a round wants updates to them."""

    task: Line
    round: Count
    open: bool
    version: Count  # of the global model; 0 is the shipped one
    weights: Manifest
    step: Step | None
    proximal: Annotated[float, Meta(ge=0)]


class SignedCall(Struct, frozen=True):
    call: str  # a `Call` as JSON
    signature: bytes


class Offer(Struct, frozen=True):
    """A site's answer to a call."""

    task: Line
    round: Count
    parent: Digest  # of the weights that it trained from
    examples: Count
    update: Manifest | None  # None from a site that has no labels


class Receipt(Struct, frozen=True):
    """The coordinator holds the whole update, or has rejected it."""

    task: Line
    round: Count
    rejection: Line = ""


class Release(Struct, frozen=True):
    """A signed global bundle."""

    version: Count
    bundle: Manifest


Message = Want | Health | SignedCall | Offer | Receipt | Release

TYPES: Final[dict[Kind, type[Message]]] = {
    Kind.WANT: Want,
    Kind.HEALTH: Health,
    Kind.ROUND: SignedCall,
    Kind.OFFER: Offer,
    Kind.RECEIPT: Receipt,
    Kind.RELEASE: Release,
}
