import csv
import gzip
import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from agent.cli import main
from agent.flows.schema import COLUMNS
from tests.agent.wire import MASTER, STRANGER, Talk, Wire, pcap


@pytest.fixture(scope="module")
def packets():
    wire = Wire()
    talk = Talk(wire).connect().start_up()
    talk.poll(100)
    for _ in range(3):
        talk.poll(1)
        talk.ask(18, b"")
    return wire.packets


@pytest.fixture
def save(tmp_path):
    def save(content, name="plant.pcap"):
        (tmp_path / name).write_bytes(content)
        return str(tmp_path / name)

    return save


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def events(result, event_type):
    return [event for event in map(json.loads, result.stdout.splitlines()) if event["event_type"] == event_type]


def test_json_has_a_flow_for_each_row_and_one_alert_for_repeats(save, packets):
    capture = save(pcap(packets))
    result, rows = run("scan", capture, "--json"), list(csv.reader(run("flows", capture).stdout.splitlines()))
    flows, [alert], [incident] = (events(result, name) for name in ("flow", "alert", "incident"))
    assert (tuple(rows[0]), {len(row) for row in rows}, len(rows)) == (COLUMNS, {100}, len(flows) + 1)
    assert [flow["verdict"]["label"] for flow in flows] == ["NORMAL", "STOP_APP"]
    assert flows[0]["flow"]["start"] == "2023-11-14T22:13:20.015000+0000"
    assert (alert["src_ip"], alert["flow_id"], alert["alert"]["severity"]) == (MASTER, flows[1]["flow_id"], 1)
    assert alert["alert"]["metadata"] == {"mitre_technique_id": ["T0881"]}
    assert (incident["incident"]["count"], incident["verdict"]["label"]) == (3, "STOP_APP")


def test_the_summary_says_what_happened_and_what_to_check(save, packets):
    summary = run("scan", save(pcap(packets))).stdout
    for part in ("HIGH  Stop application commanded", "3 times until", "Check ", "1 incident calls for a person."):
        assert part in summary


def test_rotated_files_in_any_order_gzipped_or_not_read_as_one(save, packets):
    pieces = [
        save(pcap(packets[150:]), "a10"),
        save(gzip.compress(pcap(packets[:75])), "a8"),
        save(pcap(packets[75:150]), "a9"),
    ]
    assert run("scan", "--json", *pieces, save(b"", "a11")).stdout == run("scan", "--json", save(pcap(packets))).stdout


def test_standard_input_reads_as_the_file_does(save, packets):
    command = [sys.executable, "-m", "agent", "flows", "-"]
    piped = subprocess.run(command, input=gzip.compress(pcap(packets)), capture_output=True, check=True)
    assert piped.stdout.decode() == run("flows", save(pcap(packets))).stdout


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_capture_cut_off_is_read_to_that_point_and_says_so(save, packets, pack):
    result = run("scan", "--json", save(pack(pcap(packets))[:-25]))
    assert (result.exit_code, len(events(result, "flow"))) == (0, 2)
    assert "cut off in the middle of a packet" in result.stderr


@pytest.mark.parametrize(
    ("content", "exit_code", "cause"),
    [
        (lambda _: b"No.,Time,Source,Destination,Protocol\n", 1, "not a pcap or pcapng capture"),
        (lambda _: b"", 1, "too short to be a capture"),
        (lambda _: b"\x1f\x8bnot really gzip", 1, "compressed file is damaged"),
        (lambda packets: pcap(packets, link_type=105), 1, "link type 105 cannot be read"),
        (lambda packets: pcap(packets, snap=60), 1, "cut at 60 bytes, so DNP3 cannot be read"),
        (lambda packets: pcap(packets, snap=40), 1, "cut at 40 bytes"),
        (lambda packets: pcap(packets[:2]), 0, "no DNP3 in 2 packets"),
    ],
)
def test_an_unusable_capture_gets_one_line_with_the_cause(save, packets, content, exit_code, cause):
    result = run("scan", "--json", save(content(packets)))
    assert (result.exit_code, result.stderr.count("\n")) == (exit_code, 1)
    assert cause in result.stderr
    assert "plant.pcap" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["absent.pcap"], "No such file"), (["."], "Is a directory"), (["-i", "absent0"], "has: lo")],
)
def test_a_missing_source_gets_one_line(arguments, cause):
    result = run("scan", *arguments)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert cause in result.stderr


def test_a_baseline_learned_from_one_capture_checks_another(save, packets, tmp_path):
    database, ordinary = str(tmp_path / "site.db"), save(pcap(packets[:100]), "ordinary.pcap")
    assert "now holds 1 link" in run("scan", ordinary, "--learn", database).stderr
    assert events(run("scan", "--json", ordinary, "--baseline", database), "alert") == []
    wire = Wire(start=1_600_000_000_000_000)
    Talk(wire, STRANGER).poll(3)
    [alert] = events(run("scan", "--json", save(pcap(wire.packets)), "--baseline", database), "alert")
    assert (alert["incident"]["kind"], alert["src_ip"]) == ("new_master", STRANGER)
