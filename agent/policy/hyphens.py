"""Whether a hyphen at a line's end belongs to the word, judged by how the document spells it elsewhere."""

import re
from itertools import pairwise

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_FIRST_PARTS = frozenset({"non", "self", "multi", "third", "two", "cross", "read", "write", "high", "low", "real"})
_LAST_PARTS = frozenset({"only", "based", "party", "site", "time", "term", "level", "related", "owned", "up", "to"})


class Hyphens:
    def __init__(self, lines: list[str]) -> None:
        self.words: set[str] = set()
        for above, line in pairwise(["", *lines]):
            words = _WORD.findall(line.lower())
            self.words.update(words[above.endswith("-") : len(words) - line.endswith("-")])
        breaks = [halves for above, below in pairwise(lines) if (halves := _halves(above, below))]
        # Word processors do not hyphenate unless asked to: there, every such hyphen is the writer's own.
        self.hyphenates = any(head + tail in self.words for head, tail in breaks) or not any(
            f"{head}-{tail}" in self.words for head, tail in breaks
        )

    def line_end(self, above: str, below: str) -> str:
        """`above` as it reads when `below` is appended."""
        if not above.endswith("-") or above.endswith((" -", "--")):
            return f"{above} "
        halves = _halves(above, below)
        if halves and halves[1] in ("and", "or") and "".join(halves) not in self.words:
            return f"{above} "
        return above[:-1] if halves and self._is_one_word(*halves) else above

    def _is_one_word(self, head: str, tail: str) -> bool:
        if f"{head}-{tail}" in self.words:
            return False
        if head + tail in self.words:
            return True
        is_compound = head in _FIRST_PARTS or tail in _LAST_PARTS or {head, tail} <= self.words
        return self.hyphenates and not is_compound


def _halves(above: str, below: str) -> tuple[str, str] | None:
    head = re.search(r"[A-Za-z]+(?=-$)", above[-40:]) if above.endswith("-") else None
    tail = re.match("[a-z]+", below) if head else None
    return (head[0].lower(), tail[0]) if head and tail else None
