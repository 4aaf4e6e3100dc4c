"""What `dnpwatch doctor` looks at. A check returns a finding, or raises `UserError` to fail."""

import ctypes
import os
import select
import shutil
import socket
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Final, Literal, NamedTuple

import psutil

from agent import times
from agent.capture.live import Interface
from agent.classifiers import load_classifier
from agent.config import Config
from agent.daemon import privileges, status
from agent.daemon.capture_process import is_compiled
from agent.daemon.vitals import LOW_DISK_BYTES
from agent.errors import UserError
from agent.events import Message
from agent.gateway import DATABASE_NAME, Gateway
from agent.models.bundle import Bundle, Task
from agent.models.installed import TASKS, describe
from agent.mqtt.kit import Kit
from agent.mqtt.link import check_broker
from agent.pipeline import Pipeline
from agent.store import Store, accounts, recovery

ANSWER_SECONDS: Final = 1.0  # listening goes on this long after both directions are seen, to hear other links
_TIME_ERROR: Final = 5  # from adjtimex(2): no time source is steering the clock
_TIMEX_BYTES: Final = 512  # more than `struct timex` on any machine; all zeros means "only read"


class Finding(NamedTuple):
    grade: Literal["ok", "warn", "FAIL"]
    text: str


def examine(
    config: Config, path: Path | None, interfaces: Sequence[str], seconds: float
) -> Iterator[tuple[str, Finding]]:
    checks: list[tuple[str, Callable[[], Finding]]] = [
        ("configuration", partial(_configuration, path, interfaces)),
        ("packet path", _packet_path),
        ("privileges", _privileges),
        ("clock", _clock),
        ("disk", partial(_disk, config)),
        ("daemon", partial(_daemon, config)),
    ]
    if os.access(config.state / DATABASE_NAME, os.W_OK):
        checks.append(("database", partial(_database, config)))
    checks += [(f"{task} model", partial(_model, config, task)) for task in TASKS]
    if (kit := config.mqtt.kit) is not None:
        checks.append(("broker", lambda: Finding("ok", check_broker(Kit.load(kit)))))
    for name in interfaces:
        checks.append((name, partial(_interface, name)))
        if privileges.may_capture() and name in psutil.net_if_stats():
            checks.append((f"DNP3 on {name}", partial(_dnp3, name, seconds)))
    for topic, check in checks:
        try:
            yield topic, check()
        except (UserError, OSError) as error:
            yield topic, Finding("FAIL", str(error))


def _configuration(path: Path | None, interfaces: Sequence[str]) -> Finding:
    if not interfaces:
        raise UserError("It names no interface. Set capture.interfaces, or pass -i.")
    return Finding("ok", f"{path} is valid." if path else "There is no file, so the defaults apply.")


def _packet_path() -> Finding:
    if is_compiled():
        return Finding("ok", "It is compiled.")
    return Finding("warn", "It is interpreted, and far slower. Install without `-e`, and run it outside the checkout.")


def _privileges() -> Finding:
    if not privileges.may_capture():
        raise UserError("This user may not capture, so the link was not checked. Run this with sudo.")
    return Finding("ok", "This user may capture.")


def _clock() -> Finding:
    reading = f"{times.to_datetime(times.now()):%Y-%m-%d %H:%M} UTC"
    if times.now() < Bundle.shipped("flow").manifest.created - times.DAY:
        raise UserError(f"It reads {reading}, before this release was made. Set it, or give it a time source.")
    if ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES)) in (_TIME_ERROR, -1):
        return Finding("warn", f"It reads {reading}, and nothing keeps it right. Give it the plant's NTP server.")
    return Finding("ok", f"It reads {reading}, and is synchronised.")


def _disk(config: Config) -> Finding:
    folder = next(folder for folder in (config.state, *config.state.parents) if folder.exists())
    if not os.access(folder, os.W_OK):
        raise UserError(f"{folder} cannot be written. Run this with sudo, or set store.folder.")
    free, database = shutil.disk_usage(folder).free, config.state / DATABASE_NAME
    growth = (config.store.max_mib << 20) - (database.stat().st_size if database.exists() else 0)
    space = f"{folder} has {free >> 20:,} MiB free"
    if free < LOW_DISK_BYTES:
        raise UserError(f"{space}. Free some space.")
    if free < growth:
        return Finding("warn", f"{space}, and the database may grow by {growth >> 20:,}. Lower store.max_mib.")
    return Finding("ok", f"{space}.")


def _daemon(config: Config) -> Finding:
    health = status.ask(config.state)
    if health is None:
        return Finding("warn", "It is not running. Start it: systemctl start dnpwatch")
    if health.problems:
        raise UserError(" ".join(f"[{part}] {problem}" for part, problem in health.problems.items()))
    return Finding("ok", "It is running, and reports no problem.")


def _database(config: Config) -> Finding:
    with Store(config.state / DATABASE_NAME) as store:
        recovery.check(store)
        with store.read() as db:
            if config.console.enabled and not accounts.everyone(db):
                return Finding("warn", "Nobody can sign in to the console. Run `dnpwatch users add NAME --role admin`.")
    return Finding("ok", "It is sound.")


def _model(config: Config, task: Task) -> Finding:
    if not os.access(config.state / DATABASE_NAME, os.W_OK):
        load_classifier(Bundle.shipped(task))
        return Finding("ok", "The shipped model loads.")
    with Gateway(config) as gateway:
        load_classifier(gateway.models.active(task))
        return Finding("ok", f"The {describe(gateway.models.active_entry(task))} loads.")


def _interface(name: str) -> Finding:
    present = psutil.net_if_stats()
    if name not in present:
        raise UserError(f"There is no such interface. There are: {', '.join(present)}.")
    if not present[name].isup:
        raise UserError(f"It is down or unplugged. Check the cable, and run `ip link set {name} up`.")
    families = (socket.AF_INET, socket.AF_INET6)
    if addresses := [each.address for each in psutil.net_if_addrs().get(name, []) if each.family in families]:
        return Finding("warn", f"It has the address {addresses[0]}, so this host may send on the link. Remove it.")
    return Finding("ok", "It is up, and has no address from which to send.")


def _dnp3(name: str, seconds: float) -> Finding:
    packets, directions = _listen(name, seconds)
    if not packets:
        raise UserError(f"No packet arrived in {seconds:g} s. Check the cable and the switch's mirror port.")
    if not directions:
        raise UserError(
            f"None of {packets:,} packets in {seconds:g} s was DNP3. Check what is mirrored, or raise --seconds."
        )
    both = sum(len(seen) == 2 for seen in directions.values())
    if not both:
        side = "masters" if True in next(iter(directions.values())) else "outstations"
        raise UserError(f"Only the {side}' side is seen. Mirror both directions: received and transmitted.")
    return Finding("ok", f"It is seen in both directions on {both} of {len(directions)} connections.")


def _listen(name: str, seconds: float) -> tuple[int, dict[int, set[bool]]]:
    """The number of packets, and for each DNP3 flow whether its messages came from the master."""
    pipeline, packets = Pipeline(transcript=True), 0
    directions: defaultdict[int, set[bool]] = defaultdict(set)
    with closing(Interface(name)) as interface:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            select.select([interface], [], [], left)
            packets += interface.read(pipeline)
            for message in pipeline.drain():
                if isinstance(message, Message):
                    directions[message.flow.flow_id].add(message.from_master)
                    if len(directions[message.flow.flow_id]) == 2:
                        deadline = min(deadline, time.monotonic() + ANSWER_SECONDS)
    return packets, directions
