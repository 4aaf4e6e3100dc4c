"""The paper's columns for one open window. They count TCP segments and UDP datagrams, not frames or messages."""

from typing import Final

from mypy_extensions import i64, mypyc_attr

from agent.dnp3.application import is_response
from agent.dnp3.link import FROM_MASTER, HEADER_SIZE
from agent.dnp3.names import CONFIGURATION_CORRUPT, DEVICE_RESTART, DEVICE_TROUBLE
from agent.flows.spread import Spread
from agent.net.fields import be16, le16
from agent.times import SECOND

IDLE_GAP: Final = 5 * SECOND
_FUNCTION_AT: Final = 12
_NOTHING: Final = Spread()


@mypyc_attr(acyclic=True)
class Tally:
    """Packets from masters, or from outstations, and their most common function code."""

    def __init__(self) -> None:
        self.packets: i64 = 0
        self.usual: i64 = -1  # the first code seen, which is nearly always the only one
        self.usual_count: i64 = 0
        self.others: dict[int, int] | None = None

    def add(self, code: i64) -> None:
        if code == self.usual or self.usual < 0:
            self.usual = code
            self.usual_count += 1
            return
        others = self.others or {}
        others[code] = others.get(code, 0) + 1
        self.others = others

    def most_common(self) -> float:
        best: i64 = max(self.usual, 0)
        most: i64 = self.usual_count
        for code, count in (self.others or {}).items():
            if count > most or (count == most and code < best):
                best = code
                most = count
        return float(best)


@mypyc_attr(acyclic=True)
class Direction:
    """Transport and application lengths follow from the link's until a packet is too short or has another header."""

    def __init__(self) -> None:
        self.link = Spread()
        self.gaps = Spread()
        self.last: i64 = 0
        self.header: i64 = 0  # of the first packet
        self.header_bytes: i64 = 0
        self.upper: list[Spread] | None = None

    def add(self, size: i64, header: i64, time: i64) -> None:
        if self.header:
            self.gaps.add(float(time - self.last))
        else:
            self.header = header
        self.last = time
        self.header_bytes += header
        length = max(size - HEADER_SIZE, 0)
        if length <= header or header != self.header or self.upper is not None:
            upper = self.upper = self.upper_lengths()
            upper[0].add(float(max(length - 1, 0)))
            upper[1].add(float(max(length - 1 - header, 0)))
        self.link.add(float(length))

    def upper_lengths(self) -> list[Spread]:
        return self.upper or [self.link.lowered(1.0), self.link.lowered(float(1 + self.header))]


@mypyc_attr(acyclic=True)
class OpenWindow:
    def __init__(self, data: bytes, at: i64, end: i64, time: i64) -> None:
        self.start: i64 = time
        self.end: i64 = time
        self.master_first = _from_master(data, at, end)
        self.frame_destination: i64 = le16(data, at + 4) if at + 8 <= end else 0
        self.frame_source: i64 = le16(data, at + 6) if at + 8 <= end else 0
        self.forward = Direction()
        self.backward = Direction()
        self.gaps = Spread()
        self.run_start: i64 = time
        self.active = _NOTHING
        self.idle = _NOTHING
        self.masters = Tally()
        self.outstations = Tally()
        self.corrupt: i64 = 0
        self.trouble: i64 = 0
        self.restart: i64 = 0

    def add(self, data: bytes, at: i64, end: i64, missing: i64, forward: bool, time: i64) -> None:
        if self.forward.link.count > 0.0:
            self._add_gap(time)
        from_master = _from_master(data, at, end)
        header: i64 = 2 if from_master else 4
        (self.forward if forward else self.backward).add(end - at + missing, header, time)
        tally = self.masters if from_master else self.outstations
        tally.packets += 1
        if at + _FUNCTION_AT < end:
            code: i64 = data[at + _FUNCTION_AT]
            tally.add(code)
            if not from_master and is_response(code) and at + _FUNCTION_AT + 2 < end:
                self._add_indications(be16(data, at + _FUNCTION_AT + 1))

    def _add_gap(self, time: i64) -> None:
        gap = time - self.end
        self.gaps.add(float(gap))
        if gap > IDLE_GAP:
            if self.idle is _NOTHING:
                self.active = Spread()
                self.idle = Spread()
            self.idle.add(float(gap))
            self.active.add(float(self.end - self.run_start))
            self.run_start = time
        self.end = time

    def _add_indications(self, indications: i64) -> None:
        if indications & CONFIGURATION_CORRUPT:
            self.corrupt += 1
        if indications & DEVICE_TROUBLE:
            self.trouble += 1
        if indications & DEVICE_RESTART:
            self.restart += 1

    def features(self) -> list[float]:
        """In the order of `agent.flows.schema.PAPER_FEATURES`."""
        forward = self.forward
        backward = self.backward
        duration = float(self.end - self.start)
        per_second = SECOND / duration if duration else 0.0
        lengths = [forward.link, *forward.upper_lengths(), backward.link, *backward.upper_lengths()]
        overall = [lengths[layer].joined(lengths[layer + 3]) for layer in range(3)]
        packets = overall[0].count

        row = [duration, forward.link.count, backward.link.count]
        row += [spread.total() for spread in lengths]
        for spread in lengths:
            row += [spread.high, spread.low, spread.mean, spread.deviation()]
        row += [spread.total() * per_second for spread in overall]
        row += [packets * per_second, *_summary(self.gaps)]
        row += [forward.gaps.total(), *_summary(forward.gaps), backward.gaps.total(), *_summary(backward.gaps)]
        for direction in (forward, backward):
            row += [direction.link.count * HEADER_SIZE, direction.link.count, float(direction.header_bytes)]
        row += [forward.link.count * per_second, backward.link.count * per_second]
        for spread in overall:
            row += [spread.mean, spread.low, spread.high, spread.deviation(), spread.variance()]
        row += [*_summary(self.active), *_summary(self.idle), packets, 1.0 if self.master_first else 0.0]
        row += [self.masters.most_common(), self.outstations.most_common()]
        row += [float(self.corrupt), float(self.trouble), float(self.restart)]
        row += [float(self.masters.packets), float(self.outstations.packets)]
        return row


def _from_master(data: bytes, at: i64, end: i64) -> bool:
    return at + 3 < end and data[at + 3] & FROM_MASTER != 0


def _summary(spread: Spread) -> list[float]:
    return [spread.mean, spread.deviation(), spread.high, spread.low]
