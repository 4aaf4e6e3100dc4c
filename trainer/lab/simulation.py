"""Running a scenario, and passing its frames through the plant's mirror port into a capture."""

from bisect import bisect_left
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path
from random import Random
from typing import Final

from agent.times import MILLISECOND, MINUTE, SECOND
from trainer.lab import habits, pcap
from trainer.lab.agenda import Agenda
from trainer.lab.chance import pause, spread
from trainer.lab.connection import Tap
from trainer.lab.intrusion import Intrusion
from trainer.lab.labels import Labels
from trainer.lab.routine import WARM_UP, Routine
from trainer.lab.scenarios import Scenario

_SLICE: Final = 5 * MINUTE  # simulated at a time, which bounds memory
_COPY_DELAY: Final = 15  # microseconds between a frame and the mirror port's second copy of it
_TIME: Final = itemgetter(0)

_Frames = list[tuple[int, bytes]]


class Simulation:
    """The same scenario always gives the same bytes."""

    def __init__(self, scenario: Scenario) -> None:
        plant = scenario.plant
        self._start, self._end = scenario.start, scenario.start + scenario.duration
        self._mirror = plant.mirror
        self._gap_period = plant.mirror.gap_period and (scenario.hurry or plant.mirror.gap_period)
        self._random = Random(f"simulation {plant.seed}")
        self._agenda = Agenda(scenario.start - WARM_UP)
        self._tap = Tap(plant.mirror.vlan)
        routine = Routine(plant, self._agenda, self._tap, scenario.hurry, self._random)
        self._intrusions = [
            Intrusion(attack, plant, routine, self._agenda, self._tap, self._random)
            for attack in (*scenario.attacks, *habits.schedule(plant, scenario.start, scenario.duration))
        ]
        for intrusion in self._intrusions:
            intrusion.begin(scenario.start)

    def blocks(self) -> Iterator[bytes]:
        """The bytes of a pcap file."""
        yield pcap.HEADER
        for start in range(self._start, self._end, _SLICE):
            end = min(start + _SLICE, self._end)
            self._agenda.run_until(end)
            frames = self._tap.frames
            frames.sort(key=_TIME)
            due = _between(frames, start, end)
            seen = frames[due]
            del frames[: due.stop]  # an exchange that began in this slice may end in the next
            self._lose_some(seen, start, end)
            yield pcap.records(_twice(seen) if self._mirror.duplicates else seen)

    def labels(self) -> Labels:
        """The attacks and habits in the blocks so far."""
        return Labels(span for intrusion in self._intrusions for span in intrusion.spans if span.start < self._end)

    def _lose_some(self, frames: _Frames, start: int, end: int) -> None:
        """A gap in the capture. It spares attacks, whose labels would otherwise be wrong."""
        if not self._gap_period or (first := start + pause(self._random, self._gap_period)) >= end:
            return
        last = first + spread(self._random, 50 * MILLISECOND, 20 * SECOND)
        if not any(span.start <= last and first <= span.end for span in self.labels().spans):
            del frames[_between(frames, first, last)]


def record(scenario: Scenario, capture: Path) -> Labels:
    """Writes the capture, and its labels beside it."""
    simulation = Simulation(scenario)
    pcap.write(capture, simulation.blocks())
    labels = simulation.labels()
    labels.write_beside(capture)
    return labels


def _between(frames: _Frames, start: int, end: int) -> slice:
    return slice(bisect_left(frames, start, key=_TIME), bisect_left(frames, end, key=_TIME))


def _twice(frames: _Frames) -> _Frames:
    return sorted(frames + [(time + _COPY_DELAY, frame) for time, frame in frames], key=_TIME)
