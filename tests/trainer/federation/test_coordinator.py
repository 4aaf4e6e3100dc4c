"""Rounds over a real Mosquitto with mutual TLS."""

import threading
from contextlib import ExitStack, contextmanager

import msgspec
import numpy as np
import pytest

from agent.errors import UserError
from agent.models.bundle import Bundle
from agent.models.signing import is_signed_by, read_public_key
from agent.mqtt.messages import Offer, Receipt
from agent.times import SECOND
from tests.agent.mqtt.relay import Relay
from tests.agent.mqtt.wire import needs_mosquitto, plain_client, until
from tests.trainer.federation.line_task import LineTask, gateways
from trainer.federation.broker import LocalBroker
from trainer.federation.coordinator import Coordinator
from trainer.federation.fleet import Fleet
from trainer.federation.ledger import Ledger, Request
from trainer.federation.rounds import Rules
from trainer.federation.site import Site

pytestmark = needs_mosquitto

LARGE = 1_500_000  # weights: 6 MB to fetch, and an update of five chunks


@pytest.fixture
def broker(tmp_path):
    with LocalBroker(tmp_path / "federation", ["east", "north", "west"]) as running:
        yield running


@contextmanager
def running(member):
    thread = threading.Thread(target=member.run)
    thread.start()
    try:
        yield member
    finally:
        member.endpoint.stop()
        thread.join()


def released(fleet):
    digest = fleet.series.model.published.release.bundle.digest
    return Bundle.read(fleet.coordinator.endpoint.outbox / digest)


def test_a_round_publishes_what_each_site_learnt_and_sites_follow_bit_for_bit(broker, tmp_path):
    sites = gateways(east=[1], north=[2], west=[])
    with Fleet(broker, tmp_path, LineTask(), sites) as fleet:
        first = fleet.run_round()
        assert (first.outcome, first.version, first.contributors()) == ("published", 1, ["east", "north"])
        assert list(np.flatnonzero(fleet.series.model.weights["line"] > 0.5)) == [0, 1, 2]
        parent = released(fleet)
        until(lambda: sites["east"][0].bundles)
        assert fleet.run_round().version == 2
        assert released(fleet).manifest.parent == parent.digest
        assert is_signed_by(released(fleet), read_public_key(broker.kit("east").folder / "coordinator.pub"))
        part = fleet.sites["west"].parts["flow"]
        until(lambda: part.call.version == 2 and not part.replica.lacks(part.call))
        assert np.array_equal(part.replica.weights()["line"], fleet.series.model.weights["line"])
    site_bundle = Bundle.from_bytes(sites["east"][0].bundles[0])
    assert is_signed_by(site_bundle, read_public_key(broker.kit("east").folder / "site.pub"))
    assert not sites["west"][0].bundles
    assert not list((tmp_path / "coordinator/flow/updates").iterdir())


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda line: line * np.nan, "not finite"),
        (lambda line: np.where(np.arange(64) == 0, -line, line), "validation recall"),
    ],
)
def test_a_bad_update_is_rejected_by_name_and_the_round_goes_on(broker, tmp_path, caplog, spoil, reason):
    class Spoilt(LineTask):
        def train(self, weights, examples, proximal, seed):
            line = super().train(weights, examples, proximal, seed)["line"]
            return {"line": spoil(line) if examples == [3] else line}

    with Fleet(broker, tmp_path, Spoilt(), gateways(east=[1], north=[2], west=[3])) as fleet:
        closed = fleet.run_round()
    assert (closed.outcome, closed.contributors()) == ("published", ["east", "north"])
    assert reason in closed.answers["west"].rejection
    assert "Rejected the update of west" in caplog.text


def test_a_merged_model_that_fails_validation_is_not_published(broker, tmp_path):
    class Forgetful(LineTask):
        def train(self, weights, examples, proximal, seed):
            return {"line": -weights["line"]}

    with Fleet(broker, tmp_path, Forgetful(), gateways(east=[1], north=[2]), Rules(rule="mean")) as fleet:
        assert fleet.run_round().outcome == "failed validation"
    assert fleet.series.model.published.release is None


def test_the_coordinators_own_examples_join_the_validation_set(broker, tmp_path):
    (tmp_path / "flow.json").write_text("[5]")
    coordinator = Coordinator(broker.kit("coordinator"), tmp_path / "state", [LineTask()], Rules(), tmp_path)
    assert coordinator.series["flow"].model.accuracy == 0.5


def test_a_round_without_its_quorum_ends_at_the_deadline(broker, tmp_path):
    with Fleet(broker, tmp_path, LineTask(), gateways(east=[1]), Rules(deadline=SECOND)) as fleet:
        assert fleet.run_round().outcome == "no quorum"


def test_malformed_and_stale_messages_leave_the_coordinator_running(broker, tmp_path):
    with (
        Fleet(broker, tmp_path, LineTask(), gateways(east=[1], north=[2])) as fleet,
        plain_client(broker.kit("west")) as west,
    ):
        fleet.run_round()
        for topic, payload in [
            ("health", b"\xff"),
            ("health", b'{"online": true, "software": "\\u001b[2J"}'),
            ("offer", b'{"x":' + b"[" * 100_000),
            ("want", b'{"digest": "../flow/state.json", "chunks": [0]}'),
            ("chunk/x", b""),
            ("chunk", b""),
            ("offer", msgspec.json.encode(Offer("flow", 1, "0" * 64, 1, None))),
        ]:
            west.publish(f"dnpwatch/1/from/west/{topic}", payload)
        (receipt,) = until(lambda: [payload for topic, payload in west.seen if "/to/" in topic])
        assert msgspec.json.decode(receipt, type=Receipt).rejection.startswith("stale")
        assert fleet.run_round().outcome == "published"


def test_an_earlier_model_is_restored_under_a_new_version(broker, tmp_path):
    task = LineTask()
    with Fleet(broker, tmp_path, task, gateways(east=[1], north=[2])) as fleet:
        fleet.run_round()
        ledger = Ledger(tmp_path / "coordinator", "flow")
        ledger.ask(Request(restore=7))
        until(lambda: not ledger.request())
        assert fleet.series.round.outcome == "nothing new"
        ledger.ask(Request(restore=0))
        until(lambda: fleet.series.round.outcome == "restored")
    assert released(fleet).manifest.version == 2
    assert np.array_equal(fleet.series.model.weights["line"], task.initial_weights()["line"])


def test_a_site_ignores_calls_that_its_coordinator_did_not_sign(broker, tmp_path, caplog):
    (broker.kit("east").folder / "coordinator.pub").write_bytes((broker.kit("east").folder / "site.pub").read_bytes())
    with Fleet(broker, tmp_path, LineTask(), gateways(east=[1])) as fleet:
        until(lambda: "not from this kit's coordinator" in caplog.text)
    assert fleet.sites["east"].parts["flow"].call is None


def test_the_wrong_kit_is_named(broker, tmp_path):
    with pytest.raises(UserError, match="kit of east"):
        Coordinator(broker.kit("east"), tmp_path, [], Rules())
    with pytest.raises(UserError, match="kit of coordinator"):
        Site(broker.kit("coordinator"), tmp_path, [], [])


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    """The digest of the weights after a round that nothing interrupts."""
    folder = tmp_path_factory.mktemp("undisturbed")
    with (
        LocalBroker(folder / "federation", ["east", "north"]) as broker,
        Fleet(broker, folder, LineTask(LARGE, noise=0.2), gateways(east=[1], north=[2])) as fleet,
    ):
        assert fleet.run_round().outcome == "published"
    return fleet.series.model.published.weights.digest


def test_a_link_that_is_cut_again_and_again_gives_the_same_weights(broker, tmp_path, undisturbed):
    with Relay(broker.port, cut_after=2_300_000) as relay:
        relay.reroute(broker.federation.kit("east"))
        with Fleet(broker, tmp_path, LineTask(LARGE, noise=0.2), gateways(east=[1], north=[2])) as fleet:
            fleet.run_round()
    assert relay.cuts >= 3
    assert fleet.series.model.published.weights.digest == undisturbed


@pytest.mark.parametrize("victim", ["broker", "coordinator", "site"])
def test_a_restart_in_the_middle_of_an_upload_gives_the_same_weights(broker, tmp_path, undisturbed, victim):
    midway, resume = threading.Event(), threading.Event()

    def hold(carried):
        if carried > 4 * LARGE + 600_000:  # the weights have come down, and two chunks have gone up
            midway.set()
            resume.wait()

    task, ledger = LineTask(LARGE, noise=0.2), Ledger(tmp_path / "coordinator", "flow")
    rules, labels = Rules(), gateways(east=[1], north=[2])
    builders = {
        "coordinator": lambda: Coordinator(broker.kit("coordinator"), tmp_path / "coordinator", [task], rules),
        "site": lambda: Site(broker.kit("east"), tmp_path / "east", [task], labels["east"]),
        "other": lambda: Site(broker.kit("north"), tmp_path / "north", [task], labels["north"]),
    }
    with Relay(broker.port, on_bytes=hold) as relay, ExitStack() as stack:
        relay.reroute(broker.federation.kit("east"))
        runs = {role: stack.enter_context(ExitStack()) for role in builders}
        members = {role: runs[role].enter_context(running(build())) for role, build in builders.items()}
        stack.callback(resume.set)
        ledger.ask(Request())
        until(midway.is_set)
        until(lambda: "north" in ledger.read().round.answers)
        if victim == "broker":
            broker.kill()
            resume.set()
            broker.start()
        else:
            members[victim].endpoint.stop()
            resume.set()
            runs[victim].close()
            assert "east" not in ledger.read().round.answers
            runs[victim].enter_context(running(builders[victim]()))
        until(lambda: ledger.read().round.outcome == "published")
    assert ledger.read().model.weights.digest == undisturbed
