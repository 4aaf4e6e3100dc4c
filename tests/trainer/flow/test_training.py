import numpy as np
import pytest

from agent.flows.schema import CLASSES, FEATURES
from agent.models.bundle import Bundle
from agent.models.reference import reference_windows
from tests.agent.models.samples import ordinary_rows
from trainer.flow import evidence
from trainer.flow.evaluation import evaluate
from trainer.flow.examples import Examples
from trainer.flow.network import FlowNetwork
from trainer.flow.training import adapt, calibrate

OTHER = CLASSES.index("OTHER_ATTACK")


@pytest.fixture
def network():
    return FlowNetwork.from_bundle(Bundle.shipped("flow"))


@pytest.fixture(scope="module")
def reference():
    return Examples(*reference_windows())


def function_sweeps():
    rows = ordinary_rows()[:200].copy()
    rows[:, [FEATURES.index(name) for name in ("function_sweeps", "unknown_functions", "iin_request_errors")]] = (
        1,
        9,
        20,
    )
    return Examples(rows, np.full(len(rows), OTHER))


def test_a_dozen_labels_teach_a_new_attack_and_no_class_is_forgotten(network, reference):
    sweeps = function_sweeps()
    assert not (network.probabilities(sweeps.features).argmax(axis=1) == OTHER).any()
    for seed in range(2):
        adapt(network, sweeps[:12], seed=seed)
    assert np.mean(network.probabilities(sweeps.features[12:]).argmax(axis=1) == OTHER) > 0.9
    assert evaluate(network.probabilities(reference.features), reference.labels).accuracy_sweeps_as_one > 0.98


def test_calibration_lowers_confidence_to_what_the_labels_bear_out(network, reference):
    noisy = reference[:1000]
    labels = noisy.labels.copy()
    labels[::4] = np.random.default_rng(0).integers(len(CLASSES), size=250)
    noisy = Examples(noisy.features, labels)
    before = evaluate(network.run(noisy.features)[0], labels)
    calibrate(network, noisy)
    after = evaluate(network.run(noisy.features)[0], labels)
    assert after.calibration_error < before.calibration_error / 2


def test_a_transplant_changes_one_count_of_an_ordinary_window(reference):
    made = evidence.transplant(reference, 300, np.random.default_rng(0))
    assert len(made.counts()) == 8
    assert not evidence.unfounded(made).any()
    assert all((row != ordinary_rows()).sum(axis=1).min() == 1 for row in made.features[:20])


def test_figures_follow_from_the_confusion_matrix():
    pairs = [("NORMAL", "NORMAL")] * 2 + [("NORMAL", "REPLAY"), ("REPLAY", "REPLAY"), ("DNP3_INFO", "DNP3_ENUMERATE")]
    labels, verdicts = (np.array([CLASSES.index(name) for name in names]) for names in zip(*pairs, strict=True))
    figures = evaluate(np.eye(len(CLASSES), dtype=np.float32)[verdicts], labels)
    assert (figures.accuracy, figures.accuracy_sweeps_as_one, figures.false_alarms) == (0.6, 0.8, 1)
    assert figures.balanced_accuracy == pytest.approx((2 / 3 + 1 + 0) / 3)
    assert figures.calibration_error == pytest.approx(0.2)
    assert (figures.classes["REPLAY"].precision, figures.classes["REPLAY"].recall) == (0.5, 1)
    assert figures.confusion[0] == [2, 0, 0, 1]
