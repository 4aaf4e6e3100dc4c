"""An entry of the console's navigation rail."""

from collections.abc import Callable

from msgspec import Struct

from agent.store import Connection
from agent.store.tokens import Permission


class Entry(Struct, frozen=True, kw_only=True):
    order: int
    group: str
    title: str
    path: str
    icon: str  # a key of ICONS in templates/parts.html
    key: str  # pressed after "g"
    permission: Permission = Permission.READ
    waiting: Callable[[Connection], int] | None = None  # how many things there call for a person; runs for every page
    urgent: bool = False

    def covers(self, path: str) -> bool:
        return path == self.path or path.startswith(f"{self.path}/")
