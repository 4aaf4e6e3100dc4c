"""The geometry of a bar chart over time. Positions along it are percentages, so it fits any width."""

import math
from collections.abc import Mapping, Sequence
from typing import Final

from msgspec import Struct

from agent.console.wording import Clock, compact
from agent.times import DAY, HOUR, MINUTE, SECOND

THINNEST: Final = 2.0  # pixels; a single incident must show beside a thousand


class Period(Struct, frozen=True):
    title: str
    length: int
    step: int  # of a bar
    tick: int  # between labels; a multiple of the step


PERIODS: Final = {
    "1h": Period("1 hour", HOUR, MINUTE, 10 * MINUTE),
    "6h": Period("6 hours", 6 * HOUR, 5 * MINUTE, HOUR),
    "24h": Period("24 hours", DAY, 20 * MINUTE, 4 * HOUR),
    "7d": Period("7 days", 7 * DAY, 2 * HOUR, DAY),
    "30d": Period("30 days", 30 * DAY, 8 * HOUR, 5 * DAY),
}


class Segment(Struct, frozen=True):
    mark: str  # the suffix of a class in the stylesheet
    top: float
    height: float


class Bar(Struct, frozen=True):
    left: float
    caption: str
    segments: list[Segment]


class Chart(Struct, frozen=True):
    height: int
    slot: float  # the width that each bar has to itself
    bars: list[Bar]
    levels: list[tuple[float, str]]
    ticks: list[tuple[float, str]]


def start_of(period: Period, clock: Clock) -> int:
    """Bars begin at round local times, and the last one holds the present."""
    return clock.now - _on_the_wall(clock.now, clock) % period.step + period.step - period.length


def bar_chart(stacks: Sequence[Mapping[str, float]], unit: str, height: int, period: Period, clock: Clock) -> Chart:
    """One bar for each step of the period; a stack gives its marks' values from the bottom up."""
    start, slot = start_of(period, clock), 100 / len(stacks)
    ceiling = _round_up(max(sum(stack.values()) for stack in stacks))
    bars, ticks = [], []
    for index, stack in enumerate(stacks):
        moment, left = start + index * period.step, round(index * slot, 2)
        caption = f"{clock.local(moment):%d %b %H:%M}: {compact(sum(stack.values()))} {unit}"
        bars.append(Bar(left, caption, _segments(stack, height / ceiling, height)))
        if (_on_the_wall(start, clock) + index * period.step) % period.tick == 0:
            ticks.append(
                (
                    left,
                    f"{clock.local(moment + period.step // 2):%d %b}"
                    if period.tick >= DAY
                    else f"{clock.local(moment):%H:%M}",
                )
            )
    levels = [(height * (1 - share), compact(ceiling * share)) for share in (0, 0.5, 1)]
    return Chart(height, slot, bars, levels, ticks)


def _on_the_wall(moment: int, clock: Clock) -> int:
    offset = clock.local(moment).utcoffset()
    return moment + (int(offset.total_seconds()) * SECOND if offset else 0)


def _round_up(highest: float) -> float:
    """A number whose half is round too."""
    magnitude = 10.0 ** (math.ceil(math.log10(max(highest, 2))) - 1)
    return next(factor * magnitude for factor in (2, 4, 6, 8, 10) if factor * magnitude >= highest)


def _segments(stack: Mapping[str, float], scale: float, floor: float) -> list[Segment]:
    segments = []
    for mark, value in stack.items():
        if value:
            height = max(value * scale, THINNEST)
            floor -= height
            segments.append(Segment(mark, round(floor, 1), round(height, 1)))
    return segments
