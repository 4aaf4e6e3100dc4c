import random

from agent.config import StoreConfig
from agent.flows.schema import FEATURES
from agent.store import audit, controls, incidents, labels, packets, retention, windows
from agent.times import DAY, MINUTE
from tests.agent.store import records
from tests.agent.store.records import NOON

LIMITS = StoreConfig(window_days=30, incident_days=90)
SMALL = StoreConfig(max_mib=1)


def settle(store, now, limits=LIMITS):
    while retention.step(store, limits, now):
        pass


def counts(store, *tables):
    with store.read() as db:
        return [db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables]


def keep_one_of_each(store, time=NOON):
    with store.write() as db:
        windows.add(db, [records.window(time)], [records.NORMAL])
        incidents.save(db, [records.incident(time=time)])
        packets.keep_for_incident(db, 1, b"pcap")
        controls.add(db, [records.control(time)])
        labels.add(db, labels.Label(task="flow", label="NORMAL", who="ann", time=time, about="", examples=[]))
        db.execute("UPDATE audit SET time = ?", (time,))


def test_windows_age_out_first_and_labels_never(store):
    keep_one_of_each(store)
    seen = {}
    for day in range(93):
        settle(store, NOON + day * DAY)
        seen[day] = counts(store, "windows", "incidents", "incident_packets", "controls", "audit", "labels")
    assert seen[30] == [1, 1, 1, 1, 1, 1]
    assert seen[31] == seen[90] == [0, 1, 1, 1, 1, 1]
    assert seen[92] == [0, 0, 0, 0, 0, 1]


def test_a_clock_step_cannot_age_a_protected_record(store):
    keep_one_of_each(store, time=5 * MINUTE)
    for now in (10 * MINUTE, NOON, NOON + 20_000 * DAY, NOON):
        settle(store, now)
    assert counts(store, "incidents", "controls", "audit") == [1, 1, 1]


def test_the_oldest_windows_give_way_to_the_size_limit_and_the_file_shrinks(store):
    keep_one_of_each(store)
    noise = random.Random(0)
    batch = [records.window(NOON + n, **{name: noise.random() for name in FEATURES}) for n in range(2_500)]
    with store.write() as db:
        windows.add(db, batch, [records.NORMAL] * len(batch))
    settle(store, NOON, SMALL)
    with store.read() as db:
        assert windows.latest(db, 1)[0].window.start == batch[-1].start
    assert counts(store, "incidents", "incident_packets", "controls", "labels") == [1, 1, 1, 1]
    assert retention.problem(store, SMALL) == ""
    store.close()
    assert store.path.stat().st_size <= 1 << 20


def test_young_incidents_outlast_the_size_limit_and_that_is_reported(store):
    with store.write() as db:
        incidents.save(db, [records.incident(id, summary="x" * 1000) for id in range(600)])
    settle(store, NOON, SMALL)
    assert counts(store, "incidents") == [600]
    assert "Raise store.max_mib" in retention.problem(store, SMALL)


def test_a_flood_of_controls_cannot_fill_the_disk_or_push_out_another_links(store, monkeypatch):
    monkeypatch.setattr(retention, "KEPT_CONTROLS", 100)
    with store.write() as db:
        controls.add(db, [records.control(), *[records.control(master="192.0.2.66")] * 12_000])
    settle(store, NOON, SMALL)
    assert retention.problem(store, SMALL) == ""
    with store.read() as db:
        assert len(list(controls.newest(db, controls.Filter(host=records.MASTER)))) == 1
        assert "controls from 192.0.2.66" in audit.page(db)[0].detail
