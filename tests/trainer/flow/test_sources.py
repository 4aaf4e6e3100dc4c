import numpy as np
import pytest
from click.testing import CliRunner

from agent.cli import flows
from agent.errors import UserError
from agent.flows.schema import FEATURES, PAPER_FEATURES
from agent.times import MINUTE, SECOND
from trainer.flow.sources import read_examples
from trainer.lab.plant import draw_plant
from trainer.lab.scenarios import busy_scenario
from trainer.lab.simulation import record


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    path = tmp_path_factory.mktemp("lab") / "plant.pcap"
    record(busy_scenario(draw_plant(3, devices=3, fastest_poll=10 * SECOND), 10 * MINUTE), path)
    return path


@pytest.fixture(scope="module")
def lines(recorded):
    """What `dnpwatch flows` writes, with a label added to each row."""
    header, *rows = CliRunner().invoke(flows.command, [str(recorded)]).stdout.splitlines()
    return [f"{header},Label", *(row + (",NORMAL", ",STOP_APP")[i % 2] for i, row in enumerate(rows))]


def saved(folder, lines, name="flows.csv"):
    (folder / name).write_text("\n".join(lines))
    return folder / name


def test_a_folder_of_lab_captures_gives_evidence_and_attacks(recorded):
    examples = read_examples([recorded.parent])
    assert examples.inputs == FEATURES
    assert len(examples.counts()) > 2


def test_a_table_holds_the_same_windows_as_its_capture(recorded, lines, tmp_path):
    table, capture = read_examples([saved(tmp_path, lines)]), read_examples([recorded]).columns(PAPER_FEATURES)
    np.testing.assert_allclose(np.sort(table.features, axis=0), np.sort(capture.features, axis=0), rtol=1e-6)
    assert read_examples([recorded, tmp_path / "flows.csv"]).inputs == PAPER_FEATURES


def test_a_table_saved_by_a_spreadsheet_reads_the_same(lines, tmp_path):
    respelled = [line.replace(",", ";").replace(".", ",").replace("STOP_APP", "Stop app") for line in lines]
    untidy = read_examples([saved(tmp_path, ["\ufeffWeek 12", "", respelled[0].lower(), *respelled[1:], ";;"])])
    clean = read_examples([saved(tmp_path, lines)])
    assert np.array_equal(untidy.features, clean.features)
    assert np.array_equal(untidy.labels, clean.labels)


def test_rows_beside_a_capture_label_their_own_windows_in_any_order(recorded, lines, tmp_path):
    (tmp_path / "plant.pcap").write_bytes(recorded.read_bytes())
    table = read_examples([saved(tmp_path, [lines[0], *lines[:4:-1]], "plant.csv")])
    capture = read_examples([tmp_path / "plant.pcap"])
    assert capture.inputs == FEATURES
    assert sorted(zip(capture.features[:, 0], capture.labels, strict=True)) == sorted(
        zip(table.features[:, 0], table.labels, strict=True)
    )
    with pytest.raises(UserError, match="no such 7 s window"):
        read_examples([tmp_path / "plant.pcap"], timeout=7)


@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [(100, "MITM", "line 2: the label is 'MITM'"), (7, "n/a", "line 2: duration"), (7, "1e99", "too large")],
)
def test_a_bad_cell_is_named_with_its_line(lines, tmp_path, column, cell, cause):
    cells = lines[1].split(",")
    cells[column] = cell
    with pytest.raises(UserError, match=cause):
        read_examples([saved(tmp_path, [lines[0], ",".join(cells)])])


def test_files_without_labelled_windows_are_refused(recorded, lines, tmp_path):
    with pytest.raises(UserError, match="no labelled capture"):
        read_examples([tmp_path])
    (tmp_path / "plant.pcap").write_bytes(recorded.read_bytes())
    with pytest.raises(UserError, match="has no labels"):
        read_examples([tmp_path / "plant.pcap"])
    with pytest.raises(UserError, match="no labelled windows"):
        read_examples([saved(tmp_path, lines[:1])])
