from pathlib import Path

import pytest

from agent.errors import UserError
from agent.events import Flow, Window
from trainer.lab.labels import Labels, Span, labels_path

ENDS = {"client": "10.0.0.1", "client_port": 40000, "server": "10.0.0.2", "server_port": 20000}
STOP = Span(name="STOP_APP", label="STOP_APP", kind="stop_application", start=100, end=110, **ENDS)
HABIT = Span(name="nightly_restart", label="NORMAL", kind="warm_restart", start=50, end=60, **ENDS)
FORWARD = Flow(1, "TCP", "10.0.0.1", 40000, "10.0.0.2", 20000)


@pytest.mark.parametrize(
    ("flow", "start", "end", "label"),
    [
        (FORWARD, 0, 100, "STOP_APP"),
        (FORWARD, 110, 200, "STOP_APP"),
        (FORWARD, 0, 99, "NORMAL"),
        (FORWARD, 111, 200, "NORMAL"),
        (Flow(1, "TCP", "10.0.0.2", 20000, "10.0.0.1", 40000), 0, 200, "STOP_APP"),
        (Flow(2, "TCP", "10.0.0.1", 40001, "10.0.0.2", 20000), 0, 200, "NORMAL"),
    ],
)
def test_a_window_takes_the_label_of_an_attack_that_touches_it_on_its_connection(flow, start, end, label):
    window = Window(
        flow=flow, start=start, end=end, master="", outstation="", frame_src=1, frame_dst=2, address=2, features=[]
    )
    assert Labels([STOP, HABIT]).label(window) == label


def test_labels_come_back_as_written(tmp_path):
    Labels([STOP, HABIT]).write_beside(tmp_path / "plant.pcap")
    assert Labels.read_beside(tmp_path / "plant.pcap.gz").spans == [HABIT, STOP]


def test_a_dot_in_the_name_does_not_make_two_captures_share_labels():
    assert labels_path(Path("day.1.pcap")) == Path("day.1.labels.json")


@pytest.mark.parametrize(
    ("content", "cause"), [('{"version": 2}', "newer"), ("{", "not a labels"), ("[]", "not a labels")]
)
def test_an_unusable_labels_file_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "plant.labels.json").write_text(content)
    with pytest.raises(UserError, match=cause):
        Labels.read_beside(tmp_path / "plant.pcap")
