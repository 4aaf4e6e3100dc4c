import pytest
from msgspec import structs

from agent.errors import UserError
from agent.store import audit, incidents, packets
from agent.store.incidents import Filter
from agent.times import HOUR
from tests.agent.store.records import NOON, OUTSTATION, incident


@pytest.fixture
def three(db):
    sweep = incident(20, NOON + HOUR, "address_sweep", "192.0.2.10", "It tried 100% of addresses.")
    incidents.save(db, [incident(10), sweep, incident(30, NOON + 2 * HOUR, suppression_id=1)])
    return db


@pytest.mark.parametrize(
    ("wanted", "ids"),
    [
        (Filter(), [30, 20, 10]),
        (Filter(state="open"), [20, 10]),
        (Filter(state="open", severity=1), [10]),
        (Filter(kind="address_sweep"), [20]),
        (Filter(host="192.0.2.1"), [30, 10]),
        (Filter(host=OUTSTATION), [30, 20, 10]),
        (Filter(since=NOON + HOUR, until=NOON + 2 * HOUR), [20]),
        (Filter(text="TRIED"), [20]),
        (Filter(text="%"), [20]),
        (Filter(text="' OR 1=1 --"), []),
    ],
)
def test_filters_choose_incidents_newest_first(three, wanted, ids):
    assert [case.incident.id for case in incidents.page(three, wanted)] == ids


def test_a_repeat_keeps_the_number_triage_and_packets(three):
    incidents.acknowledge(three, 10, "ann")
    packets.keep_for_incident(three, 10, b"pcap")
    incidents.save(three, [structs.replace(incident(10), count=9), incident(40)])
    case = incidents.numbered(three, 1)
    assert (case.incident.count, case.state, case.acknowledged_by) == (9, "acknowledged", "ann")
    assert packets.of_incident(three, 10) == b"pcap"
    assert incidents.get(three, 40).number == 4


def test_triage_is_audited_and_counted(three):
    incidents.acknowledge(three, 10, "ann")
    incidents.acknowledge(three, 10, "bob")
    assert incidents.acknowledged_since(three, NOON) == [10]
    assert incidents.open_by_severity(three) == {2: 1}
    incidents.reopen(three, 10, "bob")
    assert [(entry.who, entry.action) for entry in audit.page(three)] == [
        ("bob", "incident.reopen"),
        ("ann", "incident.acknowledge"),
    ]


def test_the_chart_leaves_out_suppressed_incidents(three):
    assert incidents.over_time(three, NOON, NOON + 3 * HOUR, HOUR) == [{1: 1}, {2: 1}, {}]


@pytest.mark.parametrize(("incident_id", "text"), [(10, " "), (10, "x" * 4001), (99, "Planned.")])
def test_a_bad_note_is_refused(three, incident_id, text):
    with pytest.raises(UserError):
        incidents.add_note(three, incident_id, "ann", text)
