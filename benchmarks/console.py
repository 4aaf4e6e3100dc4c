"""Times every page and API route of the console, on a small store and on a large one.

usage: python -m benchmarks.console FOLDER [--capture CAPTURE [--rate 150000] [--seconds 30]]

The large store, with a million windows, 100,000 incidents and 1,000 links, is kept in FOLDER and reused. With a
capture (needs root), the real daemon serves the large store while tcpreplay feeds it, and its losses are counted.
"""

import argparse
import re
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import httpx
from msgspec import structs

from agent import config
from agent.console.server import Server
from agent.gateway import Gateway, database_path
from agent.store import accounts, audit, baseline, inventory, packets
from benchmarks import store as large
from benchmarks.daemon_throughput import SETTLE_SECONDS, tcpreplay
from tests.agent.console import plant
from tests.agent.console.routes import every_route, filled
from tests.agent.console.signing_in import PASSWORD, PATIENCE, signed_in
from tests.agent.daemon.mirror import Mirror
from tests.agent.daemon.running import Daemon, until

ROUNDS = 5
LINKS = 1_000
LINK = {"master": plant.MASTER, "outstation": plant.OUTSTATION, "address": 4}

# The queries that make the store look through the most rows.
HARD = [
    "/?period=30d",
    "/incidents?state=all&offset=99950",
    "/incidents?state=all&host=10.9.9.9",
    "/incidents?state=all&text=nowhere",
    "/incidents?state=acknowledged&severity=3&kind=flood",
    "/controls?host=10.9.9.9",
    "/audit?text=nowhere",
    "/inventory?text=nowhere",
    "/inventory/baseline?show=links",
]
# In an order that leaves the store as it was. "{id}" is that of the reply before.
CHANGES = [
    ("POST", "/api/v1/incidents/acknowledge", {"numbers": [1]}),
    ("POST", "/api/v1/incidents/1/reopen", None),
    ("PUT", "/api/v1/incidents/1/finding", {"finding": "false"}),
    ("DELETE", "/api/v1/incidents/1/finding", None),
    ("POST", "/api/v1/incidents/2/notes", {"text": "Seen."}),
    ("POST", "/api/v1/questions/1/answer", {"label": "NORMAL"}),
    ("DELETE", "/api/v1/labels/{id}", None),
    ("POST", "/api/v1/suppressions", {"reason": "Test", "hours": 1, "kinds": ["flood"]}),
    ("DELETE", "/api/v1/suppressions/{id}", None),
    ("PUT", "/api/v1/devices", {"ip": plant.LAPTOP, "name": "Laptop"}),
    ("POST", "/api/v1/devices/remove", {"ip": plant.LAPTOP}),
    ("PUT", "/api/v1/baseline/links", LINK | {"actions": ["read"]}),
    ("POST", "/api/v1/baseline/accept", LINK | {"type": "Link"}),
    ("POST", "/api/v1/tokens", {"name": "script", "scopes": ["read"]}),
    ("DELETE", "/api/v1/tokens/script", None),
    ("POST", "/api/v1/accounts", {"name": "guest", "role": "viewer", "password": PASSWORD}),
    ("DELETE", "/api/v1/accounts/guest", None),
]


def furnish(gateway):
    plant.populate(gateway.store)
    _, pcap = plant.add_restart_with_packets(gateway.store)
    with gateway.store.write() as db:
        packets.keep_for_incident(db, 1, pcap)
        packets.keep_for_question(db, 1, pcap)
        accounts.create(db, "admin", accounts.Role.ADMIN, PASSWORD, "benchmark")


def enlarge(gateway):
    large.fill(gateway.store)
    ips = [f"10.0.{1 + number // 250}.{number % 250}" for number in range(LINKS)]
    with gateway.store.write() as db:
        audit.mark_sent(db, audit.page(db)[0])  # as the daemon would have, over the weeks
        site = baseline.load(db)
        site.links += [structs.replace(plant.LINK, master=large.MASTER, outstation=ip) for ip in ips]
        baseline.replace(db, site, "benchmark")
        inventory.import_csv(db, "\n".join(["ip,name", *(f"{ip},Relay {ip}" for ip in ips)]).encode(), "", "benchmark")


def measure(url, go_on, exports):
    """Milliseconds by route, from sending a request to holding its whole answer."""
    reads = [filled(path) for method, path in every_route() if method == "GET" and (exports or ".csv" not in path)]
    spent, reply = defaultdict(list), ""
    with httpx.Client(base_url=url, timeout=PATIENCE, trust_env=False) as client:
        spent["POST /login"].append(
            client.post("/login", data={"name": "admin", "password": PASSWORD}).elapsed.total_seconds() * 1000
        )
        signed_in(client, "/")
        rounds = 0
        while go_on(rounds):
            calls = [("GET", path, None) for path in reads + HARD if not (rounds and ".csv" in path)] + CHANGES
            for method, path, body in calls:
                target = path.format(id=re.search(r'"id":(\d+)', reply)[1]) if "{id}" in path else path
                response = client.request(method, target, json=body)
                assert response.is_success or (method, response.status_code) == ("GET", 404), response.text
                if response.is_success:
                    spent[f"{method} {path}"].append(response.elapsed.total_seconds() * 1000)
                reply = response.text
            rounds += 1
    return spent


def at_rest(folder, *preparations):
    settings = config.defaults(folder, console=config.ConsoleConfig(port=0))
    fresh = not database_path(settings).exists()
    with Gateway(settings) as gateway, Server(gateway) as server:
        for prepare in preparations if fresh else ():
            prepare(gateway)
        return measure(server.url, lambda rounds: rounds < ROUNDS, exports=True)


def while_capturing(arguments):
    with (
        Mirror() as mirror,
        tempfile.TemporaryDirectory() as folder,
        Daemon(Path(folder), mirror, state=arguments.folder.absolute()) as daemon,
    ):
        url = until(lambda: daemon.health().console_url)
        time.sleep(SETTLE_SECONDS)
        with tcpreplay(mirror, arguments.capture, arguments.rate, arguments.seconds) as sender:
            spent = mirror.inside(measure, url, lambda _: sender.poll() is None, exports=False)
            sent = int(re.search(r"Actual: (\d+) packets", sender.stdout.read())[1])
        time.sleep(SETTLE_SECONDS)
        capture = daemon.health().capture
        lost = sent - capture.counters["packets"]
        print(f"{sent:,} packets sent, {lost:,} lost, {sum(capture.queue_drops.values()):,} events dropped")
        return spent


def report(columns):
    print(f"{'milliseconds: median, worst':<60}" + "".join(f"{title:>16}" for title in columns))
    for route in next(iter(columns.values())):
        cells = (f"{statistics.median(spent[route]):9.1f}{max(spent[route]):7.0f}" for spent in columns.values())
        print(f"{route:<60}{''.join(cells)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--capture", type=Path)
    parser.add_argument("--rate", type=int, default=150_000)
    parser.add_argument("--seconds", type=int, default=30)
    arguments = parser.parse_args()
    if arguments.capture:
        arguments.capture.stat()  # tcpreplay would fail in silence
        if not database_path(config.defaults(arguments.folder)).exists():
            parser.error("run once without --capture first, to fill the folder")
        report({"capturing": while_capturing(arguments)})
    else:
        with tempfile.TemporaryDirectory() as small:
            report({"small": at_rest(Path(small), furnish), "large": at_rest(arguments.folder, furnish, enlarge)})


if __name__ == "__main__":
    main()
