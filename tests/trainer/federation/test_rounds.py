import pytest
from msgspec.structs import replace

from agent.mqtt.messages import Manifest, Offer
from trainer.federation.rounds import Round, Rules

OFFER = Offer("flow", 3, "parent", 12, Manifest.of(b"update"))


@pytest.fixture
def third():
    return Round(number=3, parent="parent", opened=0, deadline=100, quorum=2, awaited={"a", "b", "c"})


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"round": 2}, "stale"),
        ({"round": 4}, "stale"),
        ({"parent": "other"}, "other weights"),
        ({"update": Manifest.of(bytes(11))}, "larger than the model"),
        ({"examples": 0}, "no examples"),
    ],
)
def test_an_offer_must_answer_the_open_call(third, change, reason):
    assert not third.objection("a", OFFER, 10)
    assert reason in third.objection("a", replace(OFFER, **change), 10)


def test_a_second_update_is_a_duplicate_but_a_retry_is_not(third):
    third.record("a", OFFER)
    assert not third.objection("a", OFFER, 10)
    assert "duplicate" in third.objection("a", replace(OFFER, update=Manifest.of(b"another")), 10)


def test_a_closed_round_takes_no_late_answer(third):
    third.close("published", 1, 1.0, 50)
    assert "stale" in third.objection("a", OFFER, 10)


def test_a_round_waits_past_its_quorum_for_every_site_until_the_deadline(third):
    third.record("b", OFFER)
    third.record("a", OFFER)
    assert (third.has_quorum(), third.is_over(99), third.is_over(100)) == (True, False, True)
    third.record("c", replace(OFFER, update=None))
    assert third.is_over(1)
    assert third.contributors() == ["a", "b"]


def test_a_rejected_answer_does_not_count_towards_the_quorum(third):
    third.record("a", OFFER)
    third.record("b", OFFER, "bad")
    assert not third.has_quorum()


def test_rounds_follow_the_schedule_unless_there_is_none(third):
    assert [Rules(every=every).is_due(third, 50) for every in (50, 51, 0)] == [True, False, False]


def test_only_fedprox_has_a_proximal_term_by_default():
    assert (Rules().mu, Rules(rule="fedprox").mu, Rules(proximal=0.5).mu) == (0, 0.01, 0.5)
