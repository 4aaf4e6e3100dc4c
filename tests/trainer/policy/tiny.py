"""A BERT small enough to train in a test, which needs no download."""

import torch
from transformers import BertConfig, BertModel, BertTokenizerFast

from trainer.policy.network import Design
from trainer.policy.recipes import Recipe
from trainer.policy.sentences import Sentence
from trainer.policy.training import Schedule

WHO = ["operators", "vendors", "engineers", "visitors", "guards", "staff"]
WHAT = ["breaker", "relay", "gate", "server"]
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "only", "may", "must", "not", "open", "like", "the", *WHO, *WHAT]
SENTENCES = [
    Sentence(wording.format(who, what), label)
    for who in WHO
    for what in WHAT
    for wording, label in [("only {} may open the {}", True), ("{} like the {}", False)]
]


def bert():
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(WORDS), hidden_size=16, num_hidden_layers=2, num_attention_heads=2, intermediate_size=32
    )
    model = BertModel(config)
    for parameter in model.parameters():  # as after pretraining, no two tensors are equal
        parameter.data += 0.2 * torch.randn_like(parameter)
    return model


def save_encoder(folder):
    """A folder that loads as a pretrained model does."""
    bert().save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(WORDS))
    BertTokenizerFast(str(folder / "vocab.txt")).save_pretrained(folder)
    return folder


def recipe(encoder, epochs=12):
    return Recipe(Design(str(encoder), layers=2, frozen_layers=1, units=8), Schedule(epochs, 1e-2, 5e-2))
