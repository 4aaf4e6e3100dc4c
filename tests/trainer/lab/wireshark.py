"""tshark as the lab's independent judge."""

import shutil
import subprocess
from collections import Counter

import pytest

needs_tshark = pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")

_OPTIONS = (
    *("--enable-heuristic", "dnp3_tcp", "--enable-heuristic", "dnp3_udp"),
    *("-o", "ip.check_checksum:TRUE", "-o", "tcp.check_checksum:TRUE", "-o", "udp.check_checksum:TRUE"),
)


def dissect(capture, *fields):
    """One row a packet, with each field as the list of its occurrences."""
    command = ["tshark", "-n", "-r", capture, *_OPTIONS, "-T", "fields", "-E", "aggregator=|"]
    command += [argument for field in fields for argument in ("-e", field)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return [[cell.split("|") if cell else [] for cell in line.split("\t")] for line in lines]


def complaints(rows):
    """Counts the expert messages in the last column, less the remarks that a healthy connection also draws."""
    remarks = ("Connection ", "This frame initiates", "This frame undergoes", "IIN Abnormality")
    found = (message for *_, messages in rows for message in messages if not message.startswith(remarks))
    return Counter(message.partition(" [")[0] for message in found)
