import json
import shutil
import signal
import subprocess
import sys

import pytest

from tests.agent.daemon.mirror import Mirror, unavailable
from tests.agent.wire import Talk, Wire, pcap

SCAN = [sys.executable, "-m", "agent", "scan", "--json", "--messages"]
pytestmark = pytest.mark.skipif(bool(unavailable()), reason=unavailable())


def listen(mirror, *options):
    command = [*mirror.prefix, *SCAN, "-i", "tap", *options]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert "Listening on tap" in process.stderr.readline()
    return process


def of_type(output, event_type):
    return [event for event in map(json.loads, output.splitlines()) if event["event_type"] == event_type]


@pytest.mark.skipif(not shutil.which("tcpreplay"), reason="tcpreplay is not installed")
def test_a_replayed_capture_gives_the_files_messages_and_is_flushed_on_stop(tmp_path):
    wire = Wire()
    talk = Talk(wire).connect().start_up()
    talk.poll(40)
    talk.ask(1, answer=bytes([30, 1, 0, 0, 199]) + bytes(1000))
    talk.operate(3)
    talk.ask(13, b"")
    capture = tmp_path / "plant.pcap"
    capture.write_bytes(pcap([(time, frame[:12] + b"\x81\0\0\7" + frame[12:]) for time, frame in wire.packets]))
    filed = subprocess.run([*SCAN, capture], capture_output=True, text=True, check=True).stdout
    with Mirror() as mirror, listen(mirror) as process:
        subprocess.run([*mirror.prefix, "tcpreplay", "-q", "--pps=500", "-i", "feed", capture], check=True)
        process.send_signal(signal.SIGINT)
        live = process.communicate(timeout=60)[0]
    assert process.returncode == 0
    assert len(of_type(live, "dnp3")) == 92
    assert [event["dnp3"] for event in of_type(live, "dnp3")] == [event["dnp3"] for event in of_type(filed, "dnp3")]
    assert [event["incident"]["kind"] for event in of_type(live, "alert")] == ["cold_restart"]
    assert [event["verdict"]["label"] for event in of_type(live, "flow")] == ["COLD_RESTART"]


def test_a_window_closes_on_a_silent_link():
    wire = Wire()
    Talk(wire).poll(2)
    with Mirror() as mirror, listen(mirror, "--timeout", "0.5") as process:
        mirror.send(*(frame for _, frame in wire.packets))
        first_flow = next(line for line in process.stdout if '"event_type":"flow"' in line)
        process.terminate()
    assert json.loads(first_flow)["verdict"]["label"] == "NORMAL"


def test_without_the_privilege_the_error_names_it():
    without = ["setpriv", "--bounding-set=-net_raw", "--inh-caps=-net_raw"]
    with Mirror() as mirror:
        result = subprocess.run([*mirror.prefix, *without, *SCAN, "-i", "tap"], capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr == "Error: Listening on tap needs the CAP_NET_RAW privilege. Run this with sudo.\n"
