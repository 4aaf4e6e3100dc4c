"""The coordinator's state folder, which the running coordinator writes and its other commands read.

members.json           each member's last health
TASK/state.json        the global model and the latest round; replacing this file is what commits either
TASK/rounds/N.json     the state as each round closed
TASK/weights/N         recent versions of the global weights
TASK/updates/SITE      the open round's updates
TASK/request.json      a command that waits for the coordinator
inbox/, outbox/        transfers
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Final

from msgspec import Struct

from agent.mqtt.messages import Health, Manifest, Release, Step
from agent.records import read_record, write_record
from trainer.federation.rounds import Round

LEDGER_VERSION: Final = 1


class Sighting(Struct):
    health: Health  # the last that it sent while online
    online: bool
    since: int


class Members(Struct):
    seen: dict[str, Sighting] = {}
    version: int = LEDGER_VERSION


class Published(Struct):
    number: int  # the global model's version; 0 is the shipped one
    weights: Manifest
    step: Step | None = None
    release: Release | None = None
    bundle: str | None = None  # the digest of the bundle, which its successor names as parent

    def digests(self) -> set[str]:
        """Of the files that members may ask for."""
        manifests = (self.weights, self.step and self.step.file, self.release and self.release.bundle)
        return {manifest.digest for manifest in manifests if manifest}


class State(Struct):
    model: Published
    round: Round
    version: int = LEDGER_VERSION


class Request(Struct):
    restore: int | None = None  # the version to publish again; None asks for a round
    version: int = LEDGER_VERSION


def read_members(folder: Path) -> Members:
    path = folder / "members.json"
    return read_record(path, Members, LEDGER_VERSION) if path.exists() else Members()


def write_members(folder: Path, members: Members) -> None:
    write_record(folder / "members.json", members)


class Ledger:
    """One task's part of the folder."""

    def __init__(self, folder: Path, task: str) -> None:
        self.weights = folder / task / "weights"
        self.updates = folder / task / "updates"
        self._rounds = folder / task / "rounds"
        self._state = folder / task / "state.json"
        self._request = folder / task / "request.json"

    def create(self) -> None:
        for folder in (self.weights, self.updates, self._rounds):
            folder.mkdir(0o700, parents=True, exist_ok=True)

    def read(self) -> State | None:
        return read_record(self._state, State, LEDGER_VERSION) if self._state.exists() else None

    def write(self, state: State) -> None:
        write_record(self._state, state)

    def flush_updates(self, sites: Iterable[str]) -> None:
        for site in sites:
            with (self.updates / site).open("rb") as file:
                os.fsync(file.fileno())

    def archive(self, closed: Round) -> None:
        with suppress(FileExistsError):  # from before a kill
            (self._rounds / f"{closed.number}.json").hardlink_to(self._state)

    def history(self, latest: Round) -> list[Round]:
        paths = (self._rounds / f"{number}.json" for number in range(latest.number))
        return [*(read_record(path, State, LEDGER_VERSION).round for path in paths if path.exists()), latest]

    def ask(self, request: Request) -> None:
        write_record(self._request, request)

    def request(self) -> Request | None:
        return read_record(self._request, Request, LEDGER_VERSION) if self._request.exists() else None

    def drop_request(self) -> None:
        self._request.unlink(missing_ok=True)
