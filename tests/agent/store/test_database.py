import shutil
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from agent.errors import UserError
from agent.store import Store, StoreUnavailableError, audit, revisions, schema


def test_a_write_is_durable_and_private(store, db):
    assert db.execute("SELECT * FROM pragma_journal_mode, pragma_synchronous").fetchone()[:] == ("wal", 2)
    assert store.path.stat().st_mode & 0o007 == 0


def test_a_failed_transaction_leaves_nothing(store):
    def fail():
        with store.write() as db:
            audit.record(db, "ann", "test.fail")
            raise UserError("no")

    with pytest.raises(UserError):
        fail()
    with store.read() as db:
        assert audit.page(db) == []


def test_threads_on_two_stores_lose_no_write(store):
    def bump(target):
        with target.write() as db:
            revisions.bump(db, "test")

    with Store(store.path) as other, ThreadPoolExecutor(6) as threads:
        list(threads.map(bump, [store, other] * 20))
    with store.read() as db:
        assert revisions.current(db)["test"] == 40


def test_a_reader_sees_one_snapshot_and_does_not_block_a_writer(store):
    with store.read() as reader:
        assert revisions.current(reader)["test"] == 0
        with store.write() as db:
            revisions.bump(db, "test")
        assert revisions.current(reader)["test"] == 0


def test_a_commit_survives_a_kill(store):
    writer = """if True:
        import pathlib, sys
        from agent.store import Store, revisions
        store = Store(pathlib.Path(sys.argv[1]))
        for count in range(1, 10_000):
            with store.write() as db:
                revisions.bump(db, "test")
            print(count, flush=True)"""
    with subprocess.Popen([sys.executable, "-c", writer, store.path], stdout=subprocess.PIPE) as process:
        reported = [process.stdout.readline() for _ in range(5)]
        process.send_signal(signal.SIGKILL)
        reported += process.stdout.readlines()
    with store.read() as db:
        assert revisions.current(db)["test"] >= int(reported[-1])


def test_a_later_migration_is_applied_whole_or_not_at_all(store, tmp_path, monkeypatch):
    folder = shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations")
    monkeypatch.setattr(schema, "MIGRATIONS", folder)
    (folder / "0002").mkdir()
    (folder / "0002/a.sql").write_text("CREATE TABLE extra (x);\nINSERT INTO extra VALUES (';');\n")
    (folder / "0002/b.sql").write_text("NONSENSE;")
    with pytest.raises(sqlite3.OperationalError):
        Store(store.path)
    (folder / "0002/b.sql").unlink()
    with Store(store.path) as upgraded, upgraded.read() as db:
        assert db.execute("SELECT * FROM extra, pragma_user_version").fetchone()[:] == (";", 2)


def test_a_newer_database_is_refused(store):
    with store.write() as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(UserError, match=r"format version 99.*Upgrade"):
        Store(store.path)


def test_another_programs_database_is_left_alone(tmp_path):
    path = tmp_path / "other.db"
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE theirs (x)")
    before = path.read_bytes()
    with pytest.raises(UserError, match="another program"):
        Store(path)
    assert path.read_bytes() == before


def test_a_full_disk_is_an_error_from_which_the_store_recovers(store):
    def fill():
        with store.write() as db:
            for _ in range(100):
                audit.record(db, "ann", "test.fill", "x" * 2000)

    with store.outside_transaction() as db:
        db.execute("PRAGMA max_page_count = 1")
    with pytest.raises(StoreUnavailableError, match="Free some disk space"):
        fill()
    with store.outside_transaction() as db:
        db.execute("PRAGMA max_page_count = 100000")
    fill()
    with store.read() as db:
        assert len(audit.unsent(db, 1000)) == 100


def test_audit_entries_are_paged_and_sent_once(db):
    for number in range(5):
        audit.record(db, "ann", "test.entry", str(number))
    assert [entry.detail for entry in audit.page(db, before=audit.page(db)[1].id, limit=2)] == ["2", "1"]
    assert [entry.detail for entry in audit.page(db, text="ENTRY 3")] == ["3"]
    audit.mark_sent(db, audit.unsent(db, 3)[-1])
    assert [entry.detail for entry in audit.unsent(db, 10)] == ["3", "4"]
