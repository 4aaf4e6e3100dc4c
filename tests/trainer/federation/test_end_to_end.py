"""One plant's answer improves another plant's detection, through real gateways, a real broker and the defaults."""

import re
from contextlib import ExitStack, contextmanager

import httpx
import msgspec
import numpy as np
import pytest
import torch
from click.testing import CliRunner

from agent import config
from agent.capture.formats import Reader
from agent.daemon.connections import Connections
from agent.daemon.problems import Problems
from agent.daemon.recorder import Recorder
from agent.detect.model import FlowModel
from agent.events import Alert, Window
from agent.flows.schema import CLASSES, FEATURES, NORMAL, OTHER_ATTACK
from agent.gateway import Gateway
from agent.learning.learner import Learner
from agent.mqtt.messages import TYPES
from agent.mqtt.topics import Kind, Topic
from agent.pipeline import Pipeline
from agent.store import incidents, tokens
from agent.times import MINUTE
from tests.agent.mqtt.wire import broker_with_auditor, needs_mosquitto, plain_client, until
from trainer.cli import simulate
from trainer.federation import trial
from trainer.federation.aggregation import norm, subtract
from trainer.federation.broker import LocalBroker
from trainer.federation.fleet import Fleet
from trainer.federation.flow_task import FlowTask
from trainer.federation.gateways import GatewayApi
from trainer.federation.merging import balanced_accuracy, shortfall
from trainer.lab.plant import draw_plant
from trainer.lab.scenarios import busy_scenario
from trainer.lab.simulation import Simulation

pytestmark = needs_mosquitto

ATTACK = "function_sweep"
SITES = ["a", "b", "c", "d", "e"]


@pytest.fixture(scope="module")
def task():
    torch.set_num_threads(1)
    return FlowTask()


def traffic(seed):
    """The events of a plant whose four devices each suffer the new attack, and the lab's truth about them."""
    simulation = Simulation(busy_scenario(draw_plant(seed, devices=4), 15 * MINUTE, [ATTACK] * 4))
    pipeline = Pipeline()
    reader = Reader(pipeline)
    for block in simulation.blocks():
        reader.feed(block)
    pipeline.flush()
    return [event for batch in iter(pipeline.drain, []) for event in batch], simulation.labels()


def windows_of(events):
    return [event for event in events if isinstance(event, Window)]


@contextmanager
def running_gateway(folder, kit):
    """The daemon's own console and link, with a token for the trainer and the operator."""
    settings = config.defaults(folder, console=config.ConsoleConfig(port=0), mqtt=config.MqttConfig(kit.folder))
    with Gateway(settings) as gateway:
        with gateway.store.write() as db:
            token = tokens.create(db, "test", ["examples", "bundles", "operate"], "test")
        connections = Connections(gateway, Problems())
        connections.start()
        try:
            yield gateway, connections.console.url, token
        finally:
            connections.stop()


def observe(gateway, events):
    """Gives the verdicts of the gateway's active model, having stored them as the daemon does."""
    learner = Learner(gateway.store, FlowModel(gateway.models.active("flow")))
    recorder = Recorder(gateway, learner, lambda message: None)
    for alert in (event for event in events if isinstance(event, Alert)):
        recorder.alert(alert)
    recorder.windows(windows_of(events))
    recorder.commit()
    recorder.outputs.close()
    return np.array([verdict.label for verdict in learner.score(windows_of(events)).verdicts])


def confirm_incidents(gateway, url, token):
    with gateway.store.read() as db:
        cases = incidents.page(db, incidents.Filter(kind=ATTACK))
    with httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=60) as api:
        for case in cases:
            api.put(f"/api/v1/incidents/{case.number}/finding", json={"finding": "confirmed"}).raise_for_status()


def assert_no_plant_data(seen, windows):
    addresses = {address for window in windows for address in (window.master, window.outstation)}
    rows = [np.array(window.features[:4], kind).tobytes() for window in windows for kind in ("<f4", "<f8")]
    assert {Topic.parse(topic).kind for topic, _ in seen} == set(Kind)
    for topic, payload in seen:
        assert not any(secret in payload for secret in (*map(str.encode, addresses), *rows))
        if (kind := Topic.parse(topic).kind) is not Kind.CHUNK:
            assert msgspec.json.encode(msgspec.json.decode(payload, type=TYPES[kind])) == payload  # no further field
        if "/from/" in topic:  # a global bundle lists every class, as the shipped one does
            assert not re.search("|".join(CLASSES).encode(), payload)


def test_an_attack_labelled_at_one_site_is_detected_at_another_once_promoted(tmp_path, task):
    (at_a, _), (at_b, truth) = traffic(20_000), traffic(20_001)
    harmless = np.array([truth.label(window) == NORMAL for window in windows_of(at_b)])
    attacked = np.array([window.features[FEATURES.index("function_sweeps")] > 0 for window in windows_of(at_b)])
    with ExitStack() as stack:
        broker = stack.enter_context(broker_with_auditor(tmp_path / "federation", [*SITES, "a.gw", "b.gw"]))
        auditor = stack.enter_context(plain_client(broker.kit("auditor")))
        a, *api_a = stack.enter_context(running_gateway(tmp_path / "a.gw", broker.kit("a.gw")))
        b, *api_b = stack.enter_context(running_gateway(tmp_path / "b.gw", broker.kit("b.gw")))
        observe(a, at_a)
        confirm_incidents(a, *api_a)
        gateways = {"a": [GatewayApi(*api_a)], "b": [GatewayApi(*api_b)]}
        gateways |= {site: [trial.gateway_with(trial.operator_labels(plant))] for plant, site in enumerate("cde")}
        closed = stack.enter_context(Fleet(broker, tmp_path, task, gateways)).run_round()
        assert (closed.outcome, closed.contributors()) == ("published", ["a", "c", "d", "e"])

        (arrived,) = until(lambda: [entry for entry in b.models.entries("flow") if entry.state == "shadow"])
        before = observe(b, at_b)
        b.models.promote(arrived.id, "admin")
        after = observe(b, at_b)
        until(lambda: any(entry.origin == "site" for entry in a.models.entries("flow")))

    assert attacked.sum() >= 4
    assert OTHER_ATTACK not in before
    assert (after[attacked] == OTHER_ATTACK).mean() >= 0.75
    assert set(after[harmless & (before == NORMAL)]) == {NORMAL}
    assert_no_plant_data(auditor.seen, windows_of(at_a))


@pytest.mark.parametrize("fault", ["flip", "scale"])
def test_one_bad_site_in_five_costs_under_a_point_and_the_new_attack_is_still_learnt(tmp_path, task, fault):
    labels = [trial.operator_labels(plant, None if plant else ATTACK) for plant in range(5)]
    if fault == "flip":
        labels[-1] = trial.flipped(labels[-1])
    gateways = {site: [trial.gateway_with(own)] for site, own in zip(SITES, labels, strict=True)}
    odd = {"e": trial.Scaling()} if fault == "scale" else None
    with (
        LocalBroker(tmp_path / "federation", SITES) as broker,
        Fleet(broker, tmp_path, task, gateways, odd_tasks=odd) as fleet,
    ):
        assert fleet.run_round().outcome == "published"
    weights, unseen = fleet.series.model.weights, range(5, 8)
    known = [window for plant in unseen for window in trial.plant_windows(plant)]
    before, after = (balanced_accuracy(task.recalls(model, known)) for model in (task.initial_weights(), weights))
    assert after > before - 0.01
    assert task.recalls(weights, trial.new_attack_windows(5, ATTACK))[OTHER_ATTACK] >= 0.75


def test_a_dozen_labels_of_one_class_make_the_model_forget_no_other(task):
    dozen = [window for plant in (0, 5) for window in trial.new_attack_windows(plant, ATTACK)][:12]
    start, validation = task.initial_weights(), task.validation_examples()
    before, after = (task.recalls(model, validation) for model in (start, task.train(start, dozen, 0, 0)))
    assert len(dozen) == 12
    assert not shortfall(after, before)


def test_the_proximal_term_keeps_an_update_shorter(task):
    start, lessons = task.initial_weights(), trial.new_attack_windows(0, ATTACK)
    free, held = (norm(subtract(task.train(start, lessons, proximal, 0), start)) for proximal in (0, 5))
    assert 0 < held < free / 2


def test_simulate_shows_the_others_learning_the_first_sites_attack(monkeypatch):
    monkeypatch.setattr(simulate, "UNSEEN_PLANTS", [5])  # one that is made already
    output = CliRunner().invoke(simulate.command, ["--sites", "2", "--rounds", "1"]).output
    before, after = map(int, re.findall(r"detected (\d+)%", output))
    assert (before, after >= 75) == (0, True)
