import msgspec
import pytest

from agent.errors import UserError
from agent.models.bundle import GRAPH, Bundle, shipped_path
from agent.policy.model import PolicyModel

STATEMENT = "Only the night supervisor may reclose the Elm Street feeder."
OTHER = "The Elm Street feeder was rebuilt after the flood."


@pytest.fixture(scope="module")
def model():
    return PolicyModel.shipped()


def test_the_shipped_model_tells_a_statement_from_a_description_and_a_duty(model):
    statement, *others = model.probabilities([STATEMENT, OTHER, "Supervisors must review this plan every year."])
    assert statement > model.threshold > max(others)


def test_the_shipped_bundle_is_at_most_25_mb():
    assert shipped_path("policy").stat().st_size <= 25_000_000


def test_a_sentence_scores_the_same_alone_and_in_a_batch(model):
    sentences = [STATEMENT, OTHER * 5, "Scope", STATEMENT]
    assert model.probabilities(sentences) == [model.probabilities([sentence])[0] for sentence in sentences]


def test_the_end_of_a_long_sentence_is_read(model):
    preamble = "The river rose in the spring, and the feeder was rebuilt after the flood, " * 13
    without, with_statement = model.probabilities([preamble, preamble + STATEMENT])
    assert with_statement > model.threshold > without


def test_text_without_words_is_no_statement(model):
    assert max(model.probabilities(["", " ", "\0", "§ — 12"])) < model.threshold
    assert model.probabilities([]) == []


def test_a_bundle_of_a_newer_schema_is_refused(model):
    manifest = msgspec.structs.replace(model.bundle.manifest, schema_version=2)
    with pytest.raises(UserError, match="schema 2"):
        PolicyModel(Bundle.build(manifest, model.bundle.files))


def test_a_bundle_without_its_tokenizer_is_refused(model):
    with pytest.raises(UserError, match="cannot score a sentence"):
        PolicyModel(Bundle.build(model.bundle.manifest, {GRAPH: model.bundle.files[GRAPH]}))
