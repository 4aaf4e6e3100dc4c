"""The survey on a live interface: the loopback of a network namespace of its own."""

import os
import select
import signal
import subprocess
import sys
from contextlib import suppress

import msgspec
import psutil
import pytest

from agent.events import Conversation
from agent.survey.files import COMMAND

DEADLINE = 60

# Opens an SSH session every tenth of a second for a minute, and closes none.
SHELLS = """
import socket, time
server, sessions = socket.create_server(("127.0.0.1", 2222)), []
for _ in range(600):
    ends = socket.create_connection(("127.0.0.1", 2222)), server.accept()[0]
    ends[1].send(b"SSH-2.0-dropbear_2020.81\\r\\n")
    ends[0].send(b"SSH-2.0-OpenSSH_9.2\\r\\n")
    sessions = [*sessions[-200:], ends]
    time.sleep(0.1)
"""


@pytest.fixture
def survey():
    """A survey that has begun to report."""
    isolated = ["unshare", "--net", "--map-root-user"]
    if subprocess.run(["sh", "-c", f"{' '.join(isolated)} ip link set lo up"], capture_output=True).returncode:
        pytest.skip("a network namespace cannot be made here")
    script = 'ip link set lo up; ("$0" -c "$1" >/dev/null &); shift; exec "$@" lo'
    command = [*isolated, "sh", "-c", script, sys.executable, SHELLS, *COMMAND]
    with subprocess.Popen(command, stdout=subprocess.PIPE, process_group=0) as child:
        try:
            assert select.select([child.stdout], [], [], DEADLINE)[0]
            yield child
        finally:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)


def test_an_open_session_is_reported_without_waiting_for_its_end(survey):
    conversation = msgspec.json.decode(survey.stdout.readline(), type=Conversation)
    assert (conversation.application, conversation.port) == ("ssh", 2222)


def test_the_survey_fails_when_its_meter_dies(survey):
    [meter] = psutil.Process(survey.pid).children()
    meter.kill()
    assert survey.wait(DEADLINE) == 1


def test_the_survey_and_its_meter_end_when_their_reader_has_gone(survey):
    [meter] = psutil.Process(survey.pid).children()
    ended = os.pidfd_open(meter.pid)
    survey.stdout.close()
    survey.wait(DEADLINE)
    assert select.select([ended], [], [], DEADLINE)[0]
    os.close(ended)


def test_a_missing_interface_is_one_line():
    result = subprocess.run([*COMMAND, "absent0"], capture_output=True, text=True)
    assert result.returncode == 1
    assert "interface" in result.stderr
    assert result.stderr.count("\n") == 1
