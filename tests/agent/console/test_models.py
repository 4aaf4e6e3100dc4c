import pytest
from msgspec import structs

from agent.config import ModelsConfig
from agent.models.signing import sign, write_key_pair
from tests.agent.models.samples import altered, blind_to_cold_restarts, window


@pytest.fixture
def site_key(gateway, tmp_path):
    gateway.config = structs.replace(gateway.config, models=ModelsConfig(site_key=tmp_path / "site.pub"))
    return write_key_pair(tmp_path / "site.key", tmp_path / "site.pub")


def states(client):
    entries = client.get("/api/v1/models").json()["items"]
    return [(entry["origin"], entry["state"]) for entry in entries if entry["task"] == "flow"]


def test_a_trainers_bundle_waits_in_shadow_until_an_admin_promotes_it(gateway, client_for, site_key):
    trainer, admin = client_for(scopes=["bundles"]), client_for("admin")
    entry = trainer.post("/api/v1/bundles", content=sign(blind_to_cold_restarts(version=7), site_key).to_bytes()).json()
    gateway.models.observe("flow", [window(), window(cold_restarts=3)])
    assert "1 of 2" in admin.get("/models").text
    admin.post(f"/api/v1/models/{entry['id']}/promote")
    assert states(admin) == [("site", "active"), ("shipped", "previous")]
    assert "Roll back" in admin.get("/models").text
    admin.post("/api/v1/models/flow/rollback")
    admin.delete(f"/api/v1/models/{entry['id']}")
    assert states(admin) == [("shipped", "active")]


def test_an_unsigned_bundle_is_refused_with_the_reason(client_for, site_key):
    response = client_for(scopes=["bundles"]).post("/api/v1/bundles", content=altered(version=7).to_bytes())
    assert (response.status_code, "sign" in response.json()["error"]) == (400, True)
