from agent.detect.incidents import MAX_PER_ACTOR, MAX_PER_KIND, QUIET_PERIOD, Incidents
from agent.events import Alert, Verdict
from agent.rules.scope import Scope, Suppression, Target
from tests.agent.wire import MASTER, OUTSTATION, START, Talk, Wire


def restart(time=START, actor=MASTER, outstation=OUTSTATION, address=10):
    return Alert(time=time, kind="cold_restart", summary="", actor=actor, outstation=outstation, address=address)


def test_repeats_fold_until_a_quiet_period_has_passed():
    incidents = Incidents()
    for time in (0, QUIET_PERIOD, 2 * QUIET_PERIOD, 3 * QUIET_PERIOD + 1):
        incidents.add(restart(START + time))
    assert [incident.count for incident in incidents.close_all()] == [3, 1]


def test_a_repeat_after_someone_has_dealt_with_it_is_news():
    incidents = Incidents()
    first = incidents.add(restart())
    incidents.close(first.id)
    assert incidents.add(restart()).id != first.id


def test_no_number_of_targets_or_forged_senders_makes_more_than_a_bounded_few():
    by_target, by_sender = Incidents(), Incidents()
    for number in range(2000):
        by_target.add(restart(address=number))
        by_sender.add(restart(actor=f"10.0.{number >> 8}.{number & 255}"))
    targets, senders = by_target.close_all(), by_sender.close_all()
    assert (len(targets), len(senders)) == (MAX_PER_ACTOR + 1, MAX_PER_KIND + 1)
    assert sum(incident.count for incident in targets + senders) == 4000


def test_a_suppression_covers_only_its_scope_and_its_time():
    incidents = Incidents()
    scope = Scope(subjects=(MASTER,), targets=(Target(OUTSTATION, 10),))
    incidents.set_suppressions([Suppression(id=7, scope=scope, start=START, end=START + 100)])
    alerts = restart(), restart(address=11), restart(actor="192.0.2.9"), restart(START + 100)
    assert [incidents.add(alert).suppression_id for alert in alerts] == [7, None, None, None]


def test_a_verdict_joins_the_alerts_incident_and_only_an_unnamed_attack_opens_one():
    wire = Wire()
    talk = Talk(wire)
    talk.ask(13, b"")
    wire.wait(200)
    talk.poll(2)
    result, incidents = wire.read(), Incidents()
    attacked, quiet = result.windows
    incident = incidents.add(result.alerts[0])
    assert incidents.judge(attacked, Verdict("COLD_RESTART", 0.9)) is incident
    assert incidents.judge(attacked, Verdict("OTHER_ATTACK", 0.6)) is incident
    assert (incident.count, incident.verdict) == (1, Verdict("COLD_RESTART", 0.9))
    assert incidents.judge(quiet, Verdict("NORMAL", 1.0)) is None
    assert incidents.judge(quiet, Verdict("OTHER_ATTACK", 0.8)).kind == "other_attack"
