"""The real coordinator and site trainer as processes, on a model of any size whose training costs nothing."""

import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil

from agent.mqtt.kit import Kit
from tests.agent.mqtt.wire import until
from tests.trainer.federation.line_task import LineTask
from trainer.federation.coordinator import Coordinator
from trainer.federation.fleet import FixedGateway
from trainer.federation.ledger import Ledger
from trainer.federation.rounds import Rules
from trainer.federation.site import Site

TENSOR_SIZE = 1_000_000  # a large model is many tensors of about this size


class Untrained(LineTask):
    """Returns the weights as they came, or shifted by noise so that an update does not compress to nothing."""

    def initial_weights(self):
        values = np.random.default_rng(0).standard_normal(self.size, np.float32)
        return {f"layer{at}": values[at : at + TENSOR_SIZE] for at in range(0, self.size, TENSOR_SIZE)}

    def train(self, weights, examples, proximal, seed):
        if not self.noise:
            return weights
        if not hasattr(self, "shift"):
            self.shift = (
                np.random.default_rng(seed).standard_normal(min(self.size, TENSOR_SIZE), np.float32) * self.noise
            )
        return {name: tensor + self.shift[: tensor.size] for name, tensor in weights.items()}

    def recalls(self, weights, examples):
        return {"all": 1.0}

    def export(self, weights):
        return super().export({"line": weights["layer0"]})


@contextmanager
def process(command, **options):
    child = subprocess.Popen([str(word) for word in command], **options)
    try:
        yield child
    finally:
        started = psutil.Process(child.pid).children(recursive=True) if child.poll() is None else []
        child.kill()
        for descendant in started:
            with suppress(psutil.NoSuchProcess):
                descendant.kill()
        child.wait()


def member(folder, names, size, noise, quorum, every=0):
    """A process that runs the coordinator, or the named sites as threads."""
    return process([sys.executable, "-m", __spec__.name, folder, size, noise, quorum, every, *names])


def start_all(stack: ExitStack, folder, sites, size, noise, every=0):
    """One process for the coordinator and one for each site, by name."""
    return {
        name: stack.enter_context(member(folder, [name], size, noise, len(sites), every))
        for name in ("coordinator", *sites)
    }


def ledger(folder):
    """The coordinator's, once it has started."""
    book = Ledger(folder / "coordinator", "flow")
    until(book.read)
    return book


def peak_mib(child):
    status = dict(line.split(":") for line in Path(f"/proc/{child.pid}/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) / 1024


def main(folder, size, noise, quorum, every, *names):
    for name in names:
        kit, state = Kit.load(Path(folder, "federation", "kits", name)), Path(folder, name)
        task = Untrained(int(size), float(noise))
        if name == "coordinator":
            runner = Coordinator(kit, state, [task], Rules(quorum=int(quorum), every=int(every)))
        else:
            runner = Site(kit, state, [task], [FixedGateway([0])])
        threading.Thread(target=runner.run).start()


if __name__ == "__main__":
    main(*sys.argv[1:])
