"""The coordinator's time and peak memory for one round with many sites, and no training.

python -m benchmarks.federation.scale [SITES [WEIGHTS]]
"""

import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.federation.members import ledger, member, peak_mib
from tests.agent.mqtt.wire import until
from trainer.federation.broker import LocalBroker
from trainer.federation.ledger import Request, read_members

SITES_PER_PROCESS = 50


def main(count="200", size="1000000"):
    sites = [f"site{number}" for number in range(int(count))]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(LocalBroker(folder / "federation", sites))
        coordinator = stack.enter_context(member(folder, ["coordinator"], size, 0.01, count))
        for first in range(0, len(sites), SITES_PER_PROCESS):
            stack.enter_context(member(folder, sites[first : first + SITES_PER_PROCESS], size, 0.01, count))
        book = ledger(folder)
        until(lambda: len(read_members(folder / "coordinator").seen) == len(sites), 600)
        book.ask(Request())
        until(lambda: book.read().round.outcome not in ("shipped", "open"), 600)
        closed = book.read().round
        print(
            f"{len(closed.contributors())} sites, {int(size):,} weights: {closed.outcome} after "
            f"{(closed.closed - closed.opened) / 1e6:.1f} s; the coordinator peaked at {peak_mib(coordinator):.0f} MiB"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
