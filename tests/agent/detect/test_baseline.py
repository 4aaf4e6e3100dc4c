import pytest

from agent.events import Alert, Baseline, Conversation, Host, Learning, Link
from agent.pipeline import Pipeline
from agent.times import HOUR, MINUTE
from tests.agent.wire import MASTER, OUTSTATION, START, STRANGER, Talk, Wire

OTHER = "192.0.2.101"


@pytest.fixture
def wire():
    return Wire()


def learned(*points):
    wire = Wire()
    talk, other = Talk(wire), Talk(wire, outstation=OTHER)
    for _ in range(10):
        talk.poll(1)
        other.poll(1)
    for point in points:
        talk.operate(point)
    site = wire.read().pipeline.baseline()
    site.learning_until = 0
    return site


def test_learning_starts_with_the_first_dnp3_and_lists_who_does_what(wire):
    talk = Talk(wire)
    talk.poll(10)
    talk.operate(4)
    result = wire.read(learning_period=HOUR)
    assert result.of(Learning) == [Learning(wire.packets[0][0] + HOUR)]
    link = result.of(Link)[-1]
    assert (link.master, link.outstation, link.address, link.master_address) == (MASTER, OUTSTATION, 10, 1)
    assert (link.functions, link.actions, link.points, link.poll_period) == (
        [1, 5],
        ["control", "read"],
        [4],
        2_010_000,
    )
    assert {host.ip for host in result.of(Host)} == {MASTER, OUTSTATION}


def test_a_baseline_survives_being_loaded():
    site = learned(1, 2)
    assert Pipeline(baseline=site).baseline() == site


def test_a_new_master_is_alerted_only_after_learning(wire):
    Talk(wire).poll(10)
    Talk(wire, STRANGER).connect().poll(3)
    assert wire.read().kinds == set()
    result = wire.read(learning_period=10_000_000)
    assert result.kinds == {"new_master"}
    assert [link.accepted for link in result.pipeline.baseline().links] == [True, False]


def test_a_hosts_first_control_is_alerted_and_a_new_point_is_a_notice(wire):
    talk = Talk(wire)
    talk.poll(3)
    for point in (1, 1, 9, 9):
        wire.wait(2)
        talk.operate(point)
    assert [(alert.kind, alert.point) for alert in wire.read(baseline=learned()).alerts] == [
        ("first_action", 1),
        ("first_point", 9),
    ]
    assert [(alert.kind, alert.point) for alert in wire.read(baseline=learned(1)).alerts] == [("first_point", 9)]


def test_setting_the_clock_and_clearing_the_restart_bit_are_no_first_write(wire):
    talk = Talk(wire)
    talk.ask(2, bytes([80, 1, 0, 7, 7, 0]))
    talk.ask(2, bytes([50, 1, 7, 1]) + (wire.time // 1000).to_bytes(6, "little"))
    assert wire.read(baseline=learned()).kinds == set()
    talk.ask(2, bytes([34, 1, 0, 0, 0, 5, 0]))
    assert wire.read(baseline=learned()).kinds == {"first_action"}


def test_a_known_masters_new_outstation_is_a_notice(wire):
    Talk(wire, address=77).poll(5)
    assert wire.read(baseline=learned()).kinds == {"new_outstation"}


def test_what_raised_an_alert_while_learning_is_not_learned(wire):
    master = Talk(wire)
    master.poll(10)
    stranger = Talk(wire, STRANGER).connect()
    stranger.poll(2)
    stranger.ask(13, b"")
    for point in range(12):
        master.operate(point)
    own, strange = wire.read().pipeline.baseline().links
    assert (own.accepted, own.actions, own.points, strange.accepted) == (True, ["read"], [], False)


def test_a_silent_outstation_is_reported_once(wire):
    Talk(wire).poll(400)
    [alert] = wire.read(baseline=learned()).alerts
    assert (alert.kind, alert.outstation) == ("outstation_silent", OTHER)


def test_a_gap_in_the_whole_capture_is_no_silence(wire):
    talks = Talk(wire), Talk(wire, outstation=OTHER)
    for turn in range(100):
        wire.wait(3600 if turn == 50 else 0)
        for talk in talks:
            talk.poll(1)
    assert wire.read(baseline=learned()).kinds == set()


def test_relearning_takes_effect_on_open_sessions(wire):
    Talk(wire, STRANGER).poll(20)
    pipeline = Pipeline(baseline=learned())
    for number, (time, frame) in enumerate(wire.packets):
        if number == 20:
            pipeline.set_baseline(Baseline())
        pipeline.packet(frame, 0, len(frame), len(frame), 1, time)
    assert [(link.master, link.accepted) for link in pipeline.baseline().links] == [(STRANGER, True)]


@pytest.mark.parametrize(
    ("server", "application", "port", "alerts"),
    [
        (OUTSTATION, "ssh", 22, 1),
        (OUTSTATION, "http", 80, 0),
        (MASTER, "ssh", 22, 0),
        (OUTSTATION, "unknown", 20000, 0),
    ],
)
def test_only_a_new_conversation_with_an_outstation_is_alerted(server, application, port, alerts):
    site = learned()
    site.conversations = [Conversation(client=STRANGER, server=OUTSTATION, application="http", port=80)]
    pipeline = Pipeline(baseline=site)
    times = {"first_seen": START, "last_seen": START + MINUTE}
    pipeline.conversation(Conversation(client=STRANGER, server=server, application=application, port=port, **times))
    assert [event.kind for event in pipeline.drain() if isinstance(event, Alert)] == ["new_conversation"] * alerts
