"""Finds a packet's connection without allocating anything."""

import secrets
from typing import Final

from mypy_extensions import i64

from agent.bounded import Table
from agent.counters import Counters
from agent.flows.connection import Connection

_BUCKETS: Final = 1 << 16
_LOW: Final = (1 << 30) - 1


class Connections:
    def __init__(self, capacity: i64, counters: Counters) -> None:
        self.table: Table[int, Connection] = Table(capacity, counters, "evicted_connection")
        self.buckets: list[Connection | None] = [None] * _BUCKETS
        # Secret multipliers, so that no choice of addresses and ports can fill one bucket.
        self.a: i64 = secrets.randbits(30) | 1
        self.b: i64 = secrets.randbits(30) | 1
        self.c: i64 = secrets.randbits(30) | 1
        self.d: i64 = secrets.randbits(30) | 1

    def find(self, source: i64, destination: i64, protocol: i64) -> Connection | None:
        connection = self.buckets[self._bucket(source, destination)]
        while connection is not None:
            first = connection.first.endpoint
            second = connection.second.endpoint
            same_ends = (first == source and second == destination) or (first == destination and second == source)
            if same_ends and connection.protocol == protocol:
                return connection
            connection = connection.chained
        return None

    def add(self, connection: Connection) -> list[Connection]:
        """Returns the connections that had to go to make room."""
        evicted = self.table.put(connection.flow_id, connection)
        for stale in evicted:
            self._unchain(stale)
        bucket = self._bucket(connection.first.endpoint, connection.second.endpoint)
        connection.chained = self.buckets[bucket]
        self.buckets[bucket] = connection
        return evicted

    def remove(self, connection: Connection) -> None:
        self.table.remove(connection.flow_id)
        self._unchain(connection)

    def clear(self) -> None:
        for connection in list(self.table.entries.values()):
            self.remove(connection)

    def _unchain(self, connection: Connection) -> None:
        bucket = self._bucket(connection.first.endpoint, connection.second.endpoint)
        before = self.buckets[bucket]
        if before is connection:
            self.buckets[bucket] = connection.chained
        while before is not None:
            if before.chained is connection:
                before.chained = connection.chained
            before = before.chained
        connection.chained = None

    def _bucket(self, one: i64, other: i64) -> i64:
        low = min(one, other)
        high = max(one, other)
        total = (low & _LOW) * self.a + (low >> 30 & _LOW) * self.b + (high & _LOW) * self.c
        total += (high >> 30 & _LOW) * self.d
        return (total ^ total >> 16 ^ total >> 32) & (_BUCKETS - 1)
