"""Short versions of `benchmarks/detection.py`: the whole gateway, with the shipped model and the defaults."""

import gzip

import pytest

from agent import samples
from agent.events import Baseline
from agent.times import HOUR, MINUTE
from benchmarks import detection, real_stack
from benchmarks.detection import examine
from trainer.lab.attacks import CLASS_ATTACKS
from trainer.lab.scenarios import Scenario
from trainer.lab.simulation import Simulation
from trainer.lab.splice import Recording

needs_namespace = pytest.mark.skipif(not real_stack.can_isolate(), reason="a network namespace cannot be made here")


@pytest.fixture(scope="module")
def relay(data):
    return Recording(data / "captures/devices/sel751-300-polls.pcap")


def kinds(found):
    return sorted(incident.kind for incident in found.urgent())


def test_real_devices_raise_nothing(data):
    for name, capture in detection.quiet_captures(data).items():
        found = examine([capture])
        assert (found.urgent(), found.attack_verdicts) == ([], []), name


@needs_namespace
def test_a_real_stacks_start_up_polls_and_controls_raise_nothing(tmp_path):
    found = examine([real_stack.record(tmp_path / "real.pcap").read_bytes()])
    assert found.windows == 1
    assert (found.urgent(), found.attack_verdicts) == ([], [])


@needs_namespace
def test_a_real_stacks_restart_is_alerted(tmp_path):
    found = examine([real_stack.record(tmp_path / "real.pcap", restart=True).read_bytes()])
    assert kinds(found) == ["cold_restart"]
    assert found.urgent()[0].verdict.label == "COLD_RESTART"


@pytest.mark.parametrize("name", detection.WIRE_ATTACKS)
@pytest.mark.parametrize("origin", ["host", "session", "spoofed"])
def test_an_attack_spliced_into_a_real_capture_is_alerted_by_name(relay, name, origin):
    trial = detection.splice_trial(relay, name, origin, 0)
    assert trial.alerted
    assert trial.named or name not in CLASS_ATTACKS


@pytest.mark.parametrize("redundancy", ["standby", "floating", "teamed"])
def test_an_unseen_plant_is_quiet_through_fail_overs_once_its_baseline_is_armed(redundancy):
    scenario = Scenario(detection.held_out_plant(redundancy, 2, MINUTE), 3 * HOUR, hurry=15 * MINUTE)
    baseline = Baseline(learning_until=scenario.start + 2 * HOUR, hosts=scenario.plant.declarations())
    assert examine(Simulation(scenario).blocks(), baseline).urgent() == []


def test_every_restart_and_stop_in_the_zeek_capture_is_reported(data):
    found = examine([(data / "captures/zeek/dnp3.pcap").read_bytes()])
    for kind, requests in detection.ZEEK_COMMANDS.items():
        assert detection.commands_reported(found, kind) == requests


def test_a_burst_of_controls_is_one_incident(data):
    assert kinds(examine([(data / "captures/icsnpp/dnp3_example.pcap").read_bytes()])) == ["control_burst"]


@pytest.mark.parametrize("name", ["replay", "mitm-dos"])
def test_four_hours_of_one_attack_make_a_few_incidents(data, name):
    found = kinds(examine([(data / "ithaca" / name / "slave-02.pcap").read_bytes()]))
    assert detection.ITHACA_ATTACKS[name] in found
    assert len(found) <= 5


def test_the_sample_capture_shows_its_attacks_and_nothing_else():
    found = examine([gzip.decompress(samples.SAMPLE.read_bytes())])
    assert kinds(found) == ["address_sweep", "cold_restart", "disable_unsolicited", "replay"]
