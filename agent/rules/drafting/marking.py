"""A sentence as plain words, with the inventory's names and any addresses picked out."""

import re
from itertools import takewhile
from typing import Final

from agent.errors import UserError
from agent.rules.directory import ANY, Directory

MAX_NAME_WORDS: Final = 8

_TOKEN: Final = re.compile(r"\d+(?:\.\d+){3}(?:/\d+)?|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:/]+|[^\W_]+|[,;:()~]")
_RANGE: Final = r"\d+(?:(?: ?[-\u2013] ?| (?:to|through) )\d+)?"
_POINTS: Final = re.compile(
    rf"(?<!set )(?<!set-)\b(?:point (?:index(?:es)?|indices|numbers?|range)|points?|outputs?|index(?:es)?|indices) "
    rf"({_RANGE}(?:(?:,? and |,? or |, ){_RANGE})*)\b",
    re.IGNORECASE,
)
_SPELLED_OUT: Final = (
    (r"\bhttps?://\S+", "a website"),
    (r"['\u2019]s\b", ""),
    (r"\bcan['\u2019]?t\b|\bcannot\b", "can not"),
    (r"\b(?:won|shan)['\u2019]t\b", "shall not"),
    (r"n['\u2019]t\b", " not"),
    (r"\b(?:read|view|monitor(?:ing)?)[- ]only\b(?! (?:from|on|at|the|between|during|if|when|with|by))", "readonly"),
    (r"\bset[- ]point", "setpoint"),
    (r"\bno[- ]one\b", "nobody"),
    (r"\band/or\b|(?<=[a-z])/(?=[a-z])", " or "),
    (r"&", " and "),
    (r" [-\u2013] |—", " , "),
)
_VERB_FOLLOWS: Final = frozenset({"may", "must", "shall", "can", "not", "never", "be"})
_ALSO_VERBS: Final = frozenset({"switch", "monitor", "control", "access", "view"})


def take_points(text: str) -> tuple[str, str]:
    """The text with just "points" where it gave indexes, and the indexes."""
    ranges = [re.findall(r"\d+", found) for listed in _POINTS.findall(text) for found in re.findall(_RANGE, listed)]
    return _POINTS.sub("points", text), ", ".join(map("-".join, ranges)) or ANY


class Marked:
    """`text` is lower-case words between single spaces, in which `@2` stands for `terms[2]`."""

    def __init__(self, sentence: str, directory: Directory) -> None:
        self.directory = directory
        self.terms: list[str] = []
        for pattern, plain in _SPELLED_OUT:
            sentence = re.sub(pattern, plain, sentence, flags=re.IGNORECASE)
        tokens = _TOKEN.findall(sentence)
        is_shouted = sentence.isupper()
        # These name one particular thing.
        self.proper = {word.lower() for word in tokens[1:] if not (word.islower() or (is_shouted and word.isalpha()))}
        words: list[str] = []
        position = 0
        while position < len(tokens):
            word = tokens[position].lower()
            term, length = self._term_at(tokens, position)
            is_plain_word = word == "a" or (word in _ALSO_VERBS and words and words[-1] in _VERB_FOLLOWS)
            if term and not (length == 1 and is_plain_word):
                words.append(f"@{len(self.terms)}")
                self.terms.append(term)
                position += length
            else:
                words.append(word)
                position += 1
        self.text = " ".join(words)

    def term(self, word: str) -> str | None:
        return self.terms[int(word[1:])] if word.startswith("@") else None

    def _term_at(self, tokens: list[str], position: int) -> tuple[str | None, int]:
        if not tokens[position].isalnum():
            try:
                return (self.directory.spelling(tokens[position]) if len(tokens[position]) > 2 else None), 1
            except UserError:
                return None, 1
        return self.directory.leading_name(takewhile(str.isalnum, tokens[position : position + MAX_NAME_WORDS]))
