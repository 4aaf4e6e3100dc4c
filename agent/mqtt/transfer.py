"""Files in chunks, pulled by their receiver. Owns no socket or clock.

A broker acknowledges messages that it then drops, so only the receiver knows what has arrived. It asks for a few
missing chunks, and asks again when they come or when it has waited long enough. The sender keeps no state at all, and
the receiver's state is the partial file, which it checks against the manifest after a restart.
"""

import hashlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Final

from agent.mqtt.messages import CHUNK_BYTES, MAX_FILE_BYTES, MAX_WANTED, Manifest, Want
from agent.times import MINUTE, SECOND

MIN_PATIENCE: Final = 2 * SECOND
MAX_PATIENCE: Final = 2 * MINUTE  # longer than a chunk takes on any link that can answer a keep-alive
MAX_REQUEST_TIME: Final = 30 * SECOND  # a keep-alive's answer queues behind the chunks, and must not be a minute late


def read_chunks(outbox: Path, want: Want) -> Iterator[tuple[int, bytes]]:
    """The wanted chunks of a file in the outbox, where each is named by its digest."""
    try:
        file = (outbox / want.digest).open("rb")
    except FileNotFoundError:
        return  # superseded: the receiver will hear of its successor
    with file:
        for index in want.chunks:
            file.seek(min(index * CHUNK_BYTES, MAX_FILE_BYTES))
            if chunk := file.read(CHUNK_BYTES):
                yield index, chunk


class Download:
    """One file on its way. Requests grow while the link keeps up and shrink when it does not."""

    def __init__(self, path: Path, manifest: Manifest) -> None:
        self.path = path
        self.manifest = manifest
        self.digest = manifest.digest
        self.asked: set[int] = set()
        self.waiting_since = 0
        self.patience = MIN_PATIENCE
        self.window = 1
        path.touch(0o600)
        with path.open("r+b") as file:
            file.truncate(min(manifest.size, path.stat().st_size))  # an earlier file of this name may have been longer
            indices = range(len(manifest.chunks))
            self.missing = dict.fromkeys(index for index in indices if not self._fits(index, file.read(CHUNK_BYTES)))

    def want(self, now: int) -> Want:
        chunks = list(islice(self.missing, self.window))
        self.asked = set(chunks)
        self.waiting_since = now
        return Want(self.digest, chunks)

    def accept(self, index: int, chunk: bytes, now: int) -> None:
        if index not in self.missing or not self._fits(index, chunk):
            return
        with self.path.open("r+b") as file:
            file.seek(index * CHUNK_BYTES)
            file.write(chunk)
        del self.missing[index]
        self.asked.discard(index)
        # Patience follows the link's pace, or a slow link would be asked twice for everything.
        pace = max(now - self.waiting_since, 1)
        self.patience = min(max(4 * pace, self.patience // 2, MIN_PATIENCE), MAX_PATIENCE)
        self.window = max(min(self.window + 1, MAX_WANTED, MAX_REQUEST_TIME // pace), 1)
        self.waiting_since = now

    def expire(self, now: int) -> None:
        """Gives up on a request that has gone unanswered for too long."""
        if self.asked and now - self.waiting_since >= self.patience:
            self.asked.clear()
            self.patience = min(2 * self.patience, MAX_PATIENCE)
            self.window = 1

    def _fits(self, index: int, chunk: bytes) -> bool:
        size = min(CHUNK_BYTES, self.manifest.size - index * CHUNK_BYTES)
        return len(chunk) == size and hashlib.sha256(chunk).hexdigest() == self.manifest.chunks[index]
