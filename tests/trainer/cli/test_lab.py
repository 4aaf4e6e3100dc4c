import pytest
from click.testing import CliRunner

from agent import samples
from trainer.cli import group
from trainer.lab.labels import Labels


def lab(*arguments):
    return CliRunner().invoke(group, ["lab", *map(str, arguments)])


def test_each_plant_gets_a_capture_and_its_labels(tmp_path):
    result = lab(tmp_path / "new", "--plants", 2, "--seed", 5, "--devices", 1, "--attack", "stop-app")
    assert result.exit_code == 0, result.output
    for seed in 5, 6:
        capture = tmp_path / "new" / f"plant-{seed}.pcap"
        assert f"{capture}: STOP_APP" in result.output
        assert {span.label for span in Labels.read_beside(capture).spans} == {"STOP_APP"}


def test_a_quiet_plant_has_no_attack(tmp_path):
    assert lab(tmp_path, "--plants", 1, "--minutes", 2, "--quiet-plant").exit_code == 0
    assert Labels.read_beside(tmp_path / "plant-0.pcap").spans == []


def test_an_attack_is_spliced_into_a_given_capture(tmp_path):
    result = lab(tmp_path, "--plants", 1, "--into", samples.SAMPLE, "--attack", "INIT_DATA")
    assert result.exit_code == 0, result.output
    assert [span.label for span in Labels.read_beside(tmp_path / "plant-0.pcap").spans] == ["INIT_DATA"]


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (("--attack", "reboot"), "Choose from COLD_RESTART"),
        (("--habit", "naps"), "nightly_restart"),
        (("--devices", 500), "at most 180"),
        (("--quiet-plant", "--attack", "flood"), "Leave out"),
        (("--into", samples.SAMPLE, "--habit", "asset_scan"), "Leave out"),
    ],
)
def test_a_bad_choice_gets_one_line_with_the_remedy(tmp_path, arguments, remedy):
    result = lab(tmp_path, *arguments)
    assert result.exit_code == 1
    assert remedy in result.output
    assert result.output.count("\n") == 1
