import numpy as np
import pytest

from agent.detect.model import FlowModel, decide, require_evidence
from agent.errors import UserError
from agent.flows.schema import CLASSES, FEATURES, REQUIRED_EVIDENCE
from agent.models.bundle import GRAPH
from agent.models.reference import reference_windows
from agent.models.shadow import agree
from tests.agent.models.samples import ATTACK_EVIDENCE, altered, ordinary_rows, window


@pytest.fixture(scope="module")
def model():
    return FlowModel.shipped()


@pytest.fixture(scope="module")
def strange_devices():
    """Ordinary windows with each feature, bar an attack's evidence, liable to be up to 1,000 times larger."""
    random = np.random.default_rng(1)
    rows = ordinary_rows()
    odd = random.random(rows.shape) < 0.1
    rows = np.where(odd, np.floor((rows + 1) * 1000 ** random.random(rows.shape)), rows)
    rows[:, ATTACK_EVIDENCE] = 0
    return rows


def test_no_strange_device_is_called_an_attack(model, strange_devices):
    assert not decide(model.predict(strange_devices)[0])[0].any()


@pytest.mark.parametrize("attack", REQUIRED_EVIDENCE)
def test_a_single_attack_message_is_named_on_any_device(model, strange_devices, attack):
    rows = strange_devices.copy()
    rows[:, FEATURES.index(REQUIRED_EVIDENCE[attack])] = 1
    verdicts, _ = decide(model.predict(rows)[0])
    assert np.mean([agree(CLASSES[verdict], attack) for verdict in verdicts]) >= 0.995


def test_a_verdict_owes_nothing_to_its_batch(model):
    features = reference_windows()[0][:600]
    together = model.predict(features)
    for row in range(0, len(features), 37):
        for batched, alone in zip(together, model.predict(features[row]), strict=True):
            np.testing.assert_allclose(batched[row], alone[0], atol=1e-6)


def test_an_attack_without_its_evidence_counts_as_normal():
    sure = np.zeros((2, len(CLASSES)))
    sure[:, CLASSES.index("STOP_APP")], sure[:, CLASSES.index("OTHER_ATTACK")] = 0.9, 0.1
    features = np.array([window().features, window(stop_application=1).features])
    assert [CLASSES[each] for each in require_evidence(sure, features).argmax(axis=1)] == ["NORMAL", "STOP_APP"]


def test_a_sweep_is_not_doubted_for_having_two_names(model):
    (verdict,) = model.verdicts([window(address_sweeps=1)])
    assert verdict.label in ("DNP3_ENUMERATE", "DNP3_INFO")
    assert verdict.confidence > 0.9


def test_the_embedding_keeps_evidence_that_no_class_needs(model):
    _, (plain, swept) = model.predict([window().features, window(function_sweeps=1).features])
    assert np.abs(swept - plain).max() > 1


def test_no_windows_get_no_verdicts(model):
    assert model.verdicts([]) == []


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"schema_version": 99}, "version 99 of the features"),
        ({"inputs": ["source port", *FEATURES[1:]]}, "'source port'"),
        ({"inputs": list(FEATURES[1:])}, "does not score windows"),
        ({"classes": ["NORMAL"]}, "classes"),
        ({"task": "policy"}, "a flow model is needed"),
        ({"files": {GRAPH: b"no graph"}}, "cannot load"),
    ],
)
def test_a_bundle_that_does_not_fit_is_refused(changes, cause):
    with pytest.raises(UserError, match=cause):
        FlowModel(altered(**changes))
