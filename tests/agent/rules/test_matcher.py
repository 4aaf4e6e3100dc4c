from datetime import UTC, datetime

import pytest

from agent.rules.matcher import Matcher
from agent.rules.scope import Act, Hours, Prohibition, Scope, Target
from agent.times import from_datetime
from tests.agent.wire import MASTER, OUTSTATION, STRANGER, Talk, Wire

TRIP = Act(subject=MASTER, action="control", outstation=OUTSTATION, address=10, point=3)


@pytest.mark.parametrize(
    ("scope", "matches"),
    [
        (Scope(), True),
        (Scope(subjects=()), False),
        (Scope(subjects=("192.0.2.0/31",), actions=("read", "control")), True),
        (Scope(subjects=("192.0.2.2/31", "::/0")), False),
        (Scope(targets=(Target("192.0.2.0/24", 10),), points=((0, 3),)), True),
        (Scope(targets=(Target(OUTSTATION, 11),)), False),
        (Scope(points=((4, 9),)), False),
    ],
)
def test_every_field_of_a_scope_must_match(scope, matches):
    assert Matcher(scope).matches(TRIP, 0) is matches


@pytest.mark.parametrize(
    ("day", "utc_hour", "matches"), [(5, 19, False), (5, 20, True), (6, 3, True), (6, 4, False), (5, 3, False)]
)
def test_a_night_belongs_to_the_local_day_on_which_it_starts(day, utc_hour, matches):
    friday_night = Hours(start=22 * 60, end=6 * 60, zone="Europe/Athens", days=(4,))
    time = from_datetime(datetime(2024, 1, day, utc_hour, tzinfo=UTC))
    assert Matcher(Scope(hours=friday_night)).matches(TRIP, time) is matches


def test_only_the_master_may_control():
    wire = Wire()
    Talk(wire).operate(3)
    Talk(wire, STRANGER).operate(3)
    rule = Prohibition(rule_id=4, scope=Scope(actions=("control",)), unless=(Scope(subjects=(MASTER,)),), reason="No.")
    [alert] = wire.read(prohibitions=[rule]).alerts
    assert (
        alert.summary == f"{STRANGER} asked to trip point 3 of outstation {OUTSTATION}/10, against access rule 4: No."
    )


def test_polling_that_runs_into_forbidden_hours_is_caught_when_they_begin():
    noon = from_datetime(datetime(2024, 1, 5, 12, tzinfo=UTC))
    wire = Wire(noon - 60_000_000)
    Talk(wire).poll(60)
    rule = Prohibition(rule_id=1, scope=Scope(actions=("read",), hours=Hours(start=720, end=780, zone="UTC")))
    assert 0 <= wire.read(prohibitions=[rule]).alerts[0].time - noon < 2_100_000
