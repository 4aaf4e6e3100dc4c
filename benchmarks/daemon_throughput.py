"""Packets lost and processor time of the daemon and of Suricata, on a veth pair fed by tcpreplay. Needs root.

usage: python -m benchmarks.daemon_throughput CAPTURE [--rates 150000 0] [--seconds 30] [--suricata YAML RULES]

A rate of 0 is as fast as tcpreplay can send. The capture must be long enough not to loop: a repeat would be read as
retransmissions, which cost less.
"""

import argparse
import re
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.agent.daemon.mirror import Mirror
from tests.agent.daemon.running import Daemon, until

SETTLE_SECONDS = 3  # for children to finish starting, and for the last packets to be counted
SLEEPING_RATE = 20_000  # above this, tcpreplay keeps its pace only by spinning
# One worker, and a TPACKET_V3 ring larger than the daemon's.
SURICATA_RING = (
    "af-packet: [{interface: tap, threads: 1, cluster-id: 1, use-mmap: yes, tpacket-v3: yes, ring-size: 30000}]"
)


@contextmanager
def tcpreplay(mirror, capture, rate, seconds):
    assert capture.is_file(), f"{capture} is missing"
    pace = f"--pps={rate}" if rate else "--topspeed"
    timer = "gtod" if rate > SLEEPING_RATE else "nano"
    line = [*mirror.prefix, "tcpreplay", "-i", "feed", pace, f"--timer={timer}", f"--duration={seconds}", capture]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as sender:
        try:
            yield sender
        finally:
            sender.terminate()


def processor_seconds(processes):
    """From the scheduler's own account: the usual figures are sampled at each tick, and miss short wake-ups."""
    tasks = [task for process in processes for task in Path(f"/proc/{process.pid}/task").iterdir()]
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def offer(mirror, processes, arguments, rate):
    """Packets sent, their rate, and the listener's share of a core."""
    before = processor_seconds(processes)
    with tcpreplay(mirror, arguments.capture, rate, arguments.seconds) as sender:
        report = sender.stdout.read()
    used = processor_seconds(processes) - before
    sent, seconds = re.search(r"Actual: (\d+) packets .* sent in ([\d.]+) seconds", report).groups()
    time.sleep(SETTLE_SECONDS)
    return int(sent), int(sent) / float(seconds), used / float(seconds)


def dnpwatch(mirror, folder, arguments, rate):
    with Daemon(folder, mirror, arguments.settings) as daemon:
        time.sleep(SETTLE_SECONDS)
        sent, pace, share = offer(mirror, daemon.processes(), arguments, rate)
        capture = daemon.health().capture
        assert capture.compiled, "install the package without -e, so that the packet path is compiled"
        if capture.queue_drops:
            print("Events dropped from the queue:", capture.queue_drops)
        return sent, pace, share, sent - capture.counters["packets"]


def suricata(mirror, folder, arguments, rate):
    settings, rules = arguments.suricata
    log, live = folder / "suricata.log", folder / "suricata.yaml"
    live.write_text(settings.read_text() + SURICATA_RING)
    line = ["suricata", "-c", live, "-S", rules, "--af-packet=tap", "--runmode=workers", "-l", folder, "-k", "none"]
    with log.open("w") as output, subprocess.Popen([*mirror.prefix, *line], stdout=output, stderr=output) as process:
        try:
            until(lambda: "Engine started" in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            sent, pace, share = offer(mirror, [psutil.Process(process.pid)], arguments, rate)
        finally:
            process.terminate()
    seen, dropped = re.search(r"packets: (\d+), drops: (\d+)", log.read_text()).groups()
    return sent, pace, share, sent - int(seen) + int(dropped)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("capture", type=Path)
    parser.add_argument("--rates", type=int, nargs="+", default=[150_000, 0])
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--suricata", nargs=2, type=Path, metavar=("YAML", "RULES"))
    parser.add_argument(
        "--settings", default="", help="TOML lines for the daemon, such as capture.max_connections=32768"
    )
    arguments = parser.parse_args()
    for rate in arguments.rates:
        for listener in (dnpwatch, suricata) if arguments.suricata else (dnpwatch,):
            with Mirror() as mirror, tempfile.TemporaryDirectory() as folder:
                sent, pace, share, lost = listener(mirror, Path(folder), arguments, rate)
            print(
                f"{listener.__name__}: {sent:,} packets at {pace:,.0f} a second, {lost:,} lost, {share:.1%} of a core"
            )


if __name__ == "__main__":
    main()
