import pytest
from click.testing import CliRunner

from agent.models.bundle import Bundle
from agent.policy.model import PolicyModel
from agent.tables import csv_lines
from tests.trainer.policy import tiny
from trainer.cli import group
from trainer.policy import recipes, shipping


@pytest.fixture(autouse=True)
def _tiny_models(encoder, monkeypatch):
    monkeypatch.setattr(recipes, "teacher", lambda epochs, tuned_layers: tiny.recipe(encoder, epochs))
    monkeypatch.setattr(recipes, "student", lambda epochs: tiny.recipe(encoder, epochs))
    monkeypatch.setattr("agent.logs.log_to_stderr", lambda: None)


def write_corpus(path, folds):
    rows = [(s.text, int(s.label), index % folds, index // 8 % folds) for index, s in enumerate(tiny.SENTENCES)]
    path.write_text("".join(csv_lines(["text", "label", "random_fold", "grouped_fold"], rows)))
    return path


def invoke(tmp_path, *arguments):
    return CliRunner().invoke(group, [*map(str, arguments), "--work", str(tmp_path / "work")])


def test_reproduce_prints_each_set_up_beside_the_paper(tmp_path):
    result = invoke(tmp_path, "reproduce", "policy", write_corpus(tmp_path / "s.csv", 5), "--student-epochs", "8")
    _, *rows, _, footer = result.stdout.splitlines()
    assert [row.split()[2] for row in rows] == ["random"] * 6 + ["grouped", "random"]
    assert rows[5].startswith("federated bilstm")
    assert rows[5].endswith("(0.9307)")
    assert rows[7].split() == ["int8", "student", "random", *["1.0000"] * 4]
    assert "6 epochs" in footer


def test_reproduce_refuses_a_corpus_with_nothing_to_train_on(tmp_path):
    result = invoke(tmp_path, "reproduce", "policy", write_corpus(tmp_path / "s.csv", 1))
    assert result.exit_code == 1
    assert "random_fold must be 0 for some sentences" in result.stderr


def test_distil_writes_a_bundle_that_a_gateway_runs(tmp_path, monkeypatch):
    for name in ("TRAINING", "DEVELOPMENT"):
        monkeypatch.setattr(shipping, name, write_corpus(tmp_path / "s.csv", 5))
    assert invoke(tmp_path, "distil", tmp_path / "policy.bundle").exit_code == 0
    bundle = Bundle.read(tmp_path / "policy.bundle")
    statement, other = PolicyModel(bundle).probabilities(["Only guards may open the gate", "Guards like the gate"])
    assert statement > 0.5 > other
    assert bundle.manifest.metrics["f1"] == 1
