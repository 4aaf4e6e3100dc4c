from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent import text
from agent.errors import UserError
from agent.rules.enforcement import Conflict, RuleSet
from agent.rules.matcher import Prohibitions
from agent.rules.rule import Source, checked
from agent.rules.scope import Act
from tests.agent.rules.plant import DIRECTORY, rule

ZONE = "America/Chicago"
MASTER, ENGINEER, STRANGER, RTU_1 = "10.0.0.1", "10.0.0.9", "10.5.5.5", "10.0.1.1"
MONDAY_NOON, MONDAY_NIGHT, SUNDAY_NOON = "2026-03-02T12:00", "2026-03-02T23:00", "2026-03-01T12:00"


def rule_set(*rules):
    return RuleSet({number: checked(each, DIRECTORY) for number, each in enumerate(rules, 1)}, DIRECTORY, ZONE)


def broken(rules, subject, action="control", outstation=RTU_1, at=MONDAY_NOON, **others):
    act = Act(subject=subject, action=action, outstation=outstation, **others)
    return [found.rule_id for found in Prohibitions(rules.prohibitions()).violated(act, text.moment(at, ZONE))]


def test_only_denies_everyone_else_even_hosts_that_the_inventory_lacks():
    rules = rule_set(rule("only", "control centers", "control"))
    assert [broken(rules, host) for host in (MASTER, ENGINEER, STRANGER)] == [[], [1], [1]]
    assert not broken(rules, ENGINEER, "read")


def test_a_denial_covers_its_subnet_link_address_and_points_and_no_others():
    rules = rule_set(rule("deny", "Corporate network", "control", "RTU-2", points="0-3, 9"))
    cases = [("10.8.1.1", 4, 9), ("10.9.1.1", 4, 9), ("10.8.1.1", 5, 9), ("10.8.1.1", 4, 4)]
    found = [broken(rules, host, outstation="10.0.2.1", address=address, point=point) for host, address, point in cases]
    assert found == [[1], [], [], []]


def test_a_denial_leaves_out_its_exceptions():
    rules = rule_set(rule("deny", "ENG-01", "any", except_resources=("RTU-1",)))
    assert (broken(rules, ENGINEER, "ssh"), broken(rules, ENGINEER, "ssh", "10.0.1.2")) == ([], [1])


@pytest.mark.parametrize("effect", ["allow", "only"])
def test_a_permission_holds_its_subjects_to_its_hours_in_the_sites_zone(effect):
    rules = rule_set(rule(effect, "ENG-01", "control", hours="Mon-Fri 8:00-17:00"))
    assert [broken(rules, ENGINEER, at=at) for at in (MONDAY_NOON, MONDAY_NIGHT, SUNDAY_NOON)] == [[], [1], [1]]


def test_permissions_add_up():
    rules = rule_set(*(rule("allow", "ENG-01", "control", hours=hours) for hours in ("Mon-Fri 8:00-17:00", "Sat-Sun")))
    assert [broken(rules, ENGINEER, at=at) for at in (MONDAY_NOON, SUNDAY_NOON, MONDAY_NIGHT)] == [[], [], [1, 2]]


def test_deny_wins_and_the_conflict_is_reported():
    rules = rule_set(
        rule("allow", "ENG-01", "control", "Hilltop"),
        rule("only", "master", "control"),
        rule("allow", "SCADA-A", "control"),
    )
    assert broken(rules, ENGINEER) == [2]
    assert rules.conflicts() == [Conflict(permitting=1, denying=2)]


SCOPES = st.tuples(
    st.sampled_from(["any", "master", "ENG-01", "10.0.0.0/24", "SCADA-A, ENG-01"]),
    st.sampled_from(["any", "control", "read, ssh"]),
    st.sampled_from(["any", "RTU-1", "Hilltop", "Riverside"]),
    st.sampled_from(["always", "Sat-Sun", "Sun 22:00-13:00", "outside Mon-Fri 08:00-17:00"]),
)
HOSTS = [MASTER, "10.0.0.2", ENGINEER, "10.0.0.77", STRANGER]
MOMENTS = [MONDAY_NOON, MONDAY_NIGHT, SUNDAY_NOON, "2026-03-01T23:00", "2026-03-02T07:00", "2026-03-03T12:00"]


@settings(max_examples=40)
@given(SCOPES, SCOPES, st.sampled_from(["deny", "only"]))
def test_two_rules_conflict_exactly_where_some_permitted_act_is_flagged(permitted, other, effect):
    def flagged(effect, scope):
        matcher = Prohibitions(rule_set(rule(effect, *scope[:3], hours=scope[3])).prohibitions())
        acts = product(HOSTS, ["control", "read", "ssh"], [RTU_1, "10.0.1.2", "10.0.2.1"], MOMENTS)
        return {
            (host, action, target, at)
            for host, action, target, at in acts
            if matcher.violated(Act(subject=host, action=action, outstation=target, address=4), text.moment(at, ZONE))
        }

    rules = rule_set(rule("allow", *permitted[:3], hours=permitted[3]), rule(effect, *other[:3], hours=other[3]))
    assert bool(rules.conflicts()) == bool(flagged("deny", permitted) & flagged(effect, other))


def test_the_reason_quotes_the_sentence_its_document_and_its_page():
    source = Source(text="No Telnet here.", document="policy.pdf", page=3)
    quoted, direct = rule_set(rule("deny", "any", "telnet", source=source), rule("deny", "HMI", "write")).prohibitions()
    assert quoted.reason == "“No Telnet here.” (policy.pdf, page 3)"
    assert direct.reason == "HMI must not write to any outstation."


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (rule("deny", None, "read", hours=None), "subjects and hours must be filled in"),
        (rule("deny", "histrian", "read"), "Did you mean 'historian'"),
        (rule("deny", "10.0.0.300", "read"), "not an IP address"),
        (rule("deny", "any", "shh"), "not an action"),
        (rule("deny", "any", "read", points="3"), "Only controls name points"),
        (rule("deny", "any", "control", points="9-3"), "not a point"),
        (rule("deny", "any", "read", hours="office hours"), "not a span of hours"),
        (rule("deny", "any", "read", hours="08:00-25:00"), "not a span of hours"),
        (rule("allow", "any", "read", except_resources=("RTU",)), "Only a deny rule"),
    ],
)
def test_a_rule_that_could_not_mean_what_it_says_is_refused(wrong, message):
    with pytest.raises(UserError, match=message):
        checked(wrong, DIRECTORY)
