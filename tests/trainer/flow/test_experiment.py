import numpy as np
import pytest

from agent.flows.schema import PAPER_FEATURES
from trainer.flow import experiment, published, training
from trainer.flow.examples import Examples


def numbered(per_class):
    """Windows whose first feature is their own number, and whose second gives their class away."""
    labels = np.repeat(np.arange(9), per_class)
    features = np.zeros((len(labels), len(PAPER_FEATURES)), np.float32)
    features[:, 0], features[:, 1] = np.arange(len(labels)), labels
    return Examples(features, labels, PAPER_FEATURES)


def test_workers_share_no_window_and_have_the_papers_biases():
    workers = experiment.make_workers(numbered(90), numbered(100), np.random.default_rng(0))
    assert len({worker.biased for worker in workers}) == 3
    assert sorted(np.concatenate([np.unique(worker.training.features[:, 0]) for worker in workers])) == [*range(810)]
    for worker in workers:
        assert np.mean(worker.training.labels == worker.biased) == 0.5
        assert sorted(worker.validation.counts().values()) == [26] * 8 + [89]


def test_the_report_sets_every_published_table_beside_a_run(monkeypatch):
    monkeypatch.setattr(experiment, "train", lambda *_: None)
    monkeypatch.setattr(training, "train", lambda *_: None)
    results = list(experiment.run(numbered(466), numbered(100), seed=0))
    report = "\n".join(published.report(results))
    assert all(f"Table {number}." in report for number in range(1, 7))
    assert "Our method, Q=10" in report
    assert "W1 federates on 1,188 labelled windows" in report


def test_the_published_tables_give_the_papers_own_means():
    assert published.FEDERATED[:3].mean() == pytest.approx(0.752, abs=5e-4)
    assert published.PERSONALISED[:, -1, :3].mean() == pytest.approx(0.788, abs=5e-4)
