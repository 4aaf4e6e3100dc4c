"""A real broker for a test, and plain MQTT clients that see what it really delivers."""

import threading
import time
from contextlib import contextmanager

import paho.mqtt.client as paho
import pytest

from trainer.federation.broker import LocalBroker, find_mosquitto

needs_mosquitto = pytest.mark.skipif(not find_mosquitto(), reason="Mosquitto is not installed")


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result


def broker_with_auditor(folder, names):
    """A broker, not yet started, on which the extra member `auditor` may read every topic."""
    broker = LocalBroker(folder, [*names, "auditor"])
    acl = broker.federation.kit("broker") / "acl"
    acl.write_text(acl.read_text().replace("user auditor\n", "user auditor\ntopic read #\n"))
    return broker


@contextmanager
def plain_client(kit, client_id=""):
    """Subscribes to everything, and keeps what arrives in `.seen` as (topic, payload)."""
    client = paho.Client(paho.CallbackAPIVersion.VERSION2, client_id, protocol=paho.MQTTv5)
    client.tls_set_context(kit.tls())
    client.seen, subscribed = [], threading.Event()
    client.on_connect = lambda *_: client.subscribe("#")
    client.on_subscribe = lambda *_: subscribed.set()
    client.on_message = lambda _client, _data, message: client.seen.append((message.topic, message.payload))
    client.connect(kit.host, kit.port)
    client.loop_start()
    try:
        assert subscribed.wait(60)
        yield client
    finally:
        client.disconnect()
        client.loop_stop()
