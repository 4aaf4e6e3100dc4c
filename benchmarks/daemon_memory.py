"""The memory (PSS) of all the daemon's processes together, and their processor time on a quiet link. Needs root.

usage: python -m benchmarks.daemon_memory quiet CAPTURE    100 packets a second for a minute
       python -m benchmarks.daemon_memory connections      a million distinct connections
       python -m benchmarks.daemon_memory week             a week of a plant with 24 outstations, speeded up

Pages shared with any other process count only in part, so install the wheel in an environment that nothing else uses,
and name its interpreter in DNPWATCH_PYTHON.
"""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import daemon_week
from benchmarks.daemon_throughput import processor_seconds, tcpreplay
from tests.agent.daemon.mirror import Mirror
from tests.agent.daemon.running import PYTHON, Daemon, until
from tests.agent.daemon.traffic import Session

WARM_UP_SECONDS = 8
CONNECTIONS = 1_000_000
CONNECTIONS_A_SECOND = 12_500  # more windows than the service process can store, so the queue fills too


def mebibytes(daemon):
    return [round(process.memory_full_info().pss / 2**20) for process in daemon.processes()]


def watch(daemon, work):
    """Prints the highest memory in each tenth of the time that the work takes."""
    samples = []
    with ThreadPoolExecutor(1) as thread:
        done = thread.submit(work)
        while not done.done():
            samples.append(mebibytes(daemon))
            time.sleep(1)
        done.result()
    tenths = [samples[len(samples) * part // 10 : len(samples) * (part + 1) // 10] for part in range(10)]
    print("MiB by tenth:", *(max(map(sum, tenth)) for tenth in tenths if tenth))
    print("At the peak, by process:", max(samples, key=sum))
    health = daemon.health()
    print(f"{health.capture.counters['packets']:,} packets, {health.windows:,} windows, {health.incidents:,} incidents")
    print("Queue drops:", health.capture.queue_drops, "Restarts:", health.capture.restarts)


def quiet(daemon, capture):
    with tcpreplay(daemon.mirror, capture, 100, 600):
        time.sleep(WARM_UP_SECONDS)
        processes = daemon.processes()
        before, started = [processor_seconds([each]) for each in processes], time.monotonic()
        time.sleep(60)
        seconds = time.monotonic() - started
        shares = [(processor_seconds([each]) - used) / seconds for each, used in zip(processes, before, strict=True)]
    print(f"{sum(shares):.2%} of a core, by process:", *(f"{share:.2%}" for share in shares))
    print(f"{sum(mebibytes(daemon))} MiB, by process:", mebibytes(daemon))


def connect(mirror):
    """Each from a new address. Three in four poll an outstation; the rest speak another protocol, for the survey."""
    started = time.monotonic()
    for number in range(CONNECTIONS):
        master = f"10.{number >> 16}.{number >> 8 & 255}.{number & 255}"
        session = Session(master, f"192.0.2.{1 + number % 200}", 1024 + number % 60_000, 20000 if number % 4 else 22)
        mirror.send(*(session.exchange() if number % 4 else [session.segment(0, b"SSH-2.0-OpenSSH_9.2\r\n")]))
        if number % 100 == 0:
            time.sleep(max(0, started + number / CONNECTIONS_A_SECOND - time.monotonic()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("load", choices=["quiet", "connections", "week"])
    parser.add_argument("capture", type=Path, nargs="?")
    arguments = parser.parse_args()
    with Mirror() as mirror, tempfile.TemporaryDirectory() as folder:
        week = {"program": [PYTHON, "-P", daemon_week.__file__]} if arguments.load == "week" else {}
        with Daemon(Path(folder), mirror, **week) as daemon:
            if arguments.load == "quiet":
                quiet(daemon, arguments.capture)
            elif arguments.load == "connections":
                watch(daemon, lambda: connect(mirror))
            else:
                watch(daemon, lambda: until(lambda: daemon_week.OVER in daemon.log(), patience=3_600))


if __name__ == "__main__":
    main()
