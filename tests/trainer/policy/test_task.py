import msgspec
import numpy as np
import pytest

from agent.console.examples import Examples
from agent.errors import UserError
from agent.learning.examples import SentenceExample
from agent.models.bundle import Bundle
from agent.policy.model import PolicyModel
from exporter.policy import float_weights
from tests.agent.mqtt.wire import needs_mosquitto
from tests.trainer.policy.tiny import SENTENCES
from trainer.federation.aggregation import norm, subtract
from trainer.federation.broker import LocalBroker
from trainer.federation.fleet import FixedGateway, Fleet
from trainer.policy.sentences import Sentence
from trainer.policy.task import PolicyTask

CORRECTION = "vendors must not"


@pytest.fixture
def task(bundle, monkeypatch):
    monkeypatch.setattr("trainer.policy.task.read_sentences", lambda path: SENTENCES)
    monkeypatch.setattr("trainer.policy.task.HEAD_RATE", 1e-2)  # a network this small needs larger steps
    return PolicyTask(bundle)


def corrections(label="POLICY", version=1):
    return Examples(version=version, task="policy", examples=[SentenceExample(1, label, 0, CORRECTION)])


@needs_mosquitto
def test_a_round_over_mosquitto_teaches_the_fleet_a_correction_and_leaves_the_embeddings(task, bundle, tmp_path):
    gateways = {site: [FixedGateway(corrections())] for site in "ab"}
    with LocalBroker(tmp_path / "broker", ["a", "b"]) as broker, Fleet(broker, tmp_path, task, gateways) as fleet:
        assert fleet.run_round().outcome == "published"
        published = Bundle.read(fleet.coordinator.endpoint.outbox / fleet.series.model.published.release.bundle.digest)
    (before,), (after,) = (PolicyModel(model).probabilities([CORRECTION]) for model in (bundle, published))
    assert before < 0.5 < after
    table = "embeddings.word_embeddings.weight"
    np.testing.assert_allclose(float_weights(published)[table], float_weights(bundle)[table], atol=1e-6)


def test_the_shipped_model_federates_without_its_embedding_table():
    task = PolicyTask()
    weights = task.initial_weights()
    assert not [name for name in weights if name.startswith("embeddings.")]
    assert min(task.recalls(weights, task.validation_examples()[:60]).values()) > 0.8


def test_the_proximal_term_keeps_a_site_near_the_global_model(task):
    start = task.initial_weights()
    free, held = (norm(subtract(task.train(start, [Sentence(CORRECTION, True)], mu, 0), start)) for mu in (0, 100))
    assert held < free / 2


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"examples": [1]}, "not labelled sentences"),
        (corrections(version=2), "format 2"),
        (corrections("X"), "neither"),
    ],
)
def test_examples_that_do_not_fit_are_refused(task, document, cause):
    with pytest.raises(UserError, match=cause):
        task.read_examples(msgspec.json.encode(document))
