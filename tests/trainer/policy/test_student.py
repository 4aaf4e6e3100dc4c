import copy

import pytest
import torch

from agent.errors import UserError
from agent.policy.model import PolicyModel
from tests.trainer.policy.tiny import SENTENCES
from trainer.policy.student import from_bundle, to_bundle


def test_the_bundle_answers_as_the_network_at_any_length(trained, bundle):
    answers = PolicyModel(bundle).probabilities([sentence.text for sentence in SENTENCES])
    assert answers == pytest.approx(trained.probabilities(SENTENCES), abs=0.03)


def test_every_weight_comes_back_from_the_graph_within_rounding(trained, bundle):
    restored = from_bundle(bundle).state_dict()
    for name, original in trained.network.state_dict().items():
        assert (restored[name] - original).abs().max() <= original.abs().max() / 100, name


def test_a_broken_network_is_not_exported(trained):
    broken = copy.deepcopy(trained.network)
    broken.output.bias.data.fill_(torch.nan)
    with pytest.raises(UserError, match="not exported"):
        to_bundle(broken, trained.tokenizer, SENTENCES)
