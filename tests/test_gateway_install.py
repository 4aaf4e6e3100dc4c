"""The gateway as `pip install .` leaves it, used from outside the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from agent.samples import DEMO

GATEWAY = os.environ.get("DNPWATCH_GATEWAY", "")
pytestmark = pytest.mark.skipif(not GATEWAY, reason="DNPWATCH_GATEWAY names no installed gateway; tests/run makes one")


def output(folder, *command):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def installed(folder, program, *arguments):
    return output(folder, Path(GATEWAY, "bin", program), *arguments)


def test_the_packet_path_is_compiled(tmp_path):
    assert installed(tmp_path, "python", "-c", "import agent.pipeline as p; print(p.__file__)").strip().endswith(".so")


def test_no_training_library_is_installed(tmp_path):
    names = {line.split("==")[0].lower() for line in installed(tmp_path, "pip", "freeze").splitlines()}
    assert "onnxruntime" in names
    assert not names & {"torch", "transformers", "optimum", "scapy"}


@pytest.mark.parametrize("command", [("scan", "--json", "--messages"), ("flows",)])
def test_compiled_and_interpreted_agree(tmp_path, command):
    compiled = installed(tmp_path, "dnpwatch", *command, DEMO).splitlines()
    assert len(compiled) > 100
    assert compiled == output(tmp_path, sys.executable, "-m", "agent", *command, DEMO).splitlines()


def test_compiled_and_interpreted_agree_on_frames_that_are_wrong_on_purpose(tmp_path, data):
    command = ("scan", "--json", "--messages", *sorted(data.glob("captures/iti*/*.pcap")))
    compiled = installed(tmp_path, "dnpwatch", *command).splitlines()
    assert len(compiled) > 100
    assert compiled == output(tmp_path, sys.executable, "-m", "agent", *command).splitlines()


def test_the_policy_model_ships_with_it(tmp_path):
    (tmp_path / "policy.txt").write_text("Only control room operators may open or close breakers at the substation.")
    assert '"is_policy":true' in installed(tmp_path, "dnpwatch", "policy", "policy.txt", "--json").replace(" ", "")
