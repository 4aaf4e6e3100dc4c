"""Seconds and bytes a round beside Flower: ten site processes on loopback, TLS, the same weights, no training.

python -m venv FLOWER && FLOWER/bin/pip install flwr
python -m benchmarks.federation.against_flower FLOWER WEIGHTS [--noise 0.01] [--bytes] [--superlink]

Time is the median of the rounds after the first. Bytes cross a relay, so they have a run of their own: they are all
that the sites' links carried, handshakes and the first full download included, divided by the number of rounds.
"""

import argparse
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from statistics import median

from benchmarks.federation.members import ledger, process, start_all
from tests.agent.mqtt.relay import Relay
from tests.agent.mqtt.wire import until
from trainer.federation.broker import LocalBroker

SITES = [f"site{number}" for number in range(10)]
PEER = Path(__file__).with_name("flower_peer.py")
FLOWER_APP = """
[project]
name = "peer"
version = "1.0.0"
[tool.flwr.app]
publisher = "dnpwatch"
components = { serverapp = "flower_peer:server_app", clientapp = "flower_peer:client_app" }
"""


def ours(stack, broker, relay, folder, options):
    broker.start()
    stack.callback(broker.kill)
    for site in SITES if options.bytes else []:
        relay.reroute(broker.federation.kit(site))
    start_all(stack, folder, SITES, options.weights, options.noise, every=1)
    book = ledger(folder)
    until(lambda: book.read().round.number > options.rounds, 600)
    rounds = book.history(book.read().round)[1:-1]
    assert all(len(each.contributors()) == len(SITES) for each in rounds)
    return [each.closed / 1e6 for each in rounds]


def direct(start, broker, port, folder):
    kit = broker.federation.kit("broker")
    start("python", PEER, "server", kit, f"127.0.0.1:{broker.port}")
    until((folder / "times").exists)
    for _ in SITES:
        start("python", PEER, "client", kit, f"127.0.0.1:{port}")


def superlink(start, broker, port, folder):
    """Without TLS, which favours Flower."""
    (folder / "app").mkdir()
    shutil.copy(PEER, folder / "app")
    (folder / "app" / "pyproject.toml").write_text(FLOWER_APP)
    (folder / "config.toml").write_text(f'[superlink.here]\naddress = "127.0.0.1:{broker.port}"\ninsecure = true\n')
    local = ["--insecure", "--host", "127.0.0.1", "--port"]
    start("flower-superlink", *local, broker.port, "--disable-runtime-dependency-installation")
    until(lambda: listens(broker.port))
    for _ in SITES:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            own_port = probe.getsockname()[1]
        start("flower-supernode", *local, own_port, "--superlink", f"127.0.0.1:{port}")
    assert start("flwr", "run", folder / "app", "here").wait() == 0, "Flower refused the app"


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def flower(stack, broker, relay, folder, options):
    times = folder / "times"
    settings = {"WEIGHTS": options.weights, "NOISE": options.noise, "ROUNDS": options.rounds, "SITES": len(SITES)}
    environment = {
        **os.environ,
        **{f"PEER_{name}": str(value) for name, value in (settings | {"TIMES": times}).items()},
        **{"FLWR_TELEMETRY_ENABLED": "0", "FLWR_DISABLE_UPDATE_CHECK": "1", "FLWR_LOG_LEVEL": "ERROR"},
        "FLWR_HOME": str(folder),
        "PATH": f"{options.flower.absolute() / 'bin'}{os.pathsep}{os.environ['PATH']}",
    }

    def start(*command):
        return stack.enter_context(process(command, env=environment, stdout=subprocess.DEVNULL))

    (superlink if options.superlink else direct)(start, broker, relay.port if options.bytes else broker.port, folder)
    until(lambda: times.exists() and len(times.read_text().split()) > options.rounds, 900)
    return [float(line) for line in times.read_text().split()[1:]]


def measure(system, options):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = LocalBroker(folder / "federation", SITES)  # Flower borrows its port and certificate
        relay = stack.enter_context(Relay(broker.port))
        ends = system(stack, broker, relay, folder, options)
        return relay.carried / len(ends) if options.bytes else median(b - a for a, b in pairwise(ends))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flower", type=Path)
    parser.add_argument("weights", type=int)
    parser.add_argument("--noise", type=float, default=0.0)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--bytes", action="store_true")
    parser.add_argument("--superlink", action="store_true")
    options = parser.parse_args()
    form = "{:,.0f} bytes" if options.bytes else "{:.3f} s"
    print("dnpwatch", form.format(mine := measure(ours, options)), flush=True)
    print("Flower  ", form.format(theirs := measure(flower, options)), f"a round: ratio {mine / theirs:.3f}")


if __name__ == "__main__":
    main()
