import shutil
import stat

import msgspec
import pytest
from click.testing import CliRunner

from agent.errors import UserError
from agent.mqtt.kit import Kit
from agent.mqtt.link import check_broker
from tests.agent.mqtt.wire import needs_mosquitto, plain_client, until
from trainer.cli.enroll import command
from trainer.federation.broker import LocalBroker
from trainer.federation.enrolment import Federation


@pytest.fixture
def broker(tmp_path):
    with LocalBroker(tmp_path / "federation", ["north", "north.gw", "south"]) as running:
        yield running


def say(client, topic):
    client.publish(f"dnpwatch/1/{topic}", b"x", qos=1).wait_for_publish(60)


def heard(client):
    return [topic.removeprefix("dnpwatch/1/") for topic, _ in client.seen]


def refusal(kit):
    try:
        check_broker(kit)
    except UserError as error:
        return str(error)
    return ""


@needs_mosquitto
def test_a_site_can_neither_read_nor_speak_for_another(broker):
    with (
        plain_client(broker.kit("coordinator")) as coordinator,
        plain_client(broker.kit("north")) as north,
        plain_client(broker.kit("north.gw")) as gateway,
        plain_client(broker.kit("south"), client_id="north") as south,
    ):
        for topic in ("from/north/offer", "all/flow/round", "all/flow/release", "to/north/receipt"):
            say(south, topic)
        for topic in ("from/north.gw/offer", "from/north/offer"):
            say(gateway, topic)
        say(north, "from/north/chunk/0/0")
        for topic in ("to/north/want", "to/south/want", "to/north.gw/want"):
            say(coordinator, topic)
        until(lambda: coordinator.seen and north.seen and south.seen and gateway.seen)
    assert heard(coordinator) == ["from/north/chunk/0/0"]
    assert heard(north) == ["to/north/want"]
    assert heard(south) == ["to/south/want"]
    assert heard(gateway) == ["to/north.gw/want"]


@needs_mosquitto
def test_revoking_a_site_shuts_out_all_its_certificates_and_gateways(broker, tmp_path):
    old = Kit.load(shutil.copytree(broker.federation.kit("north"), tmp_path / "old"))
    broker.federation.renew("north")
    new = Kit.load(shutil.copytree(broker.federation.kit("north"), tmp_path / "new"))
    gateway = Kit.load(shutil.copytree(broker.federation.kit("north.gw"), tmp_path / "gateway"))
    assert [refusal(kit) for kit in (old, new, gateway)] == ["", "", ""]
    assert (old.folder / "tls.key").read_bytes() != (new.folder / "tls.key").read_bytes()
    assert (old.folder / "signing.key").read_bytes() == (new.folder / "signing.key").read_bytes()

    with (
        plain_client(broker.kit("coordinator")) as coordinator,
        plain_client(old) as north,
        plain_client(broker.kit("south")) as south,
    ):
        assert broker.federation.revoke("north") == ["north", "north.gw"]
        broker.reload()
        until(lambda: all("revoked" in refusal(kit) for kit in (old, new, gateway)))
        assert all("revoked" in refusal(old) for _ in range(20))  # the refusal races with the end of the handshake
        say(north, "from/north/offer")
        say(south, "from/south/offer")
        assert until(lambda: heard(coordinator)) == ["from/south/offer"]


@needs_mosquitto
def test_the_broker_check_names_a_foreign_or_absent_broker(broker, tmp_path):
    other = Federation.create(tmp_path / "other", "127.0.0.1", broker.port)
    assert "is not this kit's broker" in refusal(Kit.load(other.kit("coordinator")))
    broker.kill()
    assert "Cannot reach" in refusal(broker.kit("north.gw"))


def test_a_certificate_near_its_end_asks_for_renewal(tmp_path, monkeypatch):
    monkeypatch.setattr("trainer.federation.enrolment.CERTIFICATE_DAYS", 10)
    federation = Federation.create(tmp_path, "127.0.0.1", 1)
    assert "enroll renew coordinator" in refusal(Kit.load(federation.kit("coordinator")))


@pytest.mark.parametrize("name", ["North", "a/b", "a\nuser b", "#", "a.b.c", "", "coordinator", "broker.x", "west.gw"])
def test_a_bad_name_enrols_nobody(tmp_path, name):
    federation = Federation.create(tmp_path, "broker.example", 8883)
    with pytest.raises(UserError):
        federation.enrol(["east", name])
    assert list(Federation(tmp_path).register.members) == ["broker", "coordinator"]


def test_kits_keep_keys_private_and_gateways_get_no_signing_key(tmp_path):
    for arguments in (["init", "broker.example"], ["add", "north.gw", "north"]):
        assert CliRunner().invoke(command, [*arguments, "--folder", tmp_path]).exit_code == 0
    assert {stat.S_IMODE(key.stat().st_mode) for key in tmp_path.rglob("*.key")} == {0o600}
    assert [key.name for key in (tmp_path / "kits/north.gw").glob("*.key")] == ["tls.key"]
    assert "north.gw" in CliRunner().invoke(command, ["list", "--folder", tmp_path]).output


def test_an_authority_is_never_overwritten(tmp_path):
    Federation.create(tmp_path, "broker.example", 8883)
    with pytest.raises(UserError, match="not empty"):
        Federation.create(tmp_path, "broker.example", 8883)


def test_a_register_from_a_later_version_is_refused(tmp_path):
    register = Federation.create(tmp_path, "broker.example", 8883).register
    (tmp_path / "register.json").write_bytes(msgspec.json.encode(msgspec.structs.replace(register, version=2)))
    with pytest.raises(UserError, match="Upgrade"):
        Federation(tmp_path)
