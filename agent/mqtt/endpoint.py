"""What a gateway, a site trainer and the coordinator have in common: typed messages, and files in both directions."""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Final, NamedTuple

import msgspec

from agent.mqtt.client import Client, Connected, Packet
from agent.mqtt.kit import Kit
from agent.mqtt.messages import TYPES, Health, Manifest, Message, Want
from agent.mqtt.topics import COORDINATOR, Kind, Route, Topic
from agent.mqtt.transfer import Download, read_chunks

TICK_SECONDS: Final = 0.5
MAX_ASKING: Final = 16  # downloads with a request open: 32 MiB in flight at most, and under the broker's 1,000 messages

log = logging.getLogger(__name__)


class Heard(NamedTuple):
    party: str  # the sender, for the coordinator; the task, for a broadcast
    message: Message


class Fetched(NamedTuple):
    """A download is whole. The file is the owner's to read until it calls `forget` or `fetch` for that task again."""

    sender: str
    task: str
    path: Path


Happening = Connected | Heard | Fetched


class Endpoint:
    """Downloads at most one file for each sender and task into `folder`/inbox, and serves `folder`/outbox."""

    def __init__(self, kit: Kit, folder: Path) -> None:
        self.name = kit.name
        self.outbox = folder / "outbox"
        self._inbox = folder / "inbox"
        for box in (self.outbox, self._inbox):
            box.mkdir(0o700, parents=True, exist_ok=True)
        will = Packet(str(self._topic(COORDINATOR, Kind.HEALTH)), msgspec.json.encode(Health(online=False)))
        self.client = Client(kit, None if kit.name == COORDINATOR else will)
        self._downloads: dict[tuple[str, str], Download] = {}
        self._fetched: deque[Fetched] = deque()
        self.stopping = threading.Event()

    def send(self, receiver: str, kind: Kind, message: Message) -> None:
        packet = Packet(str(self._topic(receiver, kind)), msgspec.json.encode(message))
        self.client.publish(packet, retain=kind is Kind.HEALTH)

    def broadcast(self, task: str, kind: Kind, message: Message) -> None:
        self.client.publish(Packet(str(Topic(Route.ALL, task, kind)), msgspec.json.encode(message)), retain=True)

    def fetch(self, sender: str, task: str, manifest: Manifest) -> None:
        """Starts a download, or resumes it from the chunks on disk."""
        download = self._downloads.get((sender, task))
        if download and download.manifest == manifest:
            return
        path = self._path(sender, task)
        self._fetched = deque(fetched for fetched in self._fetched if fetched.path != path)
        self._downloads[sender, task] = download = Download(path, manifest)
        self._finish_if_whole(sender, task, download)

    def hurry(self, sender: str) -> None:
        """The sender is back after a break, so whatever it was asked is lost: asks again now."""
        for (source, _), download in self._downloads.items():
            if source == sender:
                download.asked.clear()

    def forget(self, sender: str, task: str) -> None:
        self._downloads.pop((sender, task), None)
        self._path(sender, task).unlink(missing_ok=True)

    def stop(self) -> None:
        """Ends `happenings`. Safe from any thread and from a signal handler."""
        self.stopping.set()
        self.client.wake()

    def happenings(self) -> Iterator[Happening | None]:
        """Connects and runs the transfers until `stop`. Yields None now and then, for the owner's timers."""
        self.client.start()
        try:
            while not self.stopping.is_set():
                yield self._fetched.popleft() if self._fetched else self._next()
        finally:
            self.client.close()

    def _next(self) -> Happening | None:
        self._ask()
        arrival = self.client.receive(TICK_SECONDS)
        if isinstance(arrival, Packet):
            try:
                return self._read(Topic.parse(arrival.topic), arrival.payload)
            except (ValueError, RecursionError) as error:
                log.warning("Ignored a message on %.200r: %.200r.", arrival.topic, str(error))
                return None
        if isinstance(arrival, Connected):
            for download in self._downloads.values():
                download.asked.clear()
        return arrival

    def _read(self, topic: Topic, payload: bytes) -> Heard | None:
        sender = topic.party if topic.route is Route.FROM else COORDINATOR
        if topic.kind is Kind.CHUNK:
            digest, index = topic.detail.split("/")
            self._accept(sender, digest, int(index), payload)
            return None
        message = msgspec.json.decode(payload, type=TYPES[topic.kind])
        if not isinstance(message, Want):
            return Heard(topic.party, message)
        for number, chunk in read_chunks(self.outbox, message):
            self.client.stream(Packet(str(self._topic(sender, Kind.CHUNK, f"{message.digest}/{number}")), chunk))
        return None

    def _accept(self, sender: str, digest: str, index: int, chunk: bytes) -> None:
        for (source, task), download in list(self._downloads.items()):
            if source == sender and download.digest == digest:
                download.accept(index, chunk, _clock())
                self._finish_if_whole(sender, task, download)

    def _finish_if_whole(self, sender: str, task: str, download: Download) -> None:
        if not download.missing:
            del self._downloads[sender, task]
            self._fetched.append(Fetched(sender, task, download.path))

    def _ask(self) -> None:
        if not self.client.connected:
            return
        now = _clock()
        for download in self._downloads.values():
            download.expire(now)
        idle = [(sender, download) for (sender, _), download in self._downloads.items() if not download.asked]
        idle.sort(key=lambda entry: entry[1].waiting_since)  # in turn, so that silent senders cannot hold every place
        for sender, download in idle[: MAX_ASKING - (len(self._downloads) - len(idle))]:
            self.send(sender, Kind.WANT, download.want(now))

    def _topic(self, receiver: str, kind: Kind, detail: str = "") -> Topic:
        if self.name == COORDINATOR:
            return Topic(Route.TO, receiver, kind, detail)
        return Topic(Route.FROM, self.name, kind, detail)

    def _path(self, sender: str, task: str) -> Path:
        return self._inbox / f"{sender}.{task}"


def _clock() -> int:
    return time.monotonic_ns() // 1000
