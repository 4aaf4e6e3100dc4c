import pytest

from agent.store import Store, StoreDamagedError, audit, incidents, recovery, windows
from tests.agent.store import records


def fill_and_damage_windows(store):
    with store.write() as db:
        incidents.save(db, [records.incident()])
        incidents.add_note(db, 1, "ann", "Planned.")
        windows.add(db, [records.window()], [records.NORMAL])
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'windows'").fetchone()
    store.close()
    with store.path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    return store.path.read_bytes()


def test_a_file_of_garbage_is_kept_under_a_new_name_each_time(tmp_path):
    path = tmp_path / "dnpwatch.db"
    contents = {b"first" * 1000, b"second" * 1000}
    for content in contents:
        path.write_bytes(content)
        with pytest.raises(StoreDamagedError):
            Store(path)
        store, message = recovery.open_store(path)
        with store, store.read() as db:
            assert "Nothing could be read" in message
            assert audit.page(db)[0].detail == message
    assert {aside.read_bytes() for aside in tmp_path.glob("*.damaged-*")} == contents


def test_damage_found_at_start_spares_what_can_be_read(store, tmp_path):
    damaged = fill_and_damage_windows(store)
    fresh, message = recovery.open_store(store.path)
    (aside,) = tmp_path.glob("*.damaged-*[0-9]")
    assert aside.read_bytes() == damaged
    assert str(aside) in message
    with fresh, fresh.read() as db:
        assert incidents.notes(db, 1)[0].text == "Planned."
        assert [entry.action for entry in audit.page(db)] == ["store.damaged", "incident.note"]


def test_damage_met_while_running_lets_the_same_store_go_on(store):
    def add():
        with store.write() as db:
            windows.add(db, [records.window()], [records.NORMAL])

    fill_and_damage_windows(store)
    with pytest.raises(StoreDamagedError):
        add()
    recovery.set_aside(store)
    add()
    recovery.check(store)


def test_a_file_cut_short_is_salvaged(store):
    with store.write() as db:
        incidents.save(db, [records.incident()])
        windows.add(db, [records.window()] * 500, [records.NORMAL] * 500)
    store.close()
    store.path.write_bytes(store.path.read_bytes()[:-20_000])
    fresh, message = recovery.open_store(store.path)
    with fresh, fresh.read() as db:
        assert message
        assert incidents.get(db, 1)


def test_a_sound_database_is_opened_as_it_is(store):
    opened, message = recovery.open_store(store.path)
    opened.close()
    assert message == ""
