import socket
from dataclasses import replace

import pytest

from agent.flows.schema import NORMAL
from agent.times import DAY, HOUR, MINUTE, SECOND
from tests.trainer.lab.wireshark import complaints, dissect, needs_tshark
from trainer.lab.attacks import ATTACKS, Attack
from trainer.lab.habits import HABITS
from trainer.lab.layers import Function, crc
from trainer.lab.plant import FASTEST_POLL, SLOWEST_POLL, Line, Mirror, draw_plant
from trainer.lab.scenarios import MONDAY, Scenario, training_scenario
from trainer.lab.simulation import Simulation, record


def flawless(plant):
    """The same plant with perfect lines and a perfect mirror port."""
    devices = tuple(replace(device, line=Line()) for device in plant.devices)
    return replace(plant, devices=devices, mirror=Mirror(plant.mirror.vlan), redundancy="single", routed=False)


def capture_bytes(scenario):
    return b"".join(Simulation(scenario).blocks())


def test_crc_has_the_published_check_value():
    assert crc(b"123456789") == 0xEA82


def test_a_seed_always_gives_the_same_capture_and_another_seed_another():
    scenarios = [replace(training_scenario(seed), duration=3 * MINUTE) for seed in (2, 2, 6)]
    first, again, other = map(capture_bytes, scenarios)
    assert first == again != other


def test_the_lab_opens_no_socket(monkeypatch, tmp_path):
    monkeypatch.setattr(socket, "socket", None)
    attacks = [Attack(name, 2 * MINUTE, "session") for name in ATTACKS]
    labels = record(Scenario(draw_plant(3, devices=1), 30 * MINUTE, attacks), tmp_path / "plant.pcap")
    assert {span.name for span in labels.spans} == set(ATTACKS)


def test_plants_vary_what_is_not_the_attack():
    plants = [draw_plant(seed) for seed in range(100)]
    devices = [device for plant in plants for device in plant.devices]
    periods = sorted(device.practice.poll_period for device in devices)
    assert FASTEST_POLL <= periods[0] < 2 * FASTEST_POLL
    assert SLOWEST_POLL / 2 < periods[-1] <= SLOWEST_POLL
    assert {plant.redundancy for plant in plants} == {"single", "standby", "dual", "floating", "teamed"}
    assert {device.udp for device in devices} == {len(device.outstations) > 1 for device in devices} == {False, True}


@needs_tshark
def test_wireshark_finds_no_fault_in_a_plant_with_perfect_lines(tmp_path):
    plant = flawless(draw_plant(1, devices=16, fastest_poll=20 * SECOND))
    record(Scenario(plant, 20 * MINUTE, hurry=15 * MINUTE), tmp_path / "plant.pcap")
    rows = dissect(tmp_path / "plant.pcap", "dnp3.al.func", "udp.port", "_ws.expert.message")
    assert not complaints(rows)
    assert any(functions and udp for functions, udp, _ in rows)
    seen = {int(function) for functions, _, _ in rows for function in functions}
    assert {function.name for function in Function if function not in seen} == {
        *("COLD_RESTART", "WARM_RESTART", "INITIALIZE_DATA", "STOP_APPLICATION", "DIRECT_OPERATE_NR"),  # attacks
        "DELAY_MEASURE",  # only over radio
    }


@needs_tshark
def test_wireshark_sees_the_faults_of_lossy_lines_and_a_poor_mirror(tmp_path):
    plant = draw_plant(1, devices=2, fastest_poll=5 * SECOND)
    lines = Line(loss=0.1), Line(loss=0.2, serial=True)
    devices = [replace(device, line=line, udp=False) for device, line in zip(plant.devices, lines, strict=True)]
    plant = replace(plant, devices=tuple(devices), mirror=Mirror(gap_period=MINUTE))
    record(Scenario(plant, 30 * MINUTE), tmp_path / "plant.pcap")
    found = " ".join(complaints(dissect(tmp_path / "plant.pcap", "_ws.expert.message")))
    for fault in ("retransmission", "not captured", "Checksum incorrect"):
        assert fault in found


@needs_tshark
def test_each_command_attack_lies_exactly_where_its_label_says(tmp_path):
    commands = {"COLD_RESTART": "13", "WARM_RESTART": "14", "INIT_DATA": "15", "STOP_APP": "18"}
    attacks = [
        Attack(name, MINUTE, origin, device, repeats=2)
        for device, name in enumerate(commands)
        for origin in ("host", "session", "spoofed")
    ]
    plant = flawless(draw_plant(5, devices=4, fastest_poll=10 * SECOND))
    labels = record(Scenario(plant, 15 * MINUTE, attacks), tmp_path / "plant.pcap")
    rows = dissect(tmp_path / "plant.pcap", "frame.time_epoch", "ip.src", "dnp3.al.func")
    seen = [(round(float(time) * SECOND), *ip, *code) for (time,), ip, code in rows if set(code) & {*commands.values()}]
    assert len(seen) == 2 * len(attacks)
    assert sorted(seen) == sorted((span.start, span.client, commands[span.name]) for span in labels.spans)


@pytest.mark.parametrize("name", HABITS)
def test_a_habit_recurs_and_is_labelled_normal(name):
    plant = draw_plant(4, devices=1, habits=[name], fastest_poll=15 * MINUTE)
    device = plant.devices[0]
    idle = replace(device, practice=type(device.practice)(poll_period=HOUR))
    simulation = Simulation(Scenario(replace(plant, devices=(idle,)), 2 * DAY))
    for _ in simulation.blocks():
        pass
    spans, habit = simulation.labels().spans, HABITS[name]
    assert len(spans) == 2 * DAY // habit.period
    assert 0 <= spans[0].start - MONDAY - habit.first < MINUTE
    assert {span.label for span in spans} == {NORMAL}
