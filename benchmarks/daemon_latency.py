"""The time from sending an attack packet to reading its line in the EVE file. Needs root.

usage: python -m benchmarks.daemon_latency [--load CAPTURE --rate 150000]
"""

import argparse
import itertools
import random
import statistics
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

from agent.detect.incidents import MAX_PER_KIND
from agent.detect.signatures import SIGNATURES
from benchmarks.daemon_throughput import SETTLE_SECONDS, tcpreplay
from tests.agent.daemon.mirror import Mirror
from tests.agent.daemon.running import Daemon
from tests.agent.daemon.traffic import Session

GIVE_UP_SECONDS = 10
COMMANDS = {"cold_restart": 13, "warm_restart": 14, "initialize_data": 15, "stop_application": 18}
ATTACKS = len(COMMANDS) * MAX_PER_KIND  # any more would join an open incident, and write no line


def delays(daemon):
    """Each attack comes from a new host, so each is a new incident with a commit of its own."""
    chance, kinds = random.Random(1), itertools.cycle(COMMANDS)
    with daemon.eve_path.open("rb") as eve:
        for number in range(ATTACKS):
            attacker = f"203.0.{number // 250}.{1 + number % 250}"
            kind = next(kinds)
            title = SIGNATURES[kind].title.encode()
            request, _ = Session(master=attacker).exchange(COMMANDS[kind], b"")
            time.sleep(chance.uniform(0, 0.04))
            sent = time.perf_counter()
            daemon.mirror.send(request)
            while not any(title in line and f'"{attacker}"'.encode() in line for line in eve.readlines()):
                assert time.perf_counter() - sent < GIVE_UP_SECONDS, f"no alert for {attacker}"
                time.sleep(0.001)
            yield (time.perf_counter() - sent) * 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--load", type=Path, help="a capture to replay meanwhile")
    parser.add_argument("--rate", type=int, default=150_000)
    arguments = parser.parse_args()
    with Mirror() as mirror, tempfile.TemporaryDirectory() as folder, Daemon(Path(folder), mirror) as daemon:
        time.sleep(SETTLE_SECONDS)
        with tcpreplay(mirror, arguments.load, arguments.rate, 600) if arguments.load else nullcontext() as sender:
            measured = list(itertools.takewhile(lambda _: sender is None or sender.poll() is None, delays(daemon)))
    percentiles = statistics.quantiles(measured, n=100, method="inclusive")
    print(f"{len(measured)} attacks: ", end="")
    print(f"median {percentiles[49]:.0f} ms, 99th percentile {percentiles[98]:.0f} ms, longest {max(measured):.0f} ms")


if __name__ == "__main__":
    main()
