import json

import pytest
from click.testing import CliRunner

from agent.cli import main
from agent.store import controls, inventory
from agent.times import HOUR
from tests.agent.store.records import MASTER, NOON, control


@pytest.fixture
def run(config_file, store):
    with store.write() as db:
        set_point = control(NOON + HOUR, master="192.0.2.2", group=41, operation="set", value=-2.5, point=7, status=12)
        controls.add(db, [control(), set_point])
        inventory.save(db, inventory.Device(ip=MASTER, name="=SCADA"), "ann")
    return lambda line: CliRunner().invoke(main, f"controls {line} --config {config_file}")


def test_the_list_says_what_was_done_and_what_came_of_it(run):
    newest, oldest = run("").stdout.strip().splitlines()[1:]
    assert all(part in newest for part in ("15:00:00 EET", "set to -2.5", "out of range"))
    assert all(part in oldest for part in ("=SCADA (192.0.2.1)", "DIRECT_OPERATE", "trip", "success"))
    assert "older ones" in run("--limit 1").stderr


@pytest.mark.parametrize("choice", [f"--host {MASTER}", "--point 3", "--until '2026-03-01 14:30'"])
def test_filters_apply_to_exports(run, choice):
    assert json.loads(run(f"--json {choice}").stdout)["time"] == "2026-03-01T12:00:00.000000+00:00"


def test_names_stay_text_in_a_spreadsheet(run):
    assert ",192.0.2.1,'=SCADA,192.0.2.7,4,,DIRECT_OPERATE,12,3,trip,129.0,0,success" in run("--csv").stdout
