"""Does a round end with the same weights after SIGKILL in mid-transfer, and over a link that keeps breaking?

python -m benchmarks.federation.faults [MEGABYTES]
"""

import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.federation.members import ledger, member, peak_mib, start_all
from tests.agent.mqtt.relay import Relay
from tests.agent.mqtt.wire import until
from trainer.federation.broker import LocalBroker
from trainer.federation.ledger import Request

SITES = ["east", "north", "west"]
NOISE = 0.01
FAULTS = ["none", "broker", "coordinator", "east", "cuts"]


def run(fault, size, folder):
    """`east` is behind the relay. A victim dies twice: halfway through east's download, and through its upload."""
    marks = [2 * size, 4.4 * size] if fault in ("broker", "coordinator", "east") else []
    with ExitStack() as stack:
        broker = stack.enter_context(LocalBroker(folder / "federation", SITES))

        def kill_at_marks(carried):
            if not marks or carried < marks[0]:
                return
            marks.pop(0)
            assert "east" not in ledger(folder).read().round.answers
            if fault == "broker":
                broker.kill()
                broker.start()
            else:
                children[fault].kill()
                children[fault] = stack.enter_context(member(folder, [fault], size, NOISE, len(SITES)))

        relay = stack.enter_context(Relay(broker.port, size // 2 if fault == "cuts" else None, kill_at_marks))
        relay.reroute(broker.federation.kit("east"))
        children = {}
        children |= start_all(stack, folder, SITES, size, NOISE)
        book, started = ledger(folder), time.monotonic()
        book.ask(Request())
        until(lambda: book.read().round.outcome == "published", 600)
        assert not marks, "the victim was not killed"
        digest = book.read().model.weights.digest
        print(
            f"{fault:12} weights {digest[:12]}  {time.monotonic() - started:5.1f} s  {relay.cuts:2} cuts  "
            f"{relay.carried / 1e6:4.0f} MB over east's link  coordinator {peak_mib(children['coordinator']):.0f} MiB"
        )
        return digest


def main(megabytes="100"):
    digests = set()
    for fault in FAULTS:
        with tempfile.TemporaryDirectory() as folder:
            digests.add(run(fault, int(megabytes) * 1_000_000 // 4, Path(folder)))
    sys.exit(0 if len(digests) == 1 else "The weights differ.")


if __name__ == "__main__":
    main(*sys.argv[1:])
