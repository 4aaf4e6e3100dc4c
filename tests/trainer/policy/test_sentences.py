import pytest

from agent.errors import UserError
from trainer.policy.sentences import DEVELOPMENT, TRAINING, Scores, Sentence, read_sentences, score


def test_no_development_sentence_is_trained_on():
    training, development = ({s.text.casefold() for s in read_sentences(path)} for path in (TRAINING, DEVELOPMENT))
    assert development
    assert not training & development


def test_scores_count_statements_as_the_positive_class():
    sentences = [Sentence("", label) for label in (True, True, True, False, False)]
    assert score(sentences, [0.9, 0.1, 0.2, 0.8, 0.3]) == Scores(accuracy=0.4, recall=1 / 3, precision=0.5, f1=0.4)


def test_a_label_other_than_0_or_1_is_refused_with_its_line(tmp_path):
    path = tmp_path / "sentences.csv"
    path.write_text("Text;Label\nOnly staff may enter.;1\nWelcome.;2\n")
    with pytest.raises(UserError, match="line 3: label is '2'"):
        read_sentences(path)
