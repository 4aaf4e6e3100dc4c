import pytest
from click.testing import CliRunner

from agent.cli import main
from agent.events import Conversation, Learning, Link
from agent.store import audit, baseline, inventory
from tests.agent.store.records import MASTER, NOON, OUTSTATION

LAPTOP = "192.0.2.99"


@pytest.fixture
def run(config_file, store):
    with store.write() as db:
        known = Link(master=MASTER, outstation=OUTSTATION, address=4, actions=["read"], last_seen=NOON)
        new = Link(master=LAPTOP, outstation=OUTSTATION, address=4, accepted=False)
        ssh = Conversation(client=LAPTOP, server=OUTSTATION, application="ssh", accepted=False)
        baseline.record(db, [Learning(NOON), known, new, ssh], 0)
        inventory.save(db, inventory.Device(ip=MASTER, name="[red]SCADA\x1b[2J"), "ann")
    return lambda line, **more: CliRunner().invoke(main, f"baseline {line} --config {config_file}", **more)


def site(store):
    with store.read() as db:
        return baseline.load(db)


def test_review_shows_names_as_text_and_times_in_the_sites_zone(run):
    shown = run("show").output
    assert "The baseline is armed. 2 of its entries await review." in shown
    assert r"[red]SCADA\x1b[2J (192.0.2.1)" in shown
    assert "2026-03-01 14:00:00 EET" in shown
    assert "SCADA" not in run("show --pending").output


def test_accepting_a_master_does_not_accept_its_shell(run, store):
    run(f"accept {LAPTOP}")
    assert site(store).links[1].accepted
    assert not site(store).conversations[0].accepted
    run(f"accept {LAPTOP} --application SSH")
    assert run("accept --all").output == "Nothing to do.\n"
    with store.read() as db:
        assert audit.page(db)[0].detail == f"ssh from {LAPTOP} to {OUTSTATION}"


def test_rights_are_given_and_taken(run, store):
    run(f"allow {MASTER} {OUTSTATION} --action write --point 0-3,9")
    run(f"revoke {MASTER} {OUTSTATION}/4 --point 2")
    run(f"revoke {MASTER} --action write")
    assert (site(store).links[0].actions, site(store).links[0].points) == (["control", "read"], [0, 1, 3, 9])
    assert "0-1, 3, 9" in run("show").output


def test_a_declared_master_outlives_relearning(run, store):
    run("declare 192.0.2.2 --master --mac 00-30-A7-00-00-01 --mac 0030.a700.0002")
    run("declare 192.0.2.2 --drop-mac 00:30:a7:00:00:01")
    assert run("relearn", input="n\n").exit_code == 1
    run("relearn --yes")
    assert [(entry.macs, entry.declared_master) for entry in baseline.entries(site(store))] == [
        (["00:30:a7:00:00:02"], True)
    ]


def test_forgetting_a_host_removes_all_that_it_has(run, store):
    run(f"forget {LAPTOP}")
    assert [entry.master for entry in baseline.entries(site(store))] == [MASTER]


def test_an_export_imports_into_another_database(run, tmp_path):
    run(f"export {tmp_path}/site.json")
    assert "Imported 2 links" in run(f"import {tmp_path}/site.json --database {tmp_path}/other.db").output
    assert run(f"export --database {tmp_path}/other.db").output == run("export").output


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("accept 192.0.2.50", "has no DNP3 link from 192.0.2.50"),
        ("accept", "Name a host"),
        (f"allow {MASTER} {OUTSTATION}/x", "is no outstation"),
        (f"allow {MASTER} {OUTSTATION} --point 9-1", "no range"),
        (f"allow {MASTER} {OUTSTATION} --point 0-999999999", "no range"),
        ("declare scada --master", "not an IP address"),
        ("show --database missing.db", "there is no database here"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(run, store, line, message):
    before, result = site(store), run(line)
    assert result.exit_code != 0
    assert message in result.output
    assert site(store) == before
