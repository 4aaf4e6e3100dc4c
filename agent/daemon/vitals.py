"""From the capture process's reports to the gateway's health, with the problems that only show over time."""

import shutil
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Final

from agent.daemon.messages import Report
from agent.daemon.problems import Problems
from agent.gateway import Gateway
from agent.health import CaptureHealth, Health
from agent.times import SECOND

LOSS_SHOWN_SECONDS: Final = 600  # long enough for a person or a scraper to see a single burst
LOW_DISK_BYTES: Final = 100 << 20  # a day of a busy plant's windows

_LOSSES: Final[dict[str, tuple[Callable[[CaptureHealth], int], str]]] = {
    "capture": (
        lambda capture: sum(interface.kernel_drops for interface in capture.interfaces),
        "The kernel dropped packets in the last ten minutes. Mirror less traffic, or free the processor.",
    ),
    "connections": (
        lambda capture: capture.counters.get("discard_evicted_connection", 0),
        "Too many were open at once in the last ten minutes. Look for a scan, or raise capture.max_connections.",
    ),
    "queue": (
        lambda capture: sum(capture.queue_drops.values()),
        "Events were lost in the last ten minutes because storing them was too slow. Check the disk.",
    ),
}


class Vitals:
    def __init__(self, gateway: Gateway, problems: Problems) -> None:
        self._gateway = gateway
        self._problems = problems
        self._version = version("dnpwatch")
        self._report = Report(time=0, started=0, capture=CaptureHealth(), problems={})
        self._rate = 0.0
        self._loss_shown_until = dict.fromkeys(_LOSSES, 0.0)

    def hear(self, report: Report) -> None:
        before, self._report = self._report, report
        if report.time - before.time >= SECOND // 2:
            packets = report.capture.counters.get("packets", 0) - before.capture.counters.get("packets", 0)
            self._rate = packets * SECOND / (report.time - before.time)
        for part, (count, problem) in _LOSSES.items():
            if count(report.capture) > count(before.capture):
                self._loss_shown_until[part] = time.monotonic() + LOSS_SHOWN_SECONDS
            self._problems.set(part, problem if time.monotonic() < self._loss_shown_until[part] else "")
        self._check_dnp3(report)

    def health(self) -> Health:
        """All but what the recorder and the console know."""
        state, database = self._gateway.config.state, self._gateway.store.path
        free = shutil.disk_usage(state).free
        low = f"{state} has under {LOW_DISK_BYTES >> 20} MiB free. Free some space, or lower store.max_mib."
        self._problems.set("disk", low if free < LOW_DISK_BYTES else "")
        return Health(
            time=self._report.time,
            started=self._report.started,
            version=self._version,
            capture=self._report.capture,
            packets_per_second=round(self._rate, 1),
            learning_until=self._report.learning_until,
            database_bytes=_size(database) + _size(Path(f"{database}-wal")),
            disk_free_bytes=free,
            problems=self._report.problems | self._problems.current,
        )

    def _check_dnp3(self, report: Report) -> None:
        counters = report.capture.counters
        waited = report.time - report.started > self._gateway.config.capture.silence_seconds * SECOND
        blind = waited and counters.get("packets") and not counters.get("dnp3_packets")
        self._problems.set("dnp3", "Packets arrive, but none is DNP3. Check what the switch mirrors." if blind else "")


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
