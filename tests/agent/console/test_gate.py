"""What every request must pass: credentials, permissions, Host, origin and size."""

import pytest

from agent import times
from agent.console.visits import MAX_BODY
from agent.store import accounts, tokens
from tests.agent.console.routes import every_route, filled

OWN_SESSION = {"/login", "/api/v1/session", "/api/v1/password"}


def test_no_route_but_login_and_liveness_answers_without_credentials(client_for):
    stranger = client_for()
    others = [("GET", path) for path in ("/healthz", "/static/console.css", "/docs", "/openapi.json", "/login/")]
    answered = set()
    for method, path in every_route() + others:
        response = stranger.request(method, filled(path))
        sent_to_login = response.status_code == 303 and response.headers["location"].startswith("/login")
        if not sent_to_login and response.headers.get("www-authenticate") != "Bearer":
            answered.add(path)
    assert answered == {"/login", "/healthz"}


def test_a_viewer_can_change_nothing(client_for):
    viewer = client_for("viewer")
    changes = [(method, path) for method, path in every_route() if method != "GET" and path not in OWN_SESSION]
    assert {path: 403 for _, path in changes} == {
        path: viewer.request(method, filled(path)).status_code for method, path in changes
    }


def test_a_metrics_token_reads_the_metrics_and_nothing_else(client_for):
    scraper = client_for(scopes=["metrics"])
    allowed = {path for method, path in every_route() if scraper.request(method, filled(path)).status_code != 403}
    assert allowed == {"/metrics", "/login"}
    assert "dnpwatch_" in scraper.get("/metrics").text


def test_an_operator_cannot_do_what_is_for_admins(client_for):
    operator = client_for("operator")
    for path in "/accounts", "/audit", "/api/v1/audit.csv", "/api/v1/examples/flow":
        assert operator.get(path).status_code == 403
    for path in "/api/v1/baseline/relearn", "/api/v1/devices.csv", "/api/v1/models/flow/rollback", "/api/v1/bundles":
        assert operator.post(path).json() == {"error": "This needs the admin role. Ask an admin."}


def test_no_token_may_make_accounts_or_change_the_active_model(client_for):
    script = client_for(scopes=list(tokens.SCOPES))
    for path in "/api/v1/accounts", "/api/v1/tokens", "/api/v1/models/flow/rollback", "/api/v1/models/1/promote":
        assert script.post(path).status_code == 403


def test_a_revoked_or_expired_token_is_refused(gateway, client_for):
    revoked, expired = client_for(scopes=["read"]), client_for(scopes=["metrics"])
    assert revoked.get("/api/v1/health").status_code == expired.get("/metrics").status_code == 200
    with gateway.store.write() as db:
        tokens.revoke(db, "read", "test")
        db.execute("UPDATE tokens SET expires = ?", (times.now(),))
    assert revoked.get("/api/v1/health").status_code == expired.get("/metrics").status_code == 401


def test_a_changed_role_or_removed_account_takes_effect_at_once(gateway, client_for):
    operator = client_for("operator")
    with gateway.store.write() as db:
        accounts.set_role(db, "operator", accounts.Role.VIEWER, "test")
    assert operator.post("/api/v1/suppressions").status_code == 403
    with gateway.store.write() as db:
        accounts.remove(db, "operator", "test")
    assert operator.get("/api/v1/health").status_code == 401


def test_a_change_needs_the_csrf_token_of_its_own_session(client_for):
    first, second = client_for("admin"), client_for("admin")
    for token in b"", b"\xe9", second.headers["X-CSRF-Token"].encode():
        assert first.post("/api/v1/baseline/arm", headers={b"X-CSRF-Token": token}).status_code == 403
    assert first.post("/api/v1/baseline/arm").status_code == 204


def test_a_change_or_a_login_from_another_origin_is_refused(server, client_for):
    admin = client_for("admin")
    for origin in "https://other.example", "null", "http://127.0.0.1:1":
        for path in "/api/v1/baseline/arm", "/login":
            assert admin.post(path, headers={"Origin": origin}).status_code == 403
    assert admin.post("/api/v1/baseline/arm", headers={"Origin": server.url}).status_code == 204


def test_only_the_gateways_own_names_are_answered(client_for):
    client = client_for()
    for host in "other.example", "localhost.other.example", "192.0.2.9", "[", "localhost:99999", "localhost/login?":
        assert client.get("/healthz", headers={"Host": host}).status_code == 400, host
    for host in "localhost:9000", "LOCALHOST", "[::1]:8420":
        assert client.get("/healthz", headers={"Host": host}).status_code == 200, host


@pytest.mark.parametrize("body", [b" " * (MAX_BODY + 1), iter([b" " * MAX_BODY, b" "])], ids=["declared", "chunked"])
def test_an_oversize_body_is_refused_with_the_limit(client_for, body):
    response = client_for("operator").post("/api/v1/suppressions", content=body)
    assert response.status_code == 413
    assert "256 KiB" in response.json()["error"]


def test_a_body_that_makes_no_sense_is_never_a_server_fault(client_for):
    admin = client_for("admin")
    for method, path in every_route():
        if method != "GET" and path not in OWN_SESSION:
            for body in b"\xff{", b'{"x":' * 5000, b"{}":
                assert admin.request(method, filled(path), content=body).status_code < 500, path


def test_every_answer_forbids_framing_caching_and_outside_assets(client_for):
    for client, path in (client_for(), "/login"), (client_for(), "/api/v1/health"), (client_for("viewer"), "/missing"):
        headers = client.get(path).headers
        assert headers["content-security-policy"].startswith("default-src 'none'; script-src 'self';")
        assert (headers["x-frame-options"], headers["cache-control"]) == ("DENY", "no-store")
