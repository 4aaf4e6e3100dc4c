import pytest
from msgspec import structs

from agent.errors import UserError
from agent.events import Baseline, Conversation, Host, Learning, Link
from agent.store import baseline, baseline_file, revisions
from tests.agent.store.records import MASTER, NOON, OUTSTATION

LINK = Link(master=MASTER, outstation=OUTSTATION, address=4, poll_period=1_500_001, last_seen=NOON, accepted=False)
SITE = Baseline(
    learning_until=NOON,
    links=[LINK],
    hosts=[Host(ip=MASTER, macs=["00:30:a7:00:00:01"], declared_master=True), Host(ip=OUTSTATION)],
    conversations=[Conversation(client=MASTER, server=OUTSTATION, application="ssh")],
)


def test_a_later_report_replaces_an_earlier_one(db):
    later = structs.replace(LINK, functions=[1])
    baseline.record(db, [Learning(NOON), LINK, later], 0)
    assert baseline.load(db) == Baseline(learning_until=NOON, links=[later])


def test_a_report_from_before_an_edit_cannot_undo_it(db):
    baseline.record(db, [LINK], 0)
    baseline.accept(db, LINK, "ann")
    baseline.record(db, [LINK], 0)
    assert baseline.load(db).links[0].accepted
    baseline.record(db, [SITE.hosts[0]], revisions.current(db)["baseline"])
    assert baseline.load(db).hosts == SITE.hosts[:1]


def test_relearning_keeps_only_declared_masters(db):
    baseline.replace(db, SITE, "ann")
    baseline.relearn(db, "ann")
    assert baseline.load(db) == Baseline(hosts=SITE.hosts[:1])


def test_a_file_is_readable_and_survives_notepad():
    content = baseline_file.encode(SITE)
    assert b'"learning_until": "2026-03-01T12:00:00Z"' in content
    assert baseline_file.decode(b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n"), "site.json") == SITE


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "Upgrade dnpwatch"),
        ('"accepted": false', '"acepted": false', "links, entry 1: 'acepted' is not a field"),
        ('"hosts"', '"host"', "unknown field `host`"),
        ('"actions": []', '"actions": ["trip"]', "'trip' is no action"),
        ("00:30:a7:00:00:01", "00:30", "hosts, entry 1: '00:30' is not a MAC address"),
        ('"ip": "192.0.2.7"', '"ip": "192.0.2.1"', "listed twice"),
        ("1.500001", "-1", "poll_seconds cannot be -1"),
        ("}\n  ]", "},\n  ]", "trailing comma"),
    ],
)
def test_a_slip_in_a_file_is_named(old, new, message):
    with pytest.raises(UserError, match=message):
        baseline_file.decode(baseline_file.encode(SITE).replace(old.encode(), new.encode()), "site.json")
