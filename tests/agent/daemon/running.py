"""The installed daemon as a process of its own, watched from outside as its users watch it."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil

from agent import config
from agent.daemon import status
from agent.gateway import Gateway

PYTHON = os.environ.get("DNPWATCH_PYTHON", sys.executable)  # another environment's, to try an installed wheel
DNPWATCH = [PYTHON, "-P", "-m", "agent"]
PATIENCE = 90  # seconds; only a failure waits this long


def until(condition, patience=PATIENCE):
    """The condition's first true value."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {patience} s: {condition.__code__}"
        time.sleep(0.1)
    return value


def has_ended(process):
    """An orphan stays a zombie until init reaps it, which in a container may be never."""
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Daemon:
    def __init__(self, folder, mirror, settings="", *, state=None, program=DNPWATCH, environment=None):
        self.mirror = mirror
        self.file = folder / "dnpwatch.toml"
        self.log_path = folder / "daemon.log"
        self.eve_path = folder / "eve.json"
        self.state = state or folder / "state"
        self.process = None
        self._command = [*mirror.prefix, *program, "run", "--config", self.file]
        self._environment = os.environ | (environment or {})
        self.configure(settings)

    def configure(self, settings, interfaces=("tap",)):
        """Settings are lines of dotted keys."""
        self.file.write_text(
            f'store.folder = "{self.state}"\noutputs.eve.path = "{self.eve_path}"\n'
            f"capture.interfaces = {json.dumps(interfaces)}\n{settings}\n"
        )

    def launch(self):
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(self._command, stderr=log, env=self._environment)

    def await_start(self):
        until(lambda: self.process.poll() is not None or self._reporting())
        assert self.process.poll() is None, self.log()

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE)

    def kill(self):
        """Every process at once, with no warning."""
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()

    def reload(self):
        self.process.send_signal(signal.SIGHUP)

    def processes(self):
        if self.process.poll() is not None:
            return []
        main = psutil.Process(self.process.pid)
        return [main, *main.children(recursive=True)]

    def child(self, module):
        for process in self.processes()[1:]:
            with suppress(psutil.NoSuchProcess):
                if module in process.cmdline() and process.ppid() == self.process.pid:
                    return process
        return None

    def health(self):
        return until(lambda: status.ask(self.state))

    def counter(self, name):
        return self.health().capture.counters.get(name, 0)

    def gateway(self):
        return Gateway(config.load(self.file))

    def read(self, query, *arguments):
        with self.gateway() as gateway, gateway.store.read() as db:
            return query(db, *arguments)

    def events(self, kind):
        lines = self.eve_path.read_bytes().split(b"\n")[:-1]
        return [event for event in map(json.loads, lines) if event["event_type"] == kind]

    def alerts(self, signature):
        return [event for event in self.events("alert") if event["alert"]["signature_id"] == signature.id]

    def command(self, *arguments):
        line = [*self.mirror.prefix, *DNPWATCH, *arguments, "--config", self.file]
        return subprocess.run(line, capture_output=True, text=True, timeout=PATIENCE)

    def log(self):
        return self.log_path.read_text()

    def _reporting(self):
        health = status.ask(self.state)
        return health is not None and health.time > 0

    def __enter__(self):
        try:
            self.launch()
            self.await_start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
