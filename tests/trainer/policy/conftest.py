import pytest
import torch

from tests.trainer.policy import tiny
from trainer.policy.runs import Run
from trainer.policy.student import to_bundle

torch.set_num_threads(1)


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return tiny.save_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def trained(encoder, tmp_path_factory):
    run = Run(tiny.recipe(encoder), tiny.SENTENCES, tmp_path_factory.mktemp("run"))
    run.fit(tiny.SENTENCES)
    return run


@pytest.fixture(scope="session")
def bundle(trained):
    return to_bundle(trained.network, trained.tokenizer, tiny.SENTENCES)
