"""The bounded queue from the capture process to the service process. It never blocks, and it counts what it drops.

Each kind of message has a lane with its own limit, so a flood of windows costs no alert. An earlier lane is always
emptied first. Alerts stay until the service process has settled them, so that one that dies takes none with it.
"""

import socket
from collections import Counter, deque
from collections.abc import Iterable
from typing import Final, NamedTuple

from agent.daemon import frames
from agent.daemon.messages import Configure, Holding, Packets, Report, Stop, ToService
from agent.events import Alert, Control, Conversation, Host, Learning, Link, Window

MESSAGES_A_FRAME: Final = 128  # an alert waits for no more than the frames already in the socket
_MIB: Final = 1 << 20

# In order of priority: the types in each lane, and its limit in compressed bytes.
_LANES: Final[tuple[tuple[tuple[type, ...], int], ...]] = (
    ((Configure,), _MIB),
    ((Alert,), 4 * _MIB),  # about 100,000
    ((Report,), _MIB >> 4),  # a few minutes' worth; only the newest matters
    ((Holding, Link, Host, Conversation, Learning), 2 * _MIB),  # a whole baseline at its largest
    ((Packets,), 2 * _MIB),
    ((Control,), 2 * _MIB),
    ((Window,), 8 * _MIB),  # 20,000 outstations' windows closing together
    ((Stop,), _MIB),
)


class _Frame(NamedTuple):
    data: bytes
    alerts: int = 0  # how many of its messages await `settle`


class _Lane:
    def __init__(self, limit: int) -> None:
        self.frames: deque[_Frame] = deque()
        self.room = limit


class Outbox:
    def __init__(self) -> None:
        self.drops: Counter[str] = Counter()
        self.baseline_dropped = False  # the caller resets it once it has queued the whole baseline again
        self._lanes = [_Lane(limit) for _, limit in _LANES]
        self._lane_of = {kind: lane for (kinds, _), lane in zip(_LANES, self._lanes, strict=True) for kind in kinds}
        self._sending = memoryview(b"")
        self._unsettled: deque[_Frame] = deque()
        self._settled = 0  # alerts of the first unsettled frames that were settled already
        self._repeats = 0  # queued frames of alerts that an earlier service process was sent

    def __bool__(self) -> bool:
        return bool(self._sending) or any(lane.frames for lane in self._lanes)

    def put(self, messages: Iterable[ToService], *, beyond_limit: bool = False) -> None:
        by_lane: dict[_Lane, list[ToService]] = {}
        for message in messages:
            lane = self._lane_of[type(message)]
            by_lane.setdefault(lane, []).append(message)
            if len(by_lane[lane]) == MESSAGES_A_FRAME:
                self._queue(lane, by_lane.pop(lane), beyond_limit)
        for lane, rest in by_lane.items():
            self._queue(lane, rest, beyond_limit)

    def send(self, connection: socket.socket) -> None:
        """Writes as much as the non-blocking socket takes."""
        try:
            while self._sending or self._take():
                self._sending = self._sending[connection.send(self._sending) :]
        except BlockingIOError:
            return

    def settle(self, alerts: int) -> None:
        self._settled += alerts
        while self._unsettled and self._settled >= self._unsettled[0].alerts:
            frame = self._unsettled.popleft()
            self._settled -= frame.alerts
            self._lane_of[Alert].room += len(frame.data)
            self._repeats = max(0, self._repeats - 1)

    def start_over(self) -> None:
        """Prepares for a new service process. An alert is sent again only once, lest it be what kills them."""
        lane = self._lane_of[Alert]
        while self._repeats and self._unsettled:
            frame = self._unsettled.popleft()
            lane.room += len(frame.data)
            self.drops["alert"] += frame.alerts
            self._repeats -= 1
        self._repeats += len(self._unsettled)
        lane.frames.extendleft(reversed(self._unsettled))
        self._unsettled.clear()
        self._settled = 0
        self._sending = memoryview(b"")

    def _queue(self, lane: _Lane, messages: list[ToService], beyond_limit: bool) -> None:
        if lane.room > 0 or beyond_limit:
            frame = _Frame(frames.encode(messages), len(messages) if isinstance(messages[0], Alert) else 0)
            lane.frames.append(frame)
            lane.room -= len(frame.data)
        else:
            self.drops.update(type(message).__name__.lower() for message in messages)
            self.baseline_dropped |= lane is self._lane_of[Link]

    def _take(self) -> bool:
        for lane in self._lanes:
            if lane.frames:
                frame = lane.frames.popleft()
                self._sending = memoryview(frame.data)
                if frame.alerts:
                    self._unsettled.append(frame)
                else:
                    lane.room += len(frame.data)
                return True
        return False
