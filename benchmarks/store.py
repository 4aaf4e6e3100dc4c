"""Fills a database with a million windows and 100,000 incidents, then times what the console and the daemon ask of it.

usage: python benchmarks/store.py FOLDER    (the database is kept there, and reused)
"""

import random
import sys
import time
from pathlib import Path

from agent import config, times
from agent.detect.signatures import SIGNATURES
from agent.events import Alert, Control, Flow, Incident, Verdict, Window
from agent.gateway import database_path
from agent.models.reference import reference_windows
from agent.store import Store, audit, controls, incidents, retention, traffic, windows

WINDOWS, INCIDENTS, CONTROLS = 1_000_000, 100_000, 500_000
LINKS = 50
BATCH = 10_000
SPAN = 28 * times.DAY
MASTER = "10.0.0.1"
NOW = times.now() // times.HOUR * times.HOUR
FEATURES = reference_windows()[0].tolist()


def flow(number):
    return Flow(number % LINKS, "TCP", MASTER, 40_000, f"10.0.1.{number % LINKS}", 20_000)


def window(number):
    start = NOW - SPAN + SPAN * number // WINDOWS
    ends = {"master": MASTER, "outstation": flow(number).dest_ip, "frame_src": 1, "frame_dst": 4, "address": 4}
    features = FEATURES[number % len(FEATURES)]
    return Window(flow=flow(number), start=start, end=start + 2 * times.MINUTE, features=features, **ends)


def incident(number):
    kind, at = random.choice(list(SIGNATURES)), NOW - SPAN + SPAN * number // INCIDENTS
    outstation, actor = flow(number).dest_ip, f"10.0.0.{random.randrange(1, 20)}"
    summary = f"{actor} did this to outstation {outstation}/4: {SIGNATURES[kind].title}."
    alert = Alert(time=at, kind=kind, summary=summary, actor=actor, outstation=outstation, flow=flow(number))
    span = {"first": at, "last": at + times.MINUTE, "count": 3, "outstations": [f"{outstation}/4"]}
    return Incident(id=random.getrandbits(53), kind=kind, severity=SIGNATURES[kind].severity, alert=alert, **span)


def control(number):
    at = NOW - SPAN + SPAN * number // CONTROLS
    what = {"function": 5, "group": 12, "point": number % 16, "operation": "trip", "value": 129.0, "status": 0}
    return Control(time=at, flow_id=1, master=MASTER, outstation=flow(number).dest_ip, address=4, **what)


def add_windows(db, numbers):
    windows.add(db, list(map(window, numbers)), [Verdict("NORMAL", 0.99)] * len(numbers))


def fill(store):
    for start in range(0, WINDOWS, BATCH):
        with store.write() as db:
            add_windows(db, range(start, start + BATCH))
    with store.write() as db:
        incidents.save(db, map(incident, range(INCIDENTS)))
        controls.add(db, map(control, range(CONTROLS)))
        for number in range(INCIDENTS):
            audit.record(db, "ann", "incident.acknowledge", f"incident {number}")


def listing(**wanted):
    chosen = incidents.Filter(**wanted)
    return lambda db: incidents.page(db, chosen)


READS = {
    "incidents: all": listing(),
    "incidents: open, severity 1": listing(state="open", severity=1),
    "incidents: acknowledged": listing(state="acknowledged"),
    "incidents: an unknown host": listing(host="10.9.9.9"),
    "incidents: text found nowhere": listing(text="no such words"),
    "incidents: the last page": lambda db: incidents.page(db, incidents.Filter(), offset=INCIDENTS - 50),
    "incidents: open by severity": incidents.open_by_severity,
    "chart: 30 days of incidents": lambda db: incidents.over_time(db, NOW - 30 * times.DAY, NOW, times.DAY),
    "chart: 30 days of traffic": lambda db: traffic.over_time(db, NOW - 30 * times.DAY, NOW, times.DAY),
    "controls: an unknown host": lambda db: list(controls.newest(db, controls.Filter(host="10.9.9.9"), limit=50)),
    "a link's history": lambda db: windows.of_link(db, MASTER, "10.0.1.7", since=0, until=NOW, limit=200),
    "audit log": audit.page,
}


def report(name, action):
    spent = []
    for _ in range(7):
        start = time.perf_counter()
        action()
        spent.append(time.perf_counter() - start)
    print(f"{name:<36}{sorted(spent)[3] * 1000:8.1f} ms (median of 7)")


def main(folder):
    random.seed(0)
    settings = config.defaults(folder)
    fresh = not database_path(settings).exists()
    with Store(database_path(settings)) as store:
        if fresh:
            fill(store)
        print(f"{store.path.stat().st_size >> 20} MiB")

        def within(transaction, action):
            with transaction() as db:
                action(db)

        for name, query in READS.items():
            report(name, lambda query=query: within(store.read, query))
        report("commit one incident", lambda: within(store.write, lambda db: incidents.save(db, [incident(INCIDENTS)])))
        latest = range(WINDOWS, WINDOWS + 1000)
        report("commit 1,000 windows", lambda: within(store.write, lambda db: add_windows(db, latest)))
        report("retention with nothing to do", lambda: retention.step(store, settings.store, NOW))
        younger = config.StoreConfig(window_days=27)
        report("retention dropping 2,000 windows", lambda: retention.step(store, younger, NOW))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
