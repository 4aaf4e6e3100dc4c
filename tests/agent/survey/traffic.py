"""Conversations for the survey to find."""

from random import Random

from trainer.lab import pcap
from trainer.lab.connection import Connection, End, Node, Tap
from trainer.lab.plant import Line
from trainer.lab.scenarios import MONDAY

CLIENT, SERVER = "10.0.0.15", "10.0.0.20"

# Each application's port and its first payloads, as (sent by the client, bytes).
APPLICATIONS = {
    "ssh": (22, [(False, b"SSH-2.0-dropbear_2020.81\r\n"), (True, b"SSH-2.0-OpenSSH_9.2\r\n")]),
    "telnet": (23, [(False, b"\xff\xfd\x18\xff\xfd\x20"), (True, b"\xff\xfb\x18\xff\xfb\x20"), (False, b"login: ")]),
    "http": (80, [(True, b"GET / HTTP/1.1\r\nHost: rtu\r\n\r\n"), (False, b"HTTP/1.1 204 No Content\r\n\r\n")]),
    "ftp": (
        21,
        [(False, b"220 Ready\r\n"), (True, b"USER eng\r\n"), (False, b"331 Password\r\n"), (True, b"PASS x\r\n")],
    ),
}


def talk(tap, port, payloads, client=CLIENT, now=MONDAY, opens=True, closes=True, udp=False):
    ends = End(Node(client, "02:00:00:00:00:01"), 40000, 1000), End(Node(SERVER, "02:00:00:00:00:02"), port, 2000)
    connection = Connection(tap, *ends, Line(), udp, now, Random(0))
    if opens:
        connection.open()
    for from_client, payload in payloads:
        connection.send(ends[0] if from_client else ends[1], payload)
        connection.acknowledge(ends[1] if from_client else ends[0])
    if closes:
        connection.close()


def save(path, tap: Tap):
    pcap.write(path, [pcap.HEADER, pcap.records(sorted(tap.frames))])
    return path
