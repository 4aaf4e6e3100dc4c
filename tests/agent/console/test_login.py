import pytest

from agent import times
from agent.console.throttle import FREE_PER_PAIR
from agent.store import accounts, audit
from tests.agent.console.signing_in import PASSWORD


@pytest.fixture
def visitor(link_for, client_for):
    link_for("operator")
    return client_for()


def sign_in(client, name="operator", password=PASSWORD, **query):
    return client.post("/login", data={"name": name, "password": password}, params=query)


def logins(gateway):
    with gateway.store.read() as db:
        return [(entry.who, entry.action) for entry in reversed(audit.page(db)) if entry.action.startswith("login.")]


def test_a_new_gateway_has_no_account_and_says_how_to_make_one(client_for):
    client = client_for()
    assert "dnpwatch users add" in client.get("/login").text
    assert sign_in(client, "admin", "admin").status_code == 401


def test_the_right_password_gives_a_cookie_that_scripts_cannot_read(gateway, visitor):
    response = sign_in(visitor, " Operator ")
    assert {"HttpOnly", "SameSite=lax"} <= set(response.headers["set-cookie"].split("; "))
    assert visitor.get("/api/v1/health").status_code == 200
    assert logins(gateway) == [("operator", "login.success")]


def test_failures_are_audited_without_what_was_typed_for_an_unknown_name(gateway, visitor):
    assert sign_in(visitor, password="wrong").status_code == sign_in(visitor, PASSWORD).status_code == 401
    assert logins(gateway) == [("operator", "login.failure"), ("(unknown)", "login.failure")]


def test_after_five_failures_even_the_right_password_must_wait(visitor):
    for number in range(FREE_PER_PAIR):
        visitor.headers["X-Forwarded-For"] = f"192.0.2.{number}"
        sign_in(visitor, password="wrong")
    response = sign_in(visitor)
    assert (response.status_code, "retry-after" in response.headers) == (429, True)
    assert not visitor.cookies


def test_signing_in_leads_on_only_within_the_console(visitor):
    assert sign_in(visitor, next="/incidents?state=all").headers["location"] == "/incidents?state=all"
    for elsewhere in "//other.example", "/\\other.example", "https://other.example", "/\t/other.example":
        assert sign_in(visitor, next=elsewhere).headers["location"] == "/"


def test_a_sign_in_link_works_once(link_for, client_for):
    link = link_for("viewer")
    assert [client_for().get(link).status_code for _ in range(2)] == [303, 200]


def test_a_session_ends_after_a_shift(gateway, link_for):
    link_for("viewer")
    with gateway.store.write() as db:
        key = accounts.open_session(db, "viewer", "test", times.DAY)
        assert accounts.of_session(db, key, times.DAY + 12 * times.HOUR).name == "viewer"
        assert accounts.of_session(db, key, times.DAY + 13 * times.HOUR) is None


def test_signing_out_ends_the_session_on_the_gateway_too(client_for):
    viewer = client_for("viewer")
    cookies = dict(viewer.cookies)
    viewer.delete("/api/v1/session")
    viewer.cookies = cookies
    assert viewer.get("/api/v1/health").status_code == 401


def test_changing_a_password_needs_the_old_one_and_signs_out_everywhere(client_for):
    here, there = client_for("viewer"), client_for("viewer")
    new = {"new": "a much better passphrase", "again": "a much better passphrase"}
    assert here.put("/api/v1/password", json=new | {"current": "wrong"}).status_code == 403
    assert here.put("/api/v1/password", json=new | {"current": PASSWORD}).status_code == 204
    assert there.get("/api/v1/health").status_code == 401
    assert sign_in(there, "viewer", new["new"]).status_code == 303


def test_the_database_holds_no_password_session_key_or_token(gateway, client_for):
    admin, script = client_for("admin"), client_for(scopes=["read"])
    stored = b"".join(path.read_bytes() for path in gateway.config.state.glob("*.db*"))
    assert b"$argon2id$" in stored
    for secret in PASSWORD, *admin.cookies.values(), script.headers["Authorization"].split()[1]:
        assert secret.encode() not in stored
