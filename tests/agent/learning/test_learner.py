import numpy as np
import pytest
from msgspec import structs

from agent.detect.model import decide
from agent.events import Alert, Incident
from agent.flows.schema import CLASSES, FEATURES, NORMAL, OTHER_ATTACK
from agent.learning import answers
from agent.learning.examples import flow_examples
from agent.learning.learner import Learner
from agent.models.reference import reference_windows
from agent.store import audit, incidents, labels
from agent.times import DAY, HOUR, MINUTE
from tests.agent.store import records


def incident_in(db, window, kind):
    alert = Alert(
        time=window.end, kind=kind, summary="", actor=window.master, outstation=window.outstation, flow=window.flow
    )
    span = {"first": window.end, "last": window.end}
    incidents.save(db, [Incident(id=1, kind=kind, severity=1, alert=alert, count=1, outstations=[], **span)])


def judge(site, window, kind, finding):
    with site.store.write() as db:
        incident_in(db, window, kind)
        label = answers.judge_incident(db, 1, finding, "ann")
    site.learner.refit()
    return label


def test_one_answer_teaches_a_habit_and_the_bare_attack_still_shows(site, traffic):
    assert set(site.labels(traffic.habit)) == {"DISABLE_UNSOLICITED"}
    (question,) = site.questions_about(traffic.habit)
    assert question.copies == len(traffic.habit) == 8
    site.answer(question, NORMAL)
    assert set(site.labels(traffic.habit)) == {NORMAL}
    assert site.labels(traffic.of("DISABLE_UNSOLICITED")) == ["DISABLE_UNSOLICITED"]
    assert site.labels([structs.replace(traffic.habit[0], master="10.0.0.66")]) == ["DISABLE_UNSOLICITED"]


def test_an_attack_that_goes_on_for_hours_is_one_question(site, traffic):
    first = traffic.of("COLD_RESTART")[0]
    starts = range(site.now, site.now + 4 * HOUR, 2 * MINUTE)
    attack = [structs.replace(first, master="10.0.0.66", start=start, end=start + MINUTE) for start in starts]
    site.watch(attack)
    assert [question.copies for question in site.questions_about(attack)] == [len(attack)]


def test_an_untrained_attack_is_asked_about_once_and_then_recognised(site, traffic):
    sweeps, before = traffic.of(OTHER_ATTACK), site.labels(traffic.of(NORMAL))
    (question,) = site.questions_about(sweeps)
    assert question.subject.reason == "unfamiliar"
    site.answer(question, OTHER_ATTACK)
    assert set(site.labels(sweeps)) == {OTHER_ATTACK}
    assert site.labels(traffic.of(NORMAL)) == before


def test_ordinary_traffic_raises_no_question(site, traffic):
    assert site.questions_about([window for window in traffic.of(NORMAL) if window not in traffic.habit]) == []


def test_an_answer_and_its_undoing_survive_a_restart(site, traffic, model):
    site.answer(site.questions_about(traffic.habit)[0], NORMAL)
    site.learner = Learner(site.store, model)
    assert set(site.labels(traffic.habit)) == {NORMAL}
    with site.store.write() as db:
        assert answers.undo(db, "ann").undone_by == "ann"
        assert flow_examples(db) == []
    site.learner.refit(model)
    assert NORMAL not in site.labels(traffic.habit)
    assert len(site.questions_about(traffic.habit)) == 1


def test_not_sure_teaches_nothing_and_is_not_asked_again(site, traffic):
    site.answer(site.questions_about(traffic.habit)[0], labels.UNSURE)
    site.watch(traffic.habit)
    assert NORMAL not in site.labels(traffic.habit)
    assert site.questions_about(traffic.habit) == []


def test_a_restart_marked_false_is_accepted_only_at_that_time_of_day(site, traffic):
    first, second = traffic.of("COLD_RESTART")
    label = judge(site, first, "cold_restart", "false")
    next_day = structs.replace(first, start=first.start + DAY, end=first.end + DAY)
    assert site.labels([first, next_day, second]) == [NORMAL, NORMAL, "COLD_RESTART"]
    with site.store.read() as db:
        assert "only from 10.0.0.1 at about 00:" in labels.get(db, label.id).held
        assert audit.page(db)[0].action == "label.hold"
        assert flow_examples(db) == []


def test_a_habit_of_two_commands_excuses_neither_alone(site, traffic):
    alone = traffic.of("COLD_RESTART")[0]
    both = structs.replace(alone, features=alone.features.copy())
    both.features[FEATURES.index("disable_unsolicited_outside_start_up")] = 1
    with site.store.write() as db:
        labels.add(db, labels.Label(task="flow", label=NORMAL, who="ann", time=0, about="", examples=[both]))
    site.learner.refit()
    assert site.labels([both, alone]) == [NORMAL, "COLD_RESTART"]


def test_answers_cannot_excuse_an_attack_around_the_clock(site, traffic):
    restart = traffic.of("COLD_RESTART")[0]
    hourly = [structs.replace(restart, start=restart.start + n * HOUR, end=restart.end + n * HOUR) for n in range(24)]
    with site.store.write() as db:
        for window in hourly:
            labels.add(db, labels.Label(task="flow", label=NORMAL, who="eve", time=0, about="", examples=[window]))
    site.learner.refit()
    assert site.labels(hourly) == ["COLD_RESTART"] * 18 + [NORMAL] * 6


def test_a_later_finding_replaces_an_earlier_one(site, traffic):
    first = traffic.of("COLD_RESTART")[0]
    judge(site, first, "cold_restart", "false")
    judge(site, first, "cold_restart", "confirmed")
    assert site.labels([first]) == ["COLD_RESTART"]
    with site.store.read() as db:
        assert incidents.get(db, 1).finding == "confirmed"
        assert [example.label for example in flow_examples(db)] == ["COLD_RESTART"]


@pytest.mark.parametrize("finding", ["false", "confirmed"])
def test_a_finding_on_a_new_master_says_nothing_of_its_traffic(site, traffic, finding):
    assert judge(site, traffic.of("COLD_RESTART")[0], "new_master", finding).examples == []


def test_an_incident_judged_before_its_window_closes_still_teaches(site, traffic):
    sweep = traffic.of(OTHER_ATTACK)[0]
    late = structs.replace(sweep, start=sweep.start + DAY, end=sweep.end + DAY)
    assert judge(site, late, "function_sweep", "confirmed").examples == []
    site.watch([late])
    site.learner.refit()
    assert site.labels([late]) == [OTHER_ATTACK]


def test_hundreds_of_hostile_answers_cost_no_class_more_than_a_point(store, model):
    features, truth = reference_windows()
    batch = [records.window(**dict(zip(FEATURES, row, strict=True))) for row in features]
    learner = Learner(store, model)

    def recalls():
        right = decide(learner.score(batch).probabilities)[0] == truth
        return np.bincount(truth, right) / np.bincount(truth).clip(1)

    before = recalls()
    with store.write() as db:
        for window, label in zip(batch[:400], truth, strict=False):
            lie = OTHER_ATTACK if CLASSES[label] == NORMAL else NORMAL
            at_night = structs.replace(window, start=0, end=1)
            labels.add(db, labels.Label(task="flow", label=lie, who="eve", time=0, about="", examples=[at_night]))
    learner.refit()
    assert (before - recalls()).max() <= 0.01
