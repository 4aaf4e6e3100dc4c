"""Slowing down password guessing, without letting one guesser lock everybody out."""

import threading
from typing import Final, NamedTuple

from agent.times import HOUR, MINUTE, SECOND

FREE_PER_PAIR: Final = 5  # one person mistyping one password
FREE_PER_CLIENT: Final = 20  # a shift sharing a workstation; more is one password tried on many names
FREE_PER_NAME: Final = 30  # more is one name tried from many addresses
FIRST_WAIT: Final = 30 * SECOND  # doubles with each further failure
LONGEST_WAIT: Final = 15 * MINUTE  # an operator must get back in within the shift
FORGET_AFTER: Final = HOUR
MAX_RECORDS: Final = 10_000  # about 3 MB

_Key = tuple[str | None, str | None]  # client and name; None stands for any


class _Failures(NamedTuple):
    total: int
    last: int


class Throttle:
    """Counts an attempt as failed until it is known to be good, so that parallel guesses gain nothing."""

    def __init__(self) -> None:
        self._failures: dict[_Key, _Failures] = {}  # the least recent first
        self._trusted: set[_Key] = set()  # pairs that have signed in, which guesses from elsewhere do not hold up
        self._lock = threading.Lock()

    def attempt(self, client: str, name: str, now: int) -> int:
        """How long the caller must wait; at 0 the attempt is counted and may go ahead."""
        allowances: dict[_Key, int] = {(client, name): FREE_PER_PAIR, (client, None): FREE_PER_CLIENT}
        with self._lock:
            self._forget(now)
            if (client, name) not in self._trusted:
                allowances[None, name] = FREE_PER_NAME
            if wait := max(self._wait(key, free, now) for key, free in allowances.items()):
                return wait
            for key in allowances:
                earlier = self._failures.pop(key, _Failures(0, now))
                self._failures[key] = _Failures(earlier.total + 1, now)
            return 0

    def succeeded(self, client: str, name: str) -> None:
        with self._lock:
            self._trusted.add((client, name))
            self._failures.pop((client, name), None)
            for key in (client, None), (None, name):
                if failures := self._failures.get(key):
                    self._failures[key] = failures._replace(total=failures.total - 1)

    def _wait(self, key: _Key, free: int, now: int) -> int:
        failures = self._failures.get(key)
        if failures is None or failures.total < free:
            return 0
        penalty = min(FIRST_WAIT << (failures.total - free), LONGEST_WAIT)
        return max(0, failures.last + penalty - now)

    def _forget(self, now: int) -> None:
        while self._failures:
            key, oldest = next(iter(self._failures.items()))
            if now - oldest.last < FORGET_AFTER and len(self._failures) < MAX_RECORDS:
                return
            del self._failures[key]
