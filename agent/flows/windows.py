"""Opens and closes the windows of all connections."""

from collections import deque

from mypy_extensions import i64

from agent.events import Event, Window
from agent.flows.connection import Connection, Side
from agent.flows.facts import EVIDENCE_COUNT
from agent.flows.inventory import NEVER
from agent.flows.table import Connections
from agent.flows.window import OpenWindow
from agent.net.packet import Packet


class Windows:
    def __init__(self, timeout: i64, connections: Connections) -> None:
        self.timeout: i64 = timeout
        self.connections = connections
        self.open: deque[Connection] = deque()  # oldest window first; may still list one closed early
        self.due: i64 = NEVER  # when the oldest is over
        self.closed: deque[ClosedWindow] = deque()

    def add(self, connection: Connection, side: Side, packet: Packet) -> None:
        window = connection.window
        if window is None:
            window = connection.window = OpenWindow(packet.data, packet.start, packet.end, packet.time)
            connection.forward = side
            self.open.append(connection)
            self.due = min(self.due, packet.time + self.timeout + 1)
        # Packets from several interfaces or queues can be stamped slightly out of order.
        time = max(packet.time, window.end)
        window.add(packet.data, packet.start, packet.end, packet.missing, side is connection.forward, time)

    def expire(self, now: i64) -> None:
        self.due = NEVER
        while self.open:
            window = self.open[0].window
            if window is not None and now - window.start <= self.timeout:
                self.due = window.start + self.timeout + 1
                return
            self._close(self.open.popleft())

    def close_early(self, connections: list[Connection]) -> None:
        for connection in connections:
            self._close(connection)
        if len(self.open) > self.connections.table.limit:
            self.open = deque([connection for connection in self.open if connection.window is not None])

    def report(self, events: list[Event], most: int) -> None:
        """A row of features is several times the size of its window, so rows are made only as they are wanted."""
        for _ in range(min(most, len(self.closed))):
            events.append(self.closed.popleft().event())

    def _close(self, connection: Connection) -> None:
        window = connection.window
        if window is not None:
            self.closed.append(ClosedWindow(connection, window))
            connection.window = None
            connection.windows += 1
            connection.clear_evidence()
            if connection.closed:
                self.connections.remove(connection)


class ClosedWindow:
    def __init__(self, connection: Connection, window: OpenWindow) -> None:
        self.connection = connection
        self.forward = connection.forward
        self.window = window
        self.evidence = connection.evidence

    def event(self) -> Window:
        window = self.window
        flow = self.connection.flow_from(self.forward)
        features = window.features()
        for fact in range(EVIDENCE_COUNT):
            count = self.evidence[fact]
            features.append(float(count) if count else 0.0)
        return Window(
            flow=flow,
            start=window.start,
            end=window.end,
            master=flow.src_ip if window.master_first else flow.dest_ip,
            outstation=flow.dest_ip if window.master_first else flow.src_ip,
            frame_src=window.frame_source,
            frame_dst=window.frame_destination,
            address=window.frame_destination if window.master_first else window.frame_source,
            features=features,
        )
