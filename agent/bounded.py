"""A table that no traffic can grow past its limit."""

from typing import Generic, TypeVar

from mypy_extensions import i64

from agent.counters import Counters


class Entry:
    def __init__(self, time: i64) -> None:
        self.last_seen: i64 = time
        self.pinned = False


K = TypeVar("K")
V = TypeVar("V", bound=Entry)


class Table(Generic[K, V]):
    """When full, drops the stalest eighth of its entries. Pinned entries stay, and may keep newcomers out."""

    def __init__(self, limit: i64, counters: Counters, reason: str) -> None:
        self.entries: dict[K, V] = {}
        self.limit: i64 = limit
        self.counters = counters
        self.reason = reason
        self.until_eviction: i64 = 0  # spaces out the sorting where little can be evicted

    def get(self, key: K) -> V | None:
        return self.entries.get(key)

    def put(self, key: K, entry: V) -> list[V]:
        """Returns what had to go to make room."""
        self.until_eviction -= 1
        evicted: list[V] = []
        if len(self.entries) >= self.limit and self.until_eviction <= 0:
            evicted = self._evict()
        if len(self.entries) < self.limit:
            self.entries[key] = entry
        else:
            self.counters.discard(self.reason)
        return evicted

    def remove(self, key: K) -> None:
        self.entries.pop(key, None)

    def _evict(self) -> list[V]:
        batch = max(1, int(self.limit) // 8)
        self.until_eviction = batch
        loose = [key for key, entry in self.entries.items() if not entry.pinned]
        loose.sort(key=self._last_seen)
        evicted = [self.entries.pop(key) for key in loose[:batch]]
        self.counters.discard(self.reason, len(evicted))
        return evicted

    def _last_seen(self, key: K) -> int:
        return self.entries[key].last_seen
