import pytest

from agent.capture.files import read_events
from agent.events import Control, Message
from agent.pipeline import Pipeline
from benchmarks.agreement import compare_columns, compare_functions
from tests.trainer.lab.wireshark import needs_tshark


def events(path, kind):
    return [event for event in read_events([path], Pipeline(transcript=True)) if isinstance(event, kind)]


@pytest.mark.parametrize("name", ["replay/slave-01.45s", "enumerate/attacker-01.120s", "stop-app/attacker-01.120s"])
def test_the_columns_are_the_data_sets(data, name):
    ours, theirs, agreeing, cells = compare_columns(data / "ithaca" / f"{name}.csv")
    assert ours == theirs
    assert agreeing / cells >= 0.999


@needs_tshark
@pytest.mark.parametrize(
    ("name", "explained"),
    [
        ("zeek/dnp3.pcap", []),
        ("opendnp3-rig/large_read.pcap", []),
        ("icsnpp/dnp3_example.pcap", [18, 114, 210, 311, 810]),  # tshark loses its place where the sequence wraps
    ],
)
def test_function_codes_are_tsharks(data, name, explained):
    agreeing, differences = compare_functions(data / "captures" / name)
    assert agreeing > 10
    assert [packet for packet, *_ in differences] == explained


def test_dnp3_is_found_on_another_port(data):
    assert [message.name for message in events(data / "captures/zeek/dnp3_read_p20001.pcap", Message)] == [
        "READ",
        "RESPONSE",
    ]


def test_each_control_of_a_real_masters_message_is_logged(data):
    controls = events(data / "captures/opendnp3-rig/multi_crob_sbo.pcap", Control)
    selected = [control.point for control in controls if control.function == 3]
    assert len(set(selected)) > 1
    assert [control.point for control in controls if control.function == 4] == selected
    assert {control.status for control in controls} == {0}


def test_secure_authentication_is_recognised(data):
    names = {message.name for message in events(data / "captures/iti/auth_control_challenge_response.pcap", Message)}
    assert {"AUTHENTICATE_REQUEST", "AUTHENTICATE_RESPONSE"} <= names
