"""The simulation's clock: jobs in order of time."""

import heapq
from collections.abc import Callable
from itertools import count

Job = Callable[[], None]


class Agenda:
    def __init__(self, now: int) -> None:
        self.now = now
        self._jobs: list[tuple[int, int, Job]] = []
        self._order = count()

    def at(self, time: int, job: Job) -> None:
        heapq.heappush(self._jobs, (max(time, self.now), next(self._order), job))

    def repeat(self, first: int, pause: Callable[[], int], job: Job) -> None:
        def turn() -> None:
            job()
            self.at(self.now + pause(), turn)

        self.at(first, turn)

    def run_until(self, end: int) -> None:
        while self._jobs and self._jobs[0][0] < end:
            self.now, _, job = heapq.heappop(self._jobs)
            job()
        self.now = end
