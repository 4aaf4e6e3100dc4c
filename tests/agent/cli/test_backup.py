import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

from agent.cli import main
from agent.store import audit, incidents
from tests.agent.store.records import incident


@pytest.fixture
def run(config_file):
    return lambda *words: CliRunner().invoke(main, [*map(str, words), "--config", str(config_file)])


@pytest.fixture
def backup(run, store, tmp_path):
    with store.write() as db:
        incidents.save(db, [incident(1)])
    path = tmp_path / "monday.backup"
    assert run("backup", path).exit_code == 0
    with store.write() as db:
        incidents.save(db, [incident(2)])
    return path


def test_a_restore_brings_back_the_state_and_keeps_what_it_replaces(run, store, backup, tmp_path):
    store.close()
    assert "is now" in run("restore", backup).output
    with store.read() as db:
        assert len(incidents.page(db, incidents.Filter())) == 1
        assert audit.page(db)[0].action == "store.restore"
        assert db.execute("PRAGMA journal_mode").fetchone()[0] == "wal"
    (replaced,) = tmp_path.glob("*.replaced-*")
    with closing(sqlite3.connect(replaced)) as db:
        assert db.execute("SELECT count(*) FROM incidents").fetchone() == (2,)


def test_a_backup_is_private_and_never_overwritten(run, backup):
    assert backup.stat().st_mode & 0o077 == 0
    assert "exists already" in run("backup", backup).output


def test_a_database_in_use_is_not_replaced(run, backup):
    assert "Stop the daemon" in run("restore", backup).output


def test_a_damaged_database_can_be_restored(run, store, backup):
    store.close()
    store.path.write_bytes(b"garbage" * 1000)
    assert run("restore", backup).exit_code == 0


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: b"", "is empty"),
        (lambda content: b"text" * 100, "is no database"),
        (lambda content: content[:-9000], "damaged"),
        (lambda content: content[:-8192] + b"\xff" * 8192, "damaged"),
        (lambda content: content[:63] + b"\x63" + content[64:], "format version 99"),
    ],
)
def test_a_bad_backup_changes_nothing(run, store, backup, spoil, message):
    store.close()
    before = store.path.read_bytes()
    backup.write_bytes(spoil(backup.read_bytes()))
    result = run("restore", backup)
    assert (result.exit_code, message in result.output) == (1, True)
    assert store.path.read_bytes() == before
