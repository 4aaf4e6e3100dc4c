import json

import pytest
from click.testing import CliRunner

from tests.agent.mqtt.wire import needs_mosquitto
from tests.trainer.federation.line_task import LineTask, gateways
from trainer.cli import group
from trainer.federation.broker import LocalBroker
from trainer.federation.fleet import Fleet
from trainer.federation.ledger import Ledger, Request

pytestmark = needs_mosquitto


@pytest.fixture
def state(tmp_path):
    with (
        LocalBroker(tmp_path / "federation", ["east", "north"]) as broker,
        Fleet(broker, tmp_path, LineTask(), gateways(east=[1, 2], north=[])) as fleet,
    ):
        fleet.run_round()
    return tmp_path / "coordinator"


def run(*arguments):
    return CliRunner().invoke(group, list(map(str, arguments)))


def test_status_shows_sites_and_rounds_and_draws_them(state):
    output = run("coordinator", "status", "--state", state, "--plot", state / "rounds.svg").output
    rows = [" ".join(line.split()) for line in output.splitlines()]
    assert {"east 2 accepted, share 1.00", "north 0 none to give"} <= set(rows)
    assert any(row.endswith("2 of 2 published 1 1.0000") for row in rows)
    assert "<svg" in (state / "rounds.svg").read_text()
    report = json.loads(run("coordinator", "status", "--state", state, "--json").output)
    assert (report["running"], sorted(report["members"])) == (False, ["east", "north"])


def test_a_request_waits_for_the_coordinator_and_is_not_overwritten(state):
    assert "holds no flow model 7" in run("coordinator", "restore", 7, "--state", state).output
    assert "--task policy" in run("coordinator", "round", "--task", "policy", "--state", state).output
    assert "when the coordinator does" in run("coordinator", "restore", 1, "--state", state).output
    assert "still waiting" in run("coordinator", "round", "--state", state).output
    assert Ledger(state, "flow").request() == Request(restore=1)
    assert "holds no coordinator's state" in run("coordinator", "status", "--state", state / "flow").output


def test_state_from_a_later_release_is_refused(state):
    path = state / "flow" / "state.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 2}))
    assert "Upgrade" in run("coordinator", "status", "--state", state).output
