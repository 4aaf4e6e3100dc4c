"""What `GET /api/v1/examples/{task}` answers. The site trainer reads it with these same records."""

from typing import Final, Generic, TypeVar

from msgspec import Struct

VERSION: Final = 1

T = TypeVar("T")


class Examples(Struct, Generic[T], frozen=True, kw_only=True):
    version: int = VERSION
    task: str
    schema: int | None = None  # the version of the features, where the examples have any
    examples: list[T]
