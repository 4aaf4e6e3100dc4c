import ssl
from urllib.parse import urlsplit

import httpx
import pytest
from msgspec import structs

from agent.config import ConsoleConfig
from agent.console import certificate
from agent.console.server import Server
from agent.errors import UserError
from agent.store import accounts
from tests.agent.console.signing_in import PASSWORD, PATIENCE


def configured(gateway, **settings):
    gateway.config = structs.replace(gateway.config, console=ConsoleConfig(**{"port": 0} | settings))
    return Server(gateway)


def test_by_default_it_listens_on_loopback_alone(server):
    assert server.url.startswith("http://127.0.0.1:")


def test_any_other_address_is_served_only_over_tls(gateway):
    with gateway.store.write() as db:
        accounts.create(db, "ann", accounts.Role.VIEWER, PASSWORD, "test")
    with configured(gateway, address="0.0.0.0") as server:
        trust = ssl.create_default_context(cafile=gateway.config.state / "console.crt")
        place = f"127.0.0.1:{urlsplit(server.url).port}"
        with httpx.Client(verify=trust, trust_env=False, timeout=PATIENCE) as client:
            cookie = client.post(f"https://{place}/login", data={"name": "ann", "password": PASSWORD}).headers[
                "set-cookie"
            ]
            assert cookie.startswith("__Host-")
            assert "Secure" in cookie
            with pytest.raises(httpx.TransportError):
                client.get(f"http://{place}/healthz")
    assert (gateway.config.state / "console.key").stat().st_mode & 0o077 == 0


def test_its_own_certificate_is_kept_until_a_name_is_added(tmp_path):
    def fingerprint(*names):
        return certificate.fingerprint(certificate.self_signed(tmp_path, names)[0])

    assert fingerprint("localhost") == fingerprint("localhost") != fingerprint("localhost", "gateway.example")


def test_a_taken_port_is_explained(gateway, server):
    with pytest.raises(UserError, match=r"already in use\. Change console\.address or console\.port"):
        configured(gateway, port=urlsplit(server.url).port).start()


@pytest.mark.parametrize(("name", "cause"), [("absent.pem", "No such file"), ("console.crt", "no matching pair")])
def test_an_unusable_key_is_explained(gateway, tmp_path, name, cause):
    cert_file, _ = certificate.self_signed(tmp_path, ["localhost"])
    with pytest.raises(UserError, match=cause):
        configured(gateway, cert_file=cert_file, key_file=tmp_path / name).start()
