"""The objects that requests and responses carry."""

from random import Random
from typing import Final

from agent.times import MILLISECOND
from trainer.lab import layers
from trainer.lab.frames import built
from trainer.lab.layers import ONLINE, STATE
from trainer.lab.plant import Outstation

MAX_OBJECT_BYTES: Final = 2044  # a 2048-byte fragment, less its header
_RUN: Final = 400  # points under one object header, so that a run fits a fragment
_VALUES: Final = range(0, 32_000, 125)  # few enough to build each once


def classes(*numbers: int) -> bytes:
    return b"".join(built(layers.AllObjects, group=60, variation=number + 1) for number in numbers)


def points(group: int, variation: int, start: int, stop: int) -> bytes:
    layer = layers.ShortRange if stop <= 0xFF else layers.LongRange
    return built(layer, group=group, variation=variation, start=start, stop=stop)


EVENT_CLASSES: Final = classes(1, 2, 3)
ALL_CLASSES: Final = classes(1, 2, 3, 0)
ALL_COUNTERS: Final = built(layers.AllObjects, group=20)
CLEAR_RESTART: Final = points(80, 1, 7, 7) + b"\0"


def static_data(outstation: Outstation, random: Random) -> tuple[bytes, ...]:
    """Every point's present value, in as many fragments as that takes."""
    fragments = [b""]
    for group, variation, count in (
        (1, 2, outstation.binaries),
        (20, 1, outstation.counters),
        (30, 1, outstation.analogs),
    ):
        for start in range(0, count, _RUN):
            run = values(group, variation, start, min(start + _RUN, count) - 1, random)
            if len(fragments[-1]) + len(run) > MAX_OBJECT_BYTES:
                fragments.append(b"")
            fragments[-1] += run
    return tuple(fragments)


def values(group: int, variation: int, start: int, stop: int, random: Random) -> bytes:
    value = _binary if group == 1 else _measurement
    return points(group, variation, start, stop) + b"".join(value(random) for _ in range(start, stop + 1))


def events(outstation: Outstation, count: int, time: int, random: Random) -> bytes:
    if random.random() < 0.3:
        changes = (_index(outstation.binaries, random) + _binary(random) + _timestamp(time) for _ in range(count))
        return built(layers.Indexed, group=2, variation=2, count=count) + b"".join(changes)
    changes = (_index(outstation.analogs, random) + _measurement(random) for _ in range(count))
    return built(layers.Indexed, group=32, variation=1, count=count) + b"".join(changes)


def relay_output(point: int, operation: int) -> bytes:
    header = built(layers.Indexed, group=12, variation=1) + built(layers.Index, point=point)
    return header + built(layers.RelayOutput, operation=operation)


def set_point(point: int, random: Random) -> bytes:
    header = built(layers.Indexed, group=41, variation=1) + built(layers.Index, point=point)
    return header + built(layers.AnalogOutput, value=random.choice(_VALUES))


def clock(time: int, recorded: bool = False) -> bytes:
    return built(layers.Counted, group=50, variation=3 if recorded else 1) + _timestamp(time)


def delay(milliseconds: int) -> bytes:
    return built(layers.Counted, group=52, variation=2) + built(layers.Delay, milliseconds=milliseconds)


def file_object(variation: int, body: bytes) -> bytes:
    return built(layers.FreeFormat, group=70, variation=variation, size=len(body)) + body


def _index(count: int, random: Random) -> bytes:
    return built(layers.Index, point=random.randrange(count))


def _binary(random: Random) -> bytes:
    return bytes([ONLINE | random.choice((0, STATE))])


def _measurement(random: Random) -> bytes:
    return built(layers.Measurement, value=random.choice(_VALUES))


def _timestamp(time: int) -> bytes:
    return (time // MILLISECOND).to_bytes(6, "little")
