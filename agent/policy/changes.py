"""The statements that a new version of a document adds, changes and removes."""

import re
from difflib import SequenceMatcher
from typing import Final, Literal

from msgspec import Struct

from agent.policy.statements import Statement

MIN_LIKENESS: Final = 0.5  # the share of their words that two wordings of one statement have in common
MAX_CANDIDATES: Final = 200  # new sentences, the nearest in order, that one old statement is compared with


class Change(Struct, frozen=True):
    kind: Literal["changed", "removed", "added"]
    old: Statement | None  # its rules are the ones affected
    new: Statement | None

    def words(self) -> list[tuple[str, str]]:
        """A changed statement in pieces, each "same", "removed" or "added"."""
        old, new = (side.text.split() if side else [] for side in (self.old, self.new))
        pieces = []
        for verb, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
            pieces.append(("same" if verb == "equal" else "removed", " ".join(old[start:end])))
            pieces.append(("added", "" if verb == "equal" else " ".join(new[new_start:new_end])))
        return [(kind, text) for kind, text in pieces if text]


def compare(old: list[Statement], new: list[Statement]) -> list[Change]:
    """Takes all sentences of each version, since the model may miss a statement's new wording."""
    before, after = ({sentence.text: sentence for sentence in side} for side in (old, new))
    gone = [sentence for text, sentence in before.items() if sentence.is_policy and text not in after]
    come = [sentence for text, sentence in after.items() if text not in before]
    pairs = _pair(gone, come)
    taken = {sentence.id for sentence in pairs.values()}
    return [
        *(Change("changed", sentence, pairs[sentence.id]) for sentence in gone if sentence.id in pairs),
        *(Change("removed", sentence, None) for sentence in gone if sentence.id not in pairs),
        *(Change("added", None, sentence) for sentence in come if sentence.is_policy and sentence.id not in taken),
    ]


def _pair(gone: list[Statement], come: list[Statement]) -> dict[int, Statement]:
    """By the old statement's id; the likest pairs are made first."""
    vocabularies = [_words(sentence) for sentence in come]
    candidates = []
    for position, sentence in enumerate(gone):
        words = _words(sentence)
        first = max(min(position * len(come) // len(gone) - MAX_CANDIDATES // 2, len(come) - MAX_CANDIDATES), 0)
        for index, others in enumerate(vocabularies[first : first + MAX_CANDIDATES], first):
            if (likeness := len(words & others) / len(words | others)) >= MIN_LIKENESS:
                candidates.append((-likeness, sentence.id, index))
    pairs: dict[int, Statement] = {}
    taken = set()
    for _, old_id, index in sorted(candidates):
        if old_id not in pairs and index not in taken:
            pairs[old_id] = come[index]
            taken.add(index)
    return pairs


def _words(sentence: Statement) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", sentence.text.lower()))
