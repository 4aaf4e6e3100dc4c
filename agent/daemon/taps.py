"""The watched interfaces, each of which may go down, vanish, appear late or fall silent."""

import errno
import fcntl
import os
import socket
import struct
import time
from typing import Final, Protocol

from msgspec import structs

from agent import times
from agent.capture.live import Interface
from agent.config import CaptureConfig
from agent.errors import UserError
from agent.events import Alert
from agent.health import InterfaceHealth
from agent.pipeline import Pipeline

_SIOCGIFFLAGS: Final = 0x8913
_IFF_UP: Final = 1
_FLAGS_REQUEST: Final = struct.Struct("16sH22x")  # `struct ifreq`


class Source(Protocol):
    """Where the daemon's packets come from: `Taps`, or the demonstration's replay."""

    def configure(self, config: CaptureConfig) -> None: ...

    def descriptors(self) -> list[int]:
        """These become readable when packets wait."""

    def read(self, pipeline: Pipeline) -> int:
        """Feeds a bounded number of the waiting packets, and returns it."""

    def check(self) -> list[Alert]:
        """Called each second."""

    def health(self) -> list[InterfaceHealth]: ...

    def close(self) -> None: ...


class Tap:
    def __init__(self, name: str) -> None:
        self.health = InterfaceHealth(name=name)
        self.interface: Interface | None = None
        self._heard = time.monotonic()
        self._earlier_drops = 0
        self.open()

    def open(self) -> None:
        try:
            if _is_down(self.health.name):
                raise OSError(errno.ENETDOWN, os.strerror(errno.ENETDOWN))
            self.interface = Interface(self.health.name)
            self.health.fault = ""
        except (UserError, OSError) as error:
            self._fail(error)

    def read(self, pipeline: Pipeline) -> int:
        if self.interface is None:
            return 0
        try:
            packets = self.interface.read(pipeline)
        except OSError as error:
            self._fail(error)
            return 0
        if packets:
            self.health.packets += packets
            self.health.last_packet = times.now()
            self.health.silent = False
            self._heard = time.monotonic()
        return packets

    def check(self, silence_seconds: int) -> list[Alert]:
        if self.interface is None:
            self.open()
        else:
            self.health.kernel_drops = self._earlier_drops + self.interface.drops()
        if self.health.silent or time.monotonic() - self._heard < silence_seconds:
            return []
        self.health.silent = True
        summary = f"{self.health.name} has carried no packet for {silence_seconds} s. {self.health.fault}"
        return [Alert(time=times.now(), kind="link_silent", summary=summary.strip(), actor=self.health.name)]

    def close(self) -> None:
        if self.interface is not None:
            self.health.kernel_drops = self._earlier_drops = self._earlier_drops + self.interface.drops()
            self.interface.close()
            self.interface = None

    def _fail(self, error: UserError | OSError) -> None:
        self.close()
        remedy = f"Run `ip link set {self.health.name} up`, and check the cable."
        self.health.fault = str(error) if isinstance(error, UserError) else f"{error.strerror}. {remedy}"


class Taps:
    def __init__(self) -> None:
        self._taps: dict[str, Tap] = {}
        self._silence_seconds = 0

    def configure(self, config: CaptureConfig) -> None:
        """An interface that stays keeps its ring, and so loses no packet."""
        self._silence_seconds = config.silence_seconds
        for name in self._taps.keys() - config.interfaces:
            self._taps[name].close()
        self._taps = {name: self._taps.get(name) or Tap(name) for name in config.interfaces}

    def descriptors(self) -> list[int]:
        return [tap.interface.fileno() for tap in self._taps.values() if tap.interface is not None]

    def read(self, pipeline: Pipeline) -> int:
        return sum(tap.read(pipeline) for tap in self._taps.values())

    def check(self) -> list[Alert]:
        return [alert for tap in self._taps.values() for alert in tap.check(self._silence_seconds)]

    def health(self) -> list[InterfaceHealth]:
        return [structs.replace(tap.health) for tap in self._taps.values()]

    def close(self) -> None:
        for tap in self._taps.values():
            tap.close()


def _is_down(name: str) -> bool:
    """An interface that is down can be opened, and fails only when it is read."""
    with socket.socket(socket.AF_UNIX) as any_socket:
        try:
            answer = fcntl.ioctl(any_socket, _SIOCGIFFLAGS, _FLAGS_REQUEST.pack(name.encode(), 0))
        except OSError:  # it is absent, which `Interface` explains
            return False
    return not _FLAGS_REQUEST.unpack(answer)[1] & _IFF_UP
