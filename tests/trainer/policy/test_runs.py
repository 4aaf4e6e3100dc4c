import numpy as np
import pytest

from agent.errors import UserError
from tests.trainer.policy.tiny import SENTENCES, recipe
from trainer.policy import training
from trainer.policy.network import HEADS, Network
from trainer.policy.runs import Run
from trainer.policy.sentences import Sentence, score


@pytest.mark.parametrize("clients", [1, 3])
@pytest.mark.parametrize("head", HEADS)
def test_each_head_learns_centrally_and_federated(encoder, tmp_path, head, clients):
    run = Run(recipe(encoder).with_head(head), SENTENCES, tmp_path)
    run.fit(SENTENCES, clients)
    assert score(SENTENCES, run.probabilities(SENTENCES)).f1 > 0.9


def test_a_stopped_run_resumes_to_the_same_weights(encoder, trained, tmp_path, monkeypatch):
    train_epoch, epochs = training.train_epoch, []

    def stop_once_in_the_third(network, examples, schedule, epoch):
        epochs.append(epoch)
        if epochs == [0, 1, 2]:
            raise KeyboardInterrupt
        return train_epoch(network, examples, schedule, epoch)

    monkeypatch.setattr(training, "train_epoch", stop_once_in_the_third)
    with pytest.raises(KeyboardInterrupt):
        Run(recipe(encoder), SENTENCES, tmp_path).fit(SENTENCES)
    monkeypatch.delattr(Network, "frozen")  # its output was saved too
    resumed = Run(recipe(encoder), SENTENCES, tmp_path)
    resumed.fit(SENTENCES)
    assert epochs == [0, 1, 2, *range(2, 12)]
    np.testing.assert_equal(resumed.network.weights(), trained.network.weights())


def test_other_labels_do_not_resume_an_earlier_run(encoder, trained):
    opposite = [Sentence(sentence.text, not sentence.label) for sentence in SENTENCES]
    run = Run(recipe(encoder), opposite, trained.folder)
    run.fit(opposite)
    assert score(opposite, run.probabilities(opposite)).f1 == 1


def test_a_student_doubts_labels_that_its_teacher_contradicts(encoder, trained, tmp_path):
    all_yes = [Sentence(sentence.text, True) for sentence in SENTENCES]
    student = Run(recipe(encoder), all_yes, tmp_path)
    student.distil(trained, all_yes)
    statement, other = student.probabilities(SENTENCES[:2])
    assert statement > 0.85
    assert 0.35 < other < 0.75


def test_a_missing_encoder_is_named(tmp_path):
    with pytest.raises(UserError, match="could not be loaded"):
        Run(recipe(tmp_path), SENTENCES, tmp_path)
