import csv
import json

import pytest
from click.testing import CliRunner

from agent import samples
from agent.cli import main
from agent.store import controls, inventory, rules, windows
from agent.times import DAY, HOUR
from tests.agent.store import records

FILE = """version = 1
time_zone = "Europe/Athens"

[[rule]]
effect = "Only"
subjects = "control center"
actions = ["control"]
resources = "any"
source = { text = "Only the \\"control centre\\" may\\noperate breakers.", document = "policy.pdf", page = 2 }

[[rule]]
effect = "allow"
subjects = ["ENG-01"]
actions = ["control", "restart"]
resources = ["any"]
hours = "monday-friday 8:00-17:00"
"""


@pytest.fixture
def run(config_file, store):
    with store.write() as db:
        inventory.import_csv(db, samples.DEMO_INVENTORY.read_bytes(), "inventory.csv", "ann")
    return lambda line: CliRunner().invoke(main, f"rules {line} --config {config_file}")


@pytest.fixture
def load(run, tmp_path):
    def load(text):
        (tmp_path / "in.toml").write_text(text)
        return run(f"import {tmp_path / 'in.toml'}")

    return load


def enforced(store):
    with store.read() as db:
        return [prohibition.rule_id for prohibition in rules.prohibitions(db, "UTC")]


def test_imported_rules_are_enforced_only_from_approval_until_withdrawal(run, load, store):
    assert "rules approve 1 2" in load("\ufeff" + FILE.replace("\n", "\r\n")).stdout
    assert (enforced(store), "[[rule]]" in run("export").stdout) == ([], False)
    assert "rule 1 denies some of what rule 2 allows" in run("approve 1 2").stdout
    assert enforced(store) == [1, 2]
    run("withdraw 1")
    assert enforced(store) == [2]
    assert "no rule 1" in run("approve 1").stderr


def test_an_export_imports_as_nothing_new_and_makes_scan_quote_the_policy(run, load, tmp_path):
    load(FILE)
    run("approve 1")
    run("withdraw 2")
    assert "Nothing new" in load(run("export").stdout).stdout
    scan = CliRunner().invoke(main, ["scan", str(samples.DEMO), "--json", "--rules", str(tmp_path / "in.toml")])
    alerts = [event for event in map(json.loads, scan.stdout.splitlines()) if event["event_type"] == "alert"]
    violations = {event["src_ip"]: json.dumps(event) for event in alerts if event["alert"]["signature_id"] == 29}
    assert "operate breakers.\\u201d (policy.pdf, page 2)" in violations["10.20.1.15"]
    assert "10.20.1.10" not in violations


def test_the_preview_judges_controls_and_windows_by_their_hours(run, load, store):
    load(FILE)
    sunday, monday = records.NOON, records.NOON + DAY
    with store.write() as db:
        controls.add(db, [records.control(time, master="10.20.1.15") for time in (sunday, sunday + HOUR, monday)])
        restarts = [records.window(time, master="10.20.1.15", cold_restarts=1) for time in (sunday, monday)]
        stored = [*restarts, records.window(sunday, master="10.20.1.15", reads=9), records.window(warm_restarts=1)]
        windows.add(db, stored, [records.NORMAL] * 4)
    shown = run("preview 2").stdout
    assert "Would have flagged 3 since 2026-03-01" in shown
    assert [line.split()[2:5:2] for line in shown.splitlines()[-2:]] == [["control", "2"], ["restart", "1"]]


def test_a_rule_whose_name_left_the_inventory_is_no_longer_reported_as_enforced(run, load, store):
    load(FILE)
    run("approve 1 2")
    with store.write() as db:
        inventory.remove(db, "10.20.1.15", None, "ann")
    assert "Rule 2 names 'ENG-01', which is no longer" in run("list").stdout
    report = csv.DictReader(run("coverage").stdout.splitlines(keepends=True))
    assert [row["status"] for row in report] == ["enforced", "awaiting review"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "version = 2", "Upgrade dnpwatch"),
        ("version = 1", "", "missing required field `version`"),
        ("Europe/Athens", "Asia/Tokyo", "gives hours in Asia/Tokyo"),
        ("Europe/Athens", "Athens", "not a zone's name"),
        ('time_zone = "Europe/Athens"', "", "rule 2: It has hours"),
        ("hours =", "hour =", "rule 2: Object contains unknown field `hour`"),
        ("ENG-01", "ENG-02", "rule 2: 'ENG-02' is no name"),
        ('"allow"', "allow", "line 12"),
    ],
)
def test_a_faulty_file_is_refused_whole_with_its_cause(run, load, old, new, message):
    assert message in load(FILE.replace(old, new)).stderr
    assert "No rules yet" in run("list").stdout
