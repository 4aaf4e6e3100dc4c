"""Scores sentences with a policy bundle: the probability that each is an access-control statement."""

from collections.abc import Sequence
from typing import Final, Self

import numpy as np
from tokenizers import Tokenizer

from agent.errors import UserError
from agent.models.bundle import Bundle
from agent.models.runtime import open_session

SCHEMA_VERSION: Final = 1
TOKENIZER: Final = "tokenizer.json"
INPUT: Final = "tokens"
OUTPUTS: Final = ("scores", "embedding")
CLASSES: Final = ("OTHER", "STATEMENT")

THRESHOLD: Final = 0.5  # every bundle is trained and measured at this one, so that their verdicts compare
MAX_TOKENS: Final = 128  # the most that the network sees in training: about 100 words
OVERLAP_TOKENS: Final = 32  # between the pieces of a longer sentence, so that a clause lies whole in one of them


class PolicyModel:
    """Safe to share between threads."""

    threshold: Final = THRESHOLD

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self._session = open_session(bundle, "policy")
        if bundle.manifest.schema_version != SCHEMA_VERSION:
            raise UserError(
                f"the policy model has schema {bundle.manifest.schema_version}; this dnpwatch runs {SCHEMA_VERSION}. "
                "Use the same release on the trainer and the gateway."
            )
        try:
            self.tokenizer = Tokenizer.from_buffer(bundle.files[TOKENIZER])
            self.tokenizer.no_padding()
            self.tokenizer.enable_truncation(MAX_TOKENS, stride=OVERLAP_TOKENS)
            self.probabilities(["Only operators may open a breaker."])
        except Exception as error:  # neither library's errors have a narrower base
            raise UserError("the bundle's tokenizer and graph cannot score a sentence. Export it again.") from error

    @classmethod
    def shipped(cls) -> Self:
        return cls(Bundle.shipped("policy"))

    def probabilities(self, sentences: Sequence[str]) -> list[float]:
        """One for each sentence. A sentence over `MAX_TOKENS` is read in pieces, and scores as its highest piece."""
        scored = {sentence: self._probability(sentence) for sentence in set(sentences)}
        return [scored[sentence] for sentence in sentences]

    def _probability(self, sentence: str) -> float:
        first = self.tokenizer.encode(sentence)
        return max(self._run(piece.ids) for piece in (first, *first.overflowing))

    def _run(self, tokens: list[int]) -> float:
        # One at a time: int8 takes its ranges from the whole batch, so neighbours would change a sentence's answer.
        (scores,) = self._session.run(OUTPUTS[:1], {INPUT: np.array([tokens], dtype=np.int64)})
        return float(scores[0, 1])
