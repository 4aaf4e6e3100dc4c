"""The daemon as a member of a fleet, with a real Mosquitto in its namespace."""

import threading
from contextlib import contextmanager

from agent.models.signing import read_private_key, sign
from agent.mqtt.endpoint import Endpoint, Heard
from agent.mqtt.kit import SIGNING_KEY
from agent.mqtt.messages import Health, Manifest, Release
from agent.mqtt.topics import COORDINATOR, Kind
from tests.agent.daemon.running import Daemon, until
from tests.agent.daemon.traffic import Session
from tests.agent.models.samples import altered
from tests.agent.mqtt.wire import needs_mosquitto
from trainer.federation.broker import LocalBroker


@contextmanager
def coordinator(mirror, kit, folder):
    """Yields its endpoint, and the health reports that it has heard."""
    endpoint, heard = Endpoint(kit, folder), []

    def listen():
        for happening in endpoint.happenings():
            if isinstance(happening, Heard) and isinstance(happening.message, Health):
                heard.append(happening.message)

    thread = threading.Thread(target=mirror.inside, args=(listen,))
    thread.start()
    try:
        yield endpoint, heard
    finally:
        endpoint.stop()
        thread.join()


@needs_mosquitto
def test_a_global_model_arrives_runs_in_shadow_and_is_promoted_by_a_command(tmp_path, mirror, request):
    broker = LocalBroker(tmp_path / "federation", ["north", "north.gw"])
    mirror.inside(broker.start)
    request.addfinalizer(broker.kill)
    kit = broker.kit(COORDINATOR)
    content = sign(altered(version=7), read_private_key(kit.folder / SIGNING_KEY)).to_bytes()
    settings = f'mqtt.kit = "{broker.kit("north.gw").folder}"\nsurvey.enabled = false\ncapture.window_seconds = 1'
    with (
        Daemon(tmp_path, mirror, settings) as daemon,
        daemon.gateway() as gateway,
        coordinator(mirror, kit, tmp_path / "coordinator") as (endpoint, heard),
    ):
        until(lambda: heard and heard[-1].capturing)
        (endpoint.outbox / Manifest.of(content).digest).write_bytes(content)
        endpoint.broadcast("flow", Kind.RELEASE, Release(7, Manifest.of(content)))
        (received,) = until(lambda: gateway.models.entries("flow")[1:])
        mirror.send(*Session().polls(3))
        until(lambda: gateway.models.entries("flow")[1].compared)
        assert daemon.health().flow_model.startswith("shipped")

        assert daemon.command("models", "promote", received.id).returncode == 0
        until(lambda: daemon.health().flow_model.startswith("global"))
        until(lambda: heard[-1].models["flow"] == "global 7")
        daemon.kill()
        until(lambda: not heard[-1].online)
