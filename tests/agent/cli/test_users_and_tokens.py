import pytest
from click.testing import CliRunner

from agent import times
from agent.cli import main
from agent.store import accounts, credentials, tokens

PASSWORD = " four quiet rélays "


@pytest.fixture
def run(config_file):
    return lambda line, typed="": CliRunner().invoke(main, [*line.split(), "--config", str(config_file)], input=typed)


def test_an_account_is_added_changed_and_removed(run, store):
    assert run("users add Ann --role viewer", f"{PASSWORD}\r\n").output == "Added ann as viewer.\n"
    with store.read() as db:
        assert credentials.password_matches(PASSWORD.replace("é", "e\u0301"), accounts.password_hash(db, "ann"))
    run("users role ann operator")
    assert run("users list").output.split()[-3:] == ["ann", "operator", "never"]
    run("users password ann", "another long password\n")
    with store.read() as db:
        assert not credentials.password_matches(PASSWORD, accounts.password_hash(db, "ann"))
    run("users remove ann")
    assert "no accounts" in run("users list").output


@pytest.mark.parametrize(
    ("name", "password", "cause"),
    [("ann", "short", "12 to 256"), ("ann", "a" * 20, "too few"), ("token:ann", PASSWORD, "cannot be a name")],
)
def test_a_weak_password_or_a_misleading_name_is_refused(run, name, password, cause):
    result = run(f"users add {name} --role admin", password)
    assert (result.exit_code, cause in result.output) == (1, True)


def test_a_token_is_printed_alone_and_only_once(run, store):
    secret = run("tokens add trainer --scope examples --scope bundles --days 2").stdout.strip()
    with store.read() as db:
        assert tokens.of_secret(db, secret, times.now()).scopes == ("examples", "bundles")
        assert tokens.of_secret(db, secret, times.now() + 2 * times.DAY) is None
    listing = run("tokens list").output
    assert ("trainer" in listing, secret in listing) == (True, False)
    assert "exists already" in run("tokens add trainer --scope read").output
    run("tokens revoke trainer")
    assert "no tokens" in run("tokens list").output
