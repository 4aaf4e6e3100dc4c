import json

import pytest
from click.testing import CliRunner

from agent.models.bundle import Bundle
from agent.models.signing import is_signed_by, write_key_pair
from agent.times import MINUTE, SECOND
from trainer.cli import group
from trainer.lab.plant import draw_plant
from trainer.lab.scenarios import busy_scenario
from trainer.lab.simulation import record


def run(*arguments, status=0):
    result = CliRunner().invoke(group, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stderr if status else result.stdout


@pytest.fixture(scope="module")
def plants(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plants")
    for seed in range(5000, 5004):
        plant = draw_plant(seed, devices=3, fastest_poll=10 * SECOND)
        record(busy_scenario(plant, 15 * MINUTE, ["COLD_RESTART", "STOP_APP"]), folder / f"{seed}.pcap")
    return folder


def test_captures_become_a_signed_bundle_that_names_their_attacks(plants, tmp_path):
    assert "COLD_RESTART" in run("fit", plants, "--out", tmp_path / "run", "--epochs", 100)
    key = write_key_pair(tmp_path / "key", tmp_path / "pub")
    run("export", tmp_path / "run", tmp_path / "new.bundle", "--key", tmp_path / "key", "--version", 4)
    bundle = Bundle.read(tmp_path / "new.bundle")
    assert is_signed_by(bundle, key.public_key())
    assert bundle.manifest.version == 4
    for model in ("run", "new.bundle"):
        figures = json.loads(run("evaluate", plants, "--model", tmp_path / model, "--json"))
        assert figures["false_alarms"] == 0
        assert figures["classes"]["STOP_APP"]["precision"] == 1
    assert "earlier run" in run("fit", plants, "--out", tmp_path / "run", status=1)


def test_a_model_fitted_from_the_shipped_one_names_it_as_parent(plants, tmp_path):
    run("fit", plants, "--out", tmp_path, "--from", "shipped")
    run("export", tmp_path, tmp_path / "new.bundle")
    assert Bundle.read(tmp_path / "new.bundle").manifest.parent == Bundle.shipped("flow").digest


def test_the_data_sets_tables_train_a_model_of_the_papers_columns(data, tmp_path):
    table = data / "ithaca" / "stop-app" / "slave-01.120s.csv"
    run("fit", table, "--out", tmp_path, "--epochs", 20)
    assert json.loads(run("evaluate", table, "--model", tmp_path, "--json"))["accuracy"] > 0.9
    assert "evidence features are needed" in run("evaluate", table, status=1)


def test_the_shipped_model_holds_on_a_host_that_it_never_saw(data):
    captures = [data / "ithaca" / attack / "slave-02.pcap" for attack in ("replay", "stop-app")]
    assert json.loads(run("evaluate", *captures, "--json"))["accuracy_sweeps_as_one"] >= 0.98
