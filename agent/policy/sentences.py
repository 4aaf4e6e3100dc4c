"""Blocks to whole sentences. A list item that only completes its lead-in is joined to it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from agent.policy import wording
from agent.policy.document import Block, Sentence

MAX_SENTENCE_CHARACTERS = 2_000  # longer runs are unpunctuated data, and are cut at a space
MAX_LEAD_IN_CHARACTERS = 600  # each item repeats its lead-in
MAX_HEADING_CHARACTERS = 200
MIN_WORDS = 3  # without a full stop, fewer are a label or a table value

_BOUNDARY = re.compile(r"[.!?][\"'”\u2019)\]]{0,3} (?=[\"'“\u2018(\[]?[A-Z0-9§])")
_ABBREVIATION = re.compile(
    r"(?:\b(?:[A-Za-z]\.[A-Za-z]|[Ss]ecs?|[Ff]igs?|[Rr]ef|[Rr]ev|[Aa]rt|[Pp]ara|[Vv]ol|approx|incl|cf|vs|viz|Mrs?|Ms"
    r"|Dr|St|Pub|Stat|Dept|pp?)|Pub\. L)$"
)
_NUMBER_NEXT = re.compile(r"\b(?:[Nn]os?|[Ee]xt|[Tt]el|[Mm]ax|[Mm]in|Jan|Feb|Mar|Apr|Aug|Sept?|Oct|Nov|Dec)\. \d")
_CLOCK_ENDS_SENTENCE = re.compile(r"[ap]\.m\. (?![A-Z]{2}|\w+day|Eastern|Central|Mountain|Pacific)[A-Z]")
_ITEM_ENDING = re.compile(r"(?:[;,] ?(?:and|or|and/or)?|[.:])$")
_CONTENTS_TITLE = re.compile(r"(?:table of )?contents:?|list of (?:tables|figures)", re.IGNORECASE)
_ENDS_WITH_MODAL = re.compile(r"\b(?:may|must|shall|should|will|can|cannot|not|never)$")
_COMPLETED_BY_ITEMS = re.compile(r"\b(?:prohibited|forbidden|not (?:allowed|permitted)|must not|shall not|may not)\b")
_OPENS_WITH_ACT = re.compile(r"(?:\w+ing|[Tt]o) ")

_ItemKind = tuple[int, str]  # depth, and style of marker


@dataclass
class _LeadIn:
    sentence: Sentence
    kind: _ItemKind  # of the block that it ends
    item_kind: _ItemKind | None = None
    absorbed: bool = False


def split_blocks(blocks: Iterable[Block]) -> list[Sentence]:
    sentences: list[Sentence] = []
    lists = _Lists()
    heading = ""
    for number, block in enumerate(_without_contents(blocks)):
        if block.is_heading and wording.could_be_title(block.text) and not lists.awaits_item():
            heading = block.text[:MAX_HEADING_CHARACTERS]
            lists.close()
            continue
        found = [
            Sentence(text=text, page=_page_at(block, offset), heading=heading, paragraph=number)
            for offset, text in _split(block.text)
        ]
        if found:
            lists.take(block, found)
            sentences += found
    absorbed = {id(lead_in.sentence) for lead_in in lists.seen if lead_in.absorbed}
    return [sentence for sentence in sentences if id(sentence) not in absorbed and _is_sentence(sentence.text)]


def _without_contents(blocks: Iterable[Block]) -> Iterator[Block]:
    in_contents = False
    for block in blocks:
        text = block.text
        if _CONTENTS_TITLE.fullmatch(text):
            in_contents = True
        elif not wording.is_contents_entry(text):
            is_prose = wording.is_closed(text) or wording.has_finite_verb(text)
            if not text[-1].isdigit() and (block.is_heading or is_prose):
                in_contents = False
            if not in_contents:
                yield block


def _split(text: str) -> Iterator[tuple[int, str]]:
    start = len(text) - len(wording.without_marker(text))
    ends = [match.end() for match in _BOUNDARY.finditer(text, start) if _ends_sentence(text, match.start())]
    for end in [*ends, len(text)]:
        while end - start > MAX_SENTENCE_CHARACTERS:
            limit = start + MAX_SENTENCE_CHARACTERS
            cut = text.rfind(" ", start + MAX_SENTENCE_CHARACTERS // 2, limit) + 1 or limit
            yield start, text[start:cut].strip()
            start = cut
        if sentence := wording.without_marker(text[start:end]).strip():
            yield start, sentence
        start = end


def _ends_sentence(text: str, stop: int) -> bool:
    if text[stop : stop + 2] != ". " or _CLOCK_ENDS_SENTENCE.match(text, max(stop - 3, 0)):
        return True
    start = max(stop - 8, 0)
    return not (_ABBREVIATION.search(text, start, stop) or _NUMBER_NEXT.search(text, start, stop + 3))


def _page_at(block: Block, offset: int) -> int | None:
    return max((page for start, page in block.pages if start <= offset), default=None)


def _is_sentence(text: str) -> bool:
    words = sum(any(map(str.isalpha, word)) for word in text.split())
    return words >= MIN_WORDS - wording.has_stop(text)


class _Lists:
    """Follows nested lists, and completes each item with the lead-in that it continues."""

    def __init__(self) -> None:
        self.open: list[_LeadIn] = []
        self.seen: list[_LeadIn] = []
        self.last_letter = ""

    def close(self) -> None:
        self.open.clear()

    def awaits_item(self) -> bool:
        """After "Vendors must not:", whatever comes next is an item, however it is set."""
        last = self.open[-1] if self.open else None
        return bool(last and not last.absorbed and _ENDS_WITH_MODAL.search(last.sentence.text.removesuffix(":")))

    def take(self, block: Block, sentences: list[Sentence]) -> None:
        kind = (block.depth, self._marker_style(block.text))
        first, last = sentences[0], sentences[-1]
        leads_on = last.text.endswith((":", "—")) or (wording.dangles(last.text) and not wording.has_pause(last.text))
        lead_in = self._lead_in_of(kind, first.text)
        if lead_in and _continues(lead_in.sentence.text, first.text):
            ending = ":" if leads_on and first is last else "."
            first.text = _join(lead_in.sentence.text, _ITEM_ENDING.sub("", first.text).rstrip("—")) + ending
            lead_in.absorbed = True
        if leads_on and " " in last.text and len(last.text) <= MAX_LEAD_IN_CHARACTERS:
            self.open.append(_LeadIn(last, kind))
            self.seen.append(self.open[-1])

    def _lead_in_of(self, kind: _ItemKind, text: str) -> _LeadIn | None:
        if kind == (0, ""):
            is_bare_item = self.open and _is_incomplete(self.open[-1].sentence.text) and not wording.has_stop(text)
            if not (text[0].islower() or ((is_bare_item or self.awaits_item()) and not wording.has_finite_verb(text))):
                self.close()
            kind = (0, "unmarked")
        if self.open and self.open[-1].item_kind is None and self.open[-1].kind != kind:
            self.open[-1].item_kind = kind
        for level in reversed(range(len(self.open))):
            if self.open[level].item_kind == kind:
                del self.open[level + 1 :]
                return self.open[level]
            if self.open[level].kind == kind:
                del self.open[level:]
        return None

    def _marker_style(self, text: str) -> str:
        """The marker with its count taken out, so that `(a)` and `(b)` are equal, and differ from `(ii)` and `2.1`."""
        marker = wording.MARKER.match(text)
        if marker is None:
            return ""
        label = marker[0].strip().replace(")(", ") (").split()[-1]
        if marker["bullet"]:
            return label
        count = label.strip("().")
        follows_letter = len(count) == 1 and self.last_letter == chr(ord(count) - 1)
        if re.fullmatch("[ivx]+", count) and not follows_letter:
            return label.replace(count, "i")
        if len(count) == 1 and count.islower():
            self.last_letter = count
        return re.sub("[A-Z]+", "A", re.sub("[a-z]+", "a", re.sub(r"\d+", "1", label)))


def _is_incomplete(lead_in: str) -> bool:
    return wording.dangles(lead_in.rstrip(":—").rstrip().lower())


def _continues(lead_in: str, item: str) -> bool:
    if _is_incomplete(lead_in) or item[0].islower():
        return True
    if _COMPLETED_BY_ITEMS.search(lead_in) and _OPENS_WITH_ACT.match(item):
        return True
    return not wording.has_finite_verb(item)


def _join(lead_in: str, item: str) -> str:
    if _is_incomplete(lead_in):
        lead_in = lead_in.rstrip(":—").rstrip()
    if _ENDS_WITH_MODAL.search(lead_in) and item[1:2].islower():
        item = item[0].lower() + item[1:]
    return f"{lead_in} {item}"
