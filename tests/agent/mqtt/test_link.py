import queue
from contextlib import contextmanager

import msgspec
import pytest

from agent.errors import UserError
from agent.mqtt.link import Link, check_broker
from agent.mqtt.messages import CHUNK_BYTES, Health, Manifest, Release, Want
from agent.store import StoreUnavailableError
from tests.agent.mqtt.relay import Relay
from tests.agent.mqtt.wire import needs_mosquitto, plain_client, until
from trainer.federation.broker import LocalBroker

pytestmark = needs_mosquitto


@pytest.fixture
def broker(tmp_path):
    with LocalBroker(tmp_path / "federation", ["north", "north.gw"]) as running:
        yield running


@pytest.fixture
def coordinator(broker):
    """Written from docs/mqtt.md, on a plain client."""
    files = {}

    def serve(client, _data, message):
        want = msgspec.json.decode(message.payload, type=Want)
        for index in want.chunks:
            chunk = files[want.digest][index * CHUNK_BYTES : (index + 1) * CHUNK_BYTES]
            client.publish(f"dnpwatch/1/to/north.gw/chunk/{want.digest}/{index}", chunk)

    def release(task, content):
        manifest = Manifest.of(content)
        files[manifest.digest] = content
        payload = msgspec.json.encode(Release(len(files), manifest))
        client.publish(f"dnpwatch/1/all/{task}/release", payload, qos=1, retain=True).wait_for_publish(60)

    with plain_client(broker.kit("coordinator")) as client:
        client.message_callback_add("dnpwatch/1/from/north.gw/want", serve)
        client.release = release
        yield client


@contextmanager
def linked(broker, folder, offer=lambda content: None, models=dict):
    link = Link(broker.kit("north.gw"), folder, offer, models)
    link.start()
    try:
        yield link
    finally:
        link.stop()


def health(coordinator):
    return [msgspec.json.decode(payload, type=Health) for topic, payload in coordinator.seen]


def test_health_follows_the_models_and_ends_offline(broker, coordinator, tmp_path):
    models = {"flow": "shipped 1"}
    with linked(broker, tmp_path, models=models.copy):
        until(lambda: coordinator.seen)
        check_broker(broker.kit("north.gw"))  # must not evict the link
        models["flow"] = "global 2"
        until(lambda: len(coordinator.seen) == 2)
    until(lambda: len(coordinator.seen) == 3)
    assert [each.models.get("flow", each.online) for each in health(coordinator)] == ["shipped 1", "global 2", False]


def test_the_broker_reports_a_gateway_whose_link_is_cut(broker, coordinator, tmp_path):
    coordinator.release("flow", bytes(range(256)) * 2000)
    with Relay(broker.port, cut_after=100_000) as relay:
        relay.reroute(broker.federation.kit("north.gw"))
        with linked(broker, tmp_path):
            until(lambda: len(coordinator.seen) >= 3)
    assert [each.online for each in health(coordinator)[:3]] == [True, False, True]


def test_a_release_is_offered_once_even_if_refused_and_across_restarts(broker, coordinator, tmp_path, caplog):
    offered, large = queue.SimpleQueue(), bytes(range(256)) * 3000

    def refuse(content):
        offered.put(content)
        raise UserError("it is not signed.")

    coordinator.release("flow", large)
    with linked(broker, tmp_path, refuse):
        assert offered.get(timeout=60) == large
    with linked(broker, tmp_path, refuse):
        until(lambda: [each.online for each in health(coordinator)] == [True, False, True])
        coordinator.release("policy", large[1:])
        assert offered.get(timeout=60) == large[1:]
    assert offered.empty()
    assert "Refused global flow model 1: it is not signed." in caplog.text


def test_a_release_that_met_a_full_disk_is_offered_again(broker, coordinator, tmp_path, monkeypatch):
    monkeypatch.setattr("agent.mqtt.link.RESTART_SECONDS", 0)
    offered = []

    def fail_once(content):
        offered.append(content)
        if len(offered) == 1:
            raise StoreUnavailableError("the disk is full.")

    coordinator.release("flow", b"bundle")
    with linked(broker, tmp_path, fail_once):
        until(lambda: offered == [b"bundle", b"bundle"])


def test_a_site_trainers_kit_is_not_taken_for_a_gateways(broker, tmp_path):
    with pytest.raises(UserError, match="no gateway's kit"):
        Link(broker.kit("north"), tmp_path, print, dict)
