"""Kills the daemon at random moments under load, and looks for anything reported that is not stored. Needs root.

usage: python -m benchmarks.daemon_kills CAPTURE [--kills 100] [--rate 20000] [--seed 1]

An alert counts as reported once it is in the EVE file, and a label once the console has answered 2xx.
"""

import argparse
import itertools
import random
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx

from agent.detect.signatures import SIGNATURES
from agent.store import incidents, labels, tokens
from benchmarks.daemon_throughput import tcpreplay
from tests.agent.daemon.mirror import Mirror
from tests.agent.daemon.running import Daemon, has_ended, until
from tests.agent.daemon.traffic import Session

SERVICE = "agent.daemon.service_process"
SETTINGS = "survey.enabled = false\ncapture.window_seconds = 1\noutputs.eve.flows = false\noutputs.eve.max_mib = 1000"


class Plant:
    """An attacker who never uses an address twice, and an operator who confirms each incident in turn."""

    def __init__(self, daemon):
        self.daemon = daemon
        self.labelled = []
        self.stopping = threading.Event()
        with daemon.gateway() as gateway, gateway.store.write() as db:
            self._secret = tokens.create(db, "benchmark", ["operate"], "benchmark")

    def attack(self):
        for number in itertools.count():
            if self.stopping.wait(0.05):
                return
            self.daemon.mirror.send(*Session(master=f"203.0.{number // 250}.{1 + number % 250}").restart())

    def label(self):
        with httpx.Client(headers={"Authorization": f"Bearer {self._secret}"}, trust_env=False) as client:
            while not self.stopping.wait(0.05):
                number = len(self.labelled) + 1
                with suppress(httpx.TransportError):
                    url = f"http://127.0.0.1:8420/api/v1/incidents/{number}/finding"
                    if client.put(url, json={"finding": "confirmed"}).is_success:
                        self.labelled.append(number)


def kill(daemon, chance):
    """Kills one process or all, and now and then a daemon that is still starting."""
    victim = chance.choice(["all", "all", "service", "capture", "starting"])
    if daemon.process.poll() is not None:
        daemon.launch()
    if victim != "starting":
        daemon.await_start()
    time.sleep(chance.uniform(0.05, 1.5))
    if victim == "service":
        until(lambda: daemon.child(SERVICE)).kill()
    elif victim == "capture":
        children = daemon.processes()[1:]
        daemon.process.kill()
        daemon.process.wait()
        until(lambda: all(map(has_ended, children)))
    else:
        daemon.kill()
    return victim


def missing(daemon, labelled):
    reported = {alert["src_ip"] for alert in daemon.alerts(SIGNATURES["cold_restart"])}
    with daemon.gateway() as gateway, gateway.store.read() as db:
        assert db.execute("PRAGMA integrity_check").fetchone()[0] == "ok"
        assert not db.execute("PRAGMA foreign_key_check").fetchall()
        cases = incidents.page(db, incidents.Filter(), limit=-1)
        judged = {label.incident_id for label in labels.in_force(db, "flow")}
    stored = {case.incident.alert.actor for case in cases if case.incident.kind == "cold_restart"}
    lost_labels = set(labelled) - {case.number for case in cases if case.incident.id in judged}
    assert not list(daemon.state.glob("*.damaged-*"))
    return len(reported), len(reported - stored), len(lost_labels)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("capture", type=Path)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--rate", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    chance, victims = random.Random(arguments.seed), Counter()
    with (
        Mirror() as mirror,
        tempfile.TemporaryDirectory() as folder,
        Daemon(Path(folder), mirror, SETTINGS) as daemon,
        ThreadPoolExecutor(2) as threads,
    ):
        plant = Plant(daemon)
        work = [threads.submit(plant.attack), threads.submit(mirror.inside, plant.label)]
        try:
            for _ in range(arguments.kills):
                with tcpreplay(mirror, arguments.capture, arguments.rate, 120):
                    victims[kill(daemon, chance)] += 1
        finally:
            plant.stopping.set()
        for each in work:
            each.result()
        daemon.kill()
        alerts, lost_alerts, lost_labels = missing(daemon, plant.labelled)
    print(f"{victims.total()} kills {dict(victims)}: the database is sound.")
    print(f"Lost {lost_alerts} of {alerts:,} reported alerts, and {lost_labels} of {len(plant.labelled):,} labels.")
    raise SystemExit(bool(lost_alerts or lost_labels))


if __name__ == "__main__":
    main()
