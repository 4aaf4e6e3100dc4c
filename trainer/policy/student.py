"""The student as a bundle, and back. A bundle describes its own network, so a site trainer downloads nothing."""

import copy
from collections.abc import Sequence

import msgspec
import torch
from tokenizers import Tokenizer
from transformers import BertConfig, BertModel

from agent.models.bundle import Bundle
from agent.policy.model import PolicyModel
from exporter.policy import export_policy, float_weights
from trainer.policy.network import Design, Network, best_device
from trainer.policy.sentences import Scores, Sentence, score

CHECK_SENTENCES = 64  # enough to show a broken export, in about a second
_BERT_SHAPE = ("vocab_size", "hidden_size", "num_attention_heads", "intermediate_size", "max_position_embeddings")


def to_bundle(network: Network, tokenizer: Tokenizer, sentences: Sequence[Sentence]) -> Bundle:
    settings = msgspec.structs.asdict(network.design) | {name: getattr(network.config, name) for name in _BERT_SHAPE}
    check = [sentence.text for sentence in sentences[:CHECK_SENTENCES]]
    return export_policy(copy.deepcopy(network).cpu(), tokenizer, settings, check)


def from_bundle(bundle: Bundle) -> Network:
    settings = bundle.manifest.settings
    design = msgspec.convert(settings, Design)
    config = BertConfig.from_dict({name: settings[name] for name in _BERT_SHAPE}, num_hidden_layers=design.layers)
    network = Network(BertModel(config, add_pooling_layer=False), design)  # type: ignore[no-untyped-call]
    weights = float_weights(bundle)
    network.load_state_dict({name: torch.tensor(weights[name]) for name in network.state_dict()})
    return network.to(best_device())


def score_bundle(bundle: Bundle, sentences: Sequence[Sentence]) -> Scores:
    """As a gateway would run it."""
    return score(sentences, PolicyModel(bundle).probabilities([sentence.text for sentence in sentences]))
