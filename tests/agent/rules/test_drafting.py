from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from agent.rules.drafting.drafts import draft
from tests.agent.rules.plant import DIRECTORY, rule

LINES = Path(__file__).with_name("statements.txt").read_text().splitlines()
CASES = [line.split(" => ") for line in LINES if not line.startswith("#")]


def expected(answer):
    if answer == "-":
        return None
    given = answer.replace("OTHERS", "control, write, restart, file_transfer, configure").split(" | ")
    fields = [None if field == "?" else field for field in [*given, *["always", "any", ""][len(given) - 4 :]]]
    return rule(
        *fields[:4], hours=fields[4], points=fields[5], except_resources=tuple(filter(None, fields[6].split(", ")))
    )


def unordered(found):
    return found and [set(field) if isinstance(field, tuple) else field for field in structs.astuple(found)]


@pytest.mark.parametrize(("statement", "answer"), CASES, ids=[case[0] for case in CASES])
def test_statement_gets_its_draft(statement, answer):
    assert unordered(draft(statement, DIRECTORY)) == unordered(expected(answer))


@pytest.mark.parametrize(
    "statement",
    [
        "Vendor laptops may under no circumstances restart an RTU.",
        "Vendor laptops may no longer poll the RTUs.",
        "Vendor laptops may be barred from polling the RTUs.",
        "Vendor laptops that restart an RTU may face disciplinary action.",
        "Restarting an RTU from a vendor laptop can cause an outage and is not tolerated.",
        "No vendor laptop is allowed to poll an RTU.",
        "Permission for vendor laptops to poll the RTUs has been withdrawn.",
        "Vendor laptops are allowed no access to the RTUs.",
        "Vendor laptops may neither read nor control the RTUs.",
        "Vendor laptops may poll the RTUs, although this is forbidden until further notice.",
        "It is not the case that vendor laptops may poll the RTUs.",
        "Only vendor laptops are forbidden to poll the RTUs.",
        "Vendor laptops may poll the RTUs " + "and so on " * 80 + "except that they must not.",
    ],
)
def test_a_denial_never_becomes_a_permission(statement):
    found = draft(statement, DIRECTORY)
    assert found is None or found.effect in ("deny", None)


WORDS = sorted({word for statement, _ in CASES for word in statement.split()})


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=4), max_size=25))
def test_any_jumble_of_words_drafts_only_known_names(words):
    found = draft(" ".join(words), DIRECTORY)
    assert found is None or all(DIRECTORY.targets(term) for term in found.terms)
