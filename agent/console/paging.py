"""Long lists, a page at a time."""

from collections.abc import Iterable
from typing import Annotated, Final, Generic, Self, TypeVar

from msgspec import Meta, Struct

PAGE_SIZE: Final = 50
MAX_PAGE_SIZE: Final = 1_000
MAX_OFFSET: Final = 1_000_000_000

T = TypeVar("T")


class Paging(Struct, kw_only=True, forbid_unknown_fields=True):
    """The base of a list's query. A misspelt filter is refused, since ignoring it would give a wrong list."""

    offset: Annotated[int, Meta(ge=0, le=MAX_OFFSET)] = 0
    limit: Annotated[int, Meta(ge=1, le=MAX_PAGE_SIZE)] = PAGE_SIZE


class Page(Struct, Generic[T]):
    items: list[T]
    offset: int
    limit: int
    more: bool

    @classmethod
    def of(cls, paging: Paging, items: Iterable[T]) -> Self:
        """From the items that start at the offset. One beyond the limit tells that there are more."""
        fetched = list(items)
        return cls(fetched[: paging.limit], paging.offset, paging.limit, len(fetched) > paging.limit)

    @classmethod
    def cut(cls, paging: Paging, everything: list[T]) -> Self:
        return cls.of(paging, everything[paging.offset : paging.offset + paging.limit + 1])
