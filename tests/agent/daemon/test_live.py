"""The whole daemon on a veth pair. Starting one takes seconds, so each test follows one story to its end."""

import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from agent import times
from agent.capture.formats import Reader
from agent.detect.signatures import SIGNATURES
from agent.events import Message
from agent.pipeline import Pipeline
from agent.rules.rule import Rule, Source
from agent.rules.scope import Scope, Suppression
from agent.store import baseline, controls, incidents, packets, rules, suppressions, windows
from tests.agent.daemon.running import PATIENCE, Daemon, has_ended, until
from tests.agent.daemon.traffic import WARM_RESTART, Session

LEAN = "survey.enabled = false\nconsole.enabled = false\n"
SERVICE = "agent.daemon.service_process"
COLD, WARM, SILENT = SIGNATURES["cold_restart"], SIGNATURES["warm_restart"], SIGNATURES["link_silent"]
NO_CONTROLS = Rule(
    effect="only",
    subjects=("192.0.2.1",),
    actions=("control",),
    resources=("any",),
    source=Source(text="Only the master may operate breakers."),
)


def cases(daemon, kind):
    return daemon.read(incidents.page, incidents.Filter(kind=kind))


def may_capture(process):
    fields = dict(line.split(":", 1) for line in Path(f"/proc/{process.pid}/status").read_text().splitlines())
    return any(int(fields[name], 16) & 1 << 13 for name in ("CapPrm", "CapEff", "CapAmb"))


def listener(mirror, family, address):
    receiver = mirror.inside(socket.socket, family, socket.SOCK_DGRAM)
    receiver.bind(address)
    receiver.settimeout(PATIENCE)
    return receiver


def hear(receiver, text):
    until(lambda: text in receiver.recv(65536).decode())


def test_an_attack_is_stored_with_its_packets_and_reported_and_a_stop_flushes_its_window(tmp_path, mirror):
    settings = 'outputs.syslog = {host = "127.0.0.1", transport = "udp"}'
    with (
        listener(mirror, socket.AF_UNIX, "\0notify") as systemd,
        listener(mirror, socket.AF_INET, ("127.0.0.1", 514)) as collector,
        Daemon(tmp_path, mirror, settings, environment={"NOTIFY_SOCKET": "@notify"}) as daemon,
    ):
        hear(systemd, "READY=1")
        hear(systemd, "WATCHDOG=1")
        survey = until(lambda: daemon.child("agent.survey"))
        assert [may_capture(each) for each in (daemon.process, survey, daemon.child(SERVICE))] == [True, True, False]
        assert "numpy" not in Path(f"/proc/{daemon.process.pid}/maps").read_text()

        session = Session()
        mirror.send(*session.polls(3), *session.trip(), *session.restart())
        (alert,) = until(lambda: daemon.alerts(COLD))
        assert (alert["src_ip"], alert["dest_ip"]) == ("192.0.2.1", "192.0.2.100")
        (case,) = cases(daemon, "cold_restart")  # already stored when it was reported
        hear(collector, "192.0.2.100")
        with daemon.gateway() as gateway:
            gateway.audit("alice", "test.act", "made by another process")
        hear(collector, "made by another process")

        shown = daemon.command("status")
        assert shown.returncode == 0
        assert "is healthy" in shown.stdout
        assert "http://127.0.0.1:8420" in shown.stdout

        survey.kill()
        until(lambda: daemon.child("agent.survey") not in (None, survey))
        everyone = daemon.processes()
        assert daemon.stop() == 0

    until(lambda: all(map(has_ended, everyone)))
    assert len(daemon.events("flow")) == len(daemon.read(windows.latest, 10)) == 1
    assert [control.point for control in daemon.read(lambda db: list(controls.newest(db, controls.Filter())))] == [3]
    pipeline = Pipeline(transcript=True)
    Reader(pipeline).feed(daemon.read(packets.of_incident, case.incident.id))
    requests = [each.name for each in pipeline.drain() if isinstance(each, Message) and each.from_master]
    assert requests == ["READ", "READ", "READ", "DIRECT_OPERATE", "COLD_RESTART"]
    assert daemon.command("status").returncode == 3


def test_an_interface_may_appear_late_go_down_and_vanish_and_silence_is_reported(tmp_path, mirror):
    def fault():
        return daemon.health().capture.interfaces[0].fault

    def watched():
        until(lambda: not fault())
        before = daemon.counter("dnp3_packets")
        mirror.send(*session.polls(1))
        until(lambda: daemon.counter("dnp3_packets") == before + 2)

    session = Session()
    mirror.unplug()
    with Daemon(tmp_path, mirror, LEAN + "capture.silence_seconds = 2\ncapture.window_seconds = 1") as daemon:
        assert "tap" in daemon.health().problems["interface tap"]
        until(lambda: daemon.alerts(SILENT))
        mirror.plug()
        watched()
        until(lambda: daemon.events("flow"))  # with no packet to close it
        mirror.ip("link set tap down")
        until(fault)
        mirror.ip("link set tap up")
        watched()
        mirror.unplug()
        until(fault)
        mirror.plug()
        watched()


def test_edits_by_another_process_and_reloads_act_on_the_running_daemon(tmp_path, mirror):
    def new_masters():
        return [alert["src_ip"] for alert in daemon.alerts(SIGNATURES["new_master"])]

    def settle():
        """Two of capture's reports later, the daemon has looked for edits and passed them on."""
        for _ in range(2):
            edited = times.now()
            until(lambda edited=edited: daemon.health().time > edited)

    session = Session()
    with Daemon(tmp_path, mirror, LEAN) as daemon, daemon.gateway() as gateway:
        mirror.send(*session.polls(2), *session.restart())
        (case,) = until(lambda: cases(daemon, "cold_restart"))
        until(lambda: daemon.read(baseline.load).links)
        now = times.now()
        work = Suppression(
            id=0, scope=Scope(), kinds=("warm_restart",), start=now, end=now + times.HOUR, reason="work order 7"
        )
        with gateway.store.write() as db:
            baseline.end_learning(db, now, "alice")
            suppressions.add(db, work)
            rules.approve(db, rules.propose(db, [NO_CONTROLS], "alice"), "alice")
            incidents.acknowledge(db, case.incident.id, "alice")
        until(lambda: daemon.events("incident"))
        settle()
        mirror.send(*Session(master="192.0.2.66").polls(2), *session.restart(WARM_RESTART), *session.restart())
        assert until(new_masters) == ["192.0.2.66"]
        assert [case.state for case in until(lambda: cases(daemon, "warm_restart"))] == ["suppressed"]
        until(lambda: len(cases(daemon, "cold_restart")) == 2)
        mirror.send(*session.trip(), *Session(master="192.0.2.15").trip())
        (violation,) = until(lambda: daemon.alerts(SIGNATURES["policy_violation"]))
        assert violation["src_ip"] == "192.0.2.15"
        assert NO_CONTROLS.source.text in violation["incident"]["summary"]
        until(lambda: daemon.counter("packets") == 18)

        daemon.configure(LEAN + "capture.window_secs = 5")
        daemon.reload()
        assert "capture.window_seconds" in until(lambda: daemon.health().problems.get("configuration"))
        daemon.eve_path = tmp_path / "moved.json"
        daemon.configure(LEAN + "capture.window_seconds = 1")
        for batch in range(100):
            mirror.send(*session.polls(10))
            if batch == 50:
                daemon.reload()
        until(lambda: daemon.counter("packets") == 2_018)
        until(daemon.eve_path.exists)
        until(lambda: "configuration" not in daemon.health().problems)


def test_capture_goes_on_while_the_service_process_is_stuck_and_its_successor_gets_the_alerts(tmp_path, mirror):
    with Daemon(tmp_path, mirror, LEAN) as daemon:
        service = daemon.child(SERVICE)
        service.send_signal(signal.SIGSTOP)
        session = Session()
        mirror.send(*session.polls(100), *session.restart())
        service.kill()
        until(lambda: daemon.alerts(COLD))
        until(lambda: daemon.counter("packets") == 202 and daemon.health().capture.restarts["service"] == 1)
        until(lambda: daemon.read(baseline.load).links)

        service = daemon.child(SERVICE)
        daemon.process.kill()
        until(lambda: has_ended(service))


@pytest.fixture
def small_disk(tmp_path, namespaces):
    folder = tmp_path / "disk"
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder], capture_output=True).returncode:
        pytest.skip("this machine allows no mounts")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_damaged_database_is_set_aside_and_a_full_disk_loses_no_incident(tmp_path, mirror, small_disk):
    damaged = b"not a database" * 1_000
    (small_disk / "dnpwatch.db").write_bytes(damaged)
    with Daemon(tmp_path, mirror, LEAN, state=small_disk) as daemon:
        (aside,) = small_disk.glob("dnpwatch.db.damaged-*[0-9]")
        assert aside.read_bytes() == damaged
        assert str(aside) in daemon.health().problems["database"]

        with (small_disk / "ballast").open("wb", buffering=0) as ballast:
            ballast.write(bytes(8 << 20))
        attackers = [f"192.0.2.{number}" for number in range(1, 40)]
        for attacker in attackers:
            mirror.send(*Session(master=attacker).restart())
        until(lambda: len(daemon.alerts(COLD)) == len(attackers))
        until(lambda: "store" in daemon.health().problems)
        Path(ballast.name).unlink()
        until(lambda: len(cases(daemon, "cold_restart")) == len(attackers))
        until(lambda: "store" not in daemon.health().problems)


@pytest.mark.parametrize(
    ("sides", "finding"), [(2, "both directions on 1 of 1"), (1, "Only the masters' side is seen")]
)
def test_doctor_tells_a_whole_mirror_from_a_one_sided_one(tmp_path, mirror, sides, finding):
    session = Session()
    with ThreadPoolExecutor(1) as thread:
        doctor = thread.submit(Daemon(tmp_path, mirror).command, "doctor", "--seconds", "2")
        until(lambda: mirror.send(*session.exchange()[:sides]) or doctor.done())
    assert finding in doctor.result().stdout
    assert doctor.result().returncode == (0 if sides == 2 else 1)
