"""A small lab plant, and a gateway that has watched it with the shipped model."""

from itertools import chain

import pytest

from agent.capture.formats import Reader
from agent.detect.model import FlowModel
from agent.events import Window
from agent.flows.schema import FEATURES, NORMAL
from agent.learning import answers, budget
from agent.learning.learner import Learner
from agent.pipeline import Pipeline
from agent.store import packets, questions, windows
from agent.times import HOUR, MINUTE, SECOND
from trainer.lab.attacks import Attack
from trainer.lab.plant import Device, Host, Outstation, Plant, Practice
from trainer.lab.scenarios import Scenario
from trainer.lab.simulation import Simulation


def host(number):
    return Host("", "", f"10.0.0.{number}", (f"02:00:00:00:00:{number:02x}",))


class Traffic:
    """Four hours with an hourly pause of event reports, and attacks on both outstations."""

    def __init__(self):
        devices = tuple(Device(host(n), (Outstation(n),), Practice(poll_period=n * SECOND)) for n in (20, 45))
        plant = Plant(1, (host(1),), devices, host(2), host(3), host(66), habits=("hourly_disable_unsolicited",))
        attacks = [
            Attack("DISABLE_UNSOLICITED", 100 * MINUTE, "session"),
            Attack("COLD_RESTART", 30 * MINUTE, "session"),
            Attack("COLD_RESTART", 150 * MINUTE, "session"),
            Attack("function_sweep", 50 * MINUTE, "host", device=0),
            Attack("function_sweep", 170 * MINUTE, "host", device=1),
        ]
        simulation, pipeline = Simulation(Scenario(plant, 4 * HOUR, attacks)), Pipeline()
        self.pcap = b"".join(simulation.blocks())
        Reader(pipeline).feed(self.pcap)
        events = chain.from_iterable(pipeline.finish())
        self.windows = sorted((event for event in events if isinstance(event, Window)), key=lambda window: window.end)
        self.truth = simulation.labels()
        self.habit = [window for window in self.of(NORMAL) if window.features[FEATURES.index("freezes")]]

    def of(self, label):
        return [window for window in self.windows if self.truth.label(window) == label]


class Site:
    def __init__(self, store, model, traffic):
        self.store, self.traffic, self.learner = store, traffic, Learner(store, model)
        self.now = traffic.windows[-1].end

    def watch(self, batch):
        scored = self.learner.score(batch)
        with self.store.write() as db:
            windows.add(db, batch, scored.verdicts)
            for question_id, _ in self.learner.collect(db, scored, self.now):
                packets.keep_for_question(db, question_id, self.traffic.pcap)
            budget.open_due(db, 10, self.now)

    def questions_about(self, batch):
        """The open ones."""
        with self.store.read() as db:
            asked = [questions.get(db, question_id) for question_id in questions.open_ids(db)]
        return [each for each in asked if each.subject.window.start in {window.start for window in batch}]

    def answer(self, question, label):
        with self.store.write() as db:
            given = answers.answer(db, question.id, label, "ann")
        self.learner.refit()
        return given

    def labels(self, batch):
        return [verdict.label for verdict in self.learner.score(batch).verdicts]


@pytest.fixture(scope="session")
def traffic():
    return Traffic()


@pytest.fixture(scope="session")
def model():
    return FlowModel.shipped()


@pytest.fixture
def site(store, model, traffic):
    watched = Site(store, model, traffic)
    for start in range(0, len(traffic.windows), 10):
        watched.watch(traffic.windows[start : start + 10])
    return watched
