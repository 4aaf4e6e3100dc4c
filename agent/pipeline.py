"""The one path from captured frames to events, for files and live interfaces alike. It owns no clock or socket."""

from collections.abc import Iterator
from typing import Final

from mypy_extensions import i64

from agent.capture.formats import Sink
from agent.capture.history import ARP_FLOW, History
from agent.counters import Counters
from agent.detect import profile
from agent.detect.silence import check_silence
from agent.detect.watch import Watch
from agent.events import Baseline, Conversation, Event, Learning
from agent.flows.inventory import NEVER, Inventory
from agent.flows.messages import Messages
from agent.flows.tracker import Tracker
from agent.net.packet import ARP, OTHER, Packet
from agent.rules.scope import Prohibition
from agent.times import DAY, MINUTE, SECOND

WINDOW_TIMEOUT: Final = 120 * SECOND
LEARNING_PERIOD: Final = 1 * DAY
CAPACITY: Final = 32_768  # connections, and as many sessions, hosts, outstations and links: 4 KiB for one of each
CLOCK_STEP: Final = 1 * MINUTE  # time that runs back further than this is another capture, or a clock being set
REVIEW_EVERY: Final = 10 * SECOND  # of the whole inventory, for silence
BATCH: Final = 256  # windows, and links, in one drain


class Pipeline(Sink):
    def __init__(
        self,
        window_timeout: int = WINDOW_TIMEOUT,
        baseline: Baseline | None = None,
        learning_period: int = LEARNING_PERIOD,
        transcript: bool = False,
        history: History | None = None,
        capacity: int = CAPACITY,
    ) -> None:
        self.learning_period = learning_period
        self.history = history
        self.events: list[Event] = []
        self.counts = Counters()
        self.decoded = Packet(self.counts)
        self.inventory = Inventory(capacity, self.counts)
        self.watch = Watch(self.inventory, self.events, self.counts)
        self.messages = Messages(self.inventory, self.watch, self.events, transcript)
        self.tracker = Tracker(window_timeout, self.inventory, self.messages)
        self.windows = self.tracker.windows
        self.first: i64 = NEVER  # the time of the first packet, or of the first since the clock stepped back
        self.clock: i64 = 0
        self.due: i64 = 0
        self.review_due: i64 = 0
        if baseline is not None:
            self.set_baseline(baseline)

    def packet(self, data: bytes, start: i64, end: i64, wire_length: i64, link_type: i64, time: i64) -> None:
        if time >= self.due or time >= self.windows.due or time < self.clock - CLOCK_STEP or self.first == NEVER:
            self.tick(time)
            self.first = min(self.first, time)
        if time >= self.review_due:
            self._review(time)
        self.counts.packets += 1
        if wire_length > end - start:
            self.counts.snap_length = end - start
        packet = self.decoded
        kind = packet.decode(data, start, end, link_type, time)
        if kind == OTHER:
            return
        flow_id: i64 = ARP_FLOW
        if kind == ARP:
            self.tracker.macs.claimed(packet.source_ip(), packet.mac, time)
        else:
            connection = self.tracker.packet(packet, kind)
            if connection is None:
                return
            flow_id = connection.flow_id
            if self.inventory.learning_until == NEVER and connection.recognised:
                self.inventory.learning_until = min(time + self.learning_period, NEVER - 1)
                self.events.append(Learning(self.inventory.learning_until))
        if self.history is not None:
            self.history.keep(flow_id, time, link_type, data, start, end)

    def tick(self, now: i64) -> None:
        """Lets time pass. Packets do this themselves; a live capture calls it so that a silent link closes windows."""
        if now < self.clock - CLOCK_STEP:
            self.flush()
            self.first = NEVER
            self.clock = self.due = self.review_due = 0
        if now >= self.due:
            self.due = now - now % SECOND + SECOND
            self.clock = now
            self._expire(now)
            self.watch.access.keep_time(now)
        self.windows.expire(now)

    def flush(self) -> None:
        """Settles all that is waiting and closes every window, as at the end of a capture."""
        self.messages.start_ups.cut_off(self.clock)
        self._expire(2 * NEVER)
        self.windows.expire(2 * NEVER)
        self.tracker.connections.clear()
        self.messages.forget_sessions()

    def drain(self) -> list[Event]:
        """The events so far. Many at once come in batches, so call it until it returns none."""
        self.watch.baseline.report(BATCH)
        self.windows.report(self.events, BATCH)
        events = self.events.copy()
        self.events.clear()
        return events

    def finish(self) -> Iterator[list[Event]]:
        """Flushes, and gives all the events that are left, in batches."""
        self.flush()
        return iter(self.drain, [])

    def counters(self) -> dict[str, int]:
        return self.counts.totals()

    def set_baseline(self, baseline: Baseline) -> None:
        profile.load(self.inventory, baseline, self.clock)
        self.watch.baseline.unreported.clear()
        self.watch.conversations.load(baseline.conversations)

    def baseline(self) -> Baseline:
        inventory = self.inventory
        return Baseline(
            learning_until=None if inventory.learning_until == NEVER else int(inventory.learning_until),
            links=[profile.link_report(link) for link in inventory.links.entries.values() if link.pinned],
            hosts=[profile.host_report(host) for host in inventory.hosts.entries.values() if host.pinned],
            conversations=self.watch.conversations.all(),
        )

    def set_prohibitions(self, prohibitions: list[Prohibition]) -> None:
        self.watch.access.enforce(prohibitions)

    def conversation(self, conversation: Conversation) -> None:
        self.watch.conversations.add(conversation)

    def _expire(self, now: i64) -> None:
        self.tracker.frames.expire(now)
        self.messages.expire(now)
        self.watch.alerts.release()
        self.watch.baseline.settle_changes()

    def _review(self, now: i64) -> None:
        self.review_due = now + REVIEW_EVERY
        self.watch.baseline.refresh()
        if now >= self.inventory.learning_until:
            check_silence(self.inventory, self.watch.alerts, self.first, now)
