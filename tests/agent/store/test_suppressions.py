import pytest
from msgspec import structs

from agent import times
from agent.errors import UserError
from agent.rules.scope import Scope, Suppression, Target
from agent.store import audit, revisions, suppressions


def draft(**changes):
    now, scope = times.now(), Scope(targets=(Target("192.0.2.7", 4),))
    usual = Suppression(id=0, scope=scope, start=now, end=now + times.HOUR, reason="Firmware work", author="ann")
    return structs.replace(usual, **changes)


def test_a_suppression_expires_and_stays_listed(db):
    added = suppressions.add(db, draft())
    assert suppressions.unexpired(db, added.end - 1) == suppressions.expired(db, added.end) == [added]
    assert suppressions.unexpired(db, added.end) == []


def test_ending_one_early_is_audited_and_reaches_the_daemon(db):
    suppressions.end(db, suppressions.add(db, draft()).id, "bob")
    assert suppressions.unexpired(db, times.now()) == []
    assert [(entry.who, "192.0.2.7" in entry.detail) for entry in audit.page(db)] == [("bob", True), ("ann", True)]
    assert revisions.current(db)["suppressions"] == 2


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"scope": Scope()}, "every alert"),
        ({"scope": Scope(subjects=("0.0.0.0/0",))}, "every alert"),
        ({"scope": Scope(subjects=("laptop",))}, "not an IP address"),
        ({"kinds": ("reboot",)}, "no kind of alert"),
        ({"end": times.now() + 40 * times.DAY}, "within 31 days"),
        ({"end": 0}, "must end after it starts"),
        ({"reason": " "}, "Give a reason"),
    ],
)
def test_an_unbounded_or_unexplained_one_is_refused(db, changes, message):
    with pytest.raises(UserError, match=message):
        suppressions.add(db, draft(**changes))
    assert suppressions.unexpired(db, 0) == []
