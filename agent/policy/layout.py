"""Positioned lines to blocks, for the formats that keep no paragraphs: PDF and plain text.

Lines that lie directly under one another form a stack: a run of one column, or a table cell. Running headers are
dropped, each stack is cut into paragraphs, and a paragraph that a page or a column broke is joined up again.
Distances are in points from the top left, and thresholds in ems.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

from agent.policy import wording
from agent.policy.document import Block
from agent.policy.hyphens import Hyphens

MARGIN = 0.13  # of the page's height, at top and bottom: where running headers lie
PAGE_NUMBER_MARGIN = 0.2
MAX_HEADER_LINES = 4
LOOK_BACK = 12  # stacks or paragraphs: the cells of a table row, or a page's footnotes
FULL_LINE = 0.87  # of the column's width, with the next word added; less means that the writer broke the line
MIN_COLUMN_CHARACTERS = 25  # narrower text is a table cell, which a full line does not show to go on
MAX_CELL_LINES = 20  # a longer stack beside another is a column
MAX_LABEL_WORDS = 3  # a cell with so few may end without a stop
SINGLE_SPACING = 1.2
HEADING_SIZE = 1.12  # of the body's
PAGE_NUMBER = re.compile(r"[-\u2013\[ ]*(?:page )?(?:\d{1,4}|[ivx]{1,4})(?: ?(?:of|/) ?\d{1,4})?[-\u2013\] ]*", re.I)


@dataclass(slots=True)
class Line:
    """Words on one baseline with no wide gap between them."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    bold: bool = False


@dataclass
class Page:
    number: int
    height: float
    lines: list[Line]


@dataclass
class _Paragraph:
    lines: list[Line]
    page: int
    margin: float  # the right edge of its column
    ends_column: bool = False
    in_cell: bool = False
    is_lowest: bool = False  # no body text lies under it on its page
    rest: list["_Paragraph"] = field(default_factory=list)  # its parts in later columns and pages

    @property
    def tail(self) -> "_Paragraph":
        return self.rest[-1] if self.rest else self


def arrange(pages: list[Page]) -> list[Block]:
    lines = [line for page in pages for line in page.lines]
    if not lines:
        return []
    pitch = _usual_pitch(lines)
    stacked = _without_running_headers(pages, [_stacks(page.lines, pitch) for page in pages])
    margins = _right_margins(pages)
    cuts = (_cut(page, stacks, margins.get(page.height, 0)) for page, stacks in zip(pages, stacked, strict=True))
    paragraphs = _rejoin([part for cut in cuts for part in cut])
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[round(line.size, 1)] += len(line.text)
    body_size = sizes.most_common(1)[0][0]
    hyphens = Hyphens([line.text for line in lines])
    blocks = [_block(paragraph, body_size, hyphens) for paragraph in paragraphs]
    _mark_indented_items(paragraphs, blocks)
    return blocks


def _usual_pitch(lines: list[Line]) -> float:
    """The distance between the baselines of a paragraph."""
    steps = Counter(
        round((below.baseline - above.baseline) / above.size, 1)
        for above, below in pairwise(lines)
        if below.text[0].islower() and 0.8 < (below.baseline - above.baseline) / above.size < 2.6
    )
    steps[SINGLE_SPACING] += 2  # one stray step shows nothing
    return steps.most_common(1)[0][0]


def _right_margins(pages: list[Page]) -> dict[float, float]:
    """By page height, since a document may turn some pages sideways."""
    rights: dict[float, list[float]] = defaultdict(list)
    for page in pages:
        rights[page.height] += [line.right for line in page.lines]
    return {height: sorted(found)[len(found) * 9 // 10] for height, found in rights.items() if found}


def _stacks(lines: list[Line], pitch: float) -> list[list[Line]]:
    """Columns may be drawn line by line, but a line that is drawn after a lower one starts a new cell or column."""
    stacks: list[list[Line]] = []
    drawn = [line for line in lines if not wording.is_contents_entry(line.text)]
    for previous, line in zip(drawn[:1] + drawn, drawn, strict=False):
        stack = next((stack for stack in reversed(stacks[-LOOK_BACK:]) if _lies_under(stack[-1], line)), None)
        step = (line.baseline - stack[-1].baseline) / stack[-1].size if stack else 0
        if stack and 0.5 < step < max(pitch * 1.2, 1.45) and previous.baseline < line.baseline + line.size / 2:
            stack.append(line)
        else:
            stacks.append([line])
    return stacks


def _without_running_headers(pages: list[Page], stacked: list[list[list[Line]]]) -> list[list[list[Line]]]:
    def pattern(page: Page, stack: list[Line]) -> str | None:
        inset = min(stack[-1].baseline, page.height - stack[0].baseline) / page.height
        text = " ".join(line.text for line in stack)
        if inset < PAGE_NUMBER_MARGIN and PAGE_NUMBER.fullmatch(text):
            return ""
        if inset > MARGIN or len(stack) > MAX_HEADER_LINES:
            return None
        # Sentences that differ in a number are different sentences.
        return text if wording.has_stop(text) and "page" not in text.lower() else re.sub(r"\d+", "#", text)

    patterns = [[pattern(page, stack) for stack in stacks] for page, stacks in zip(pages, stacked, strict=True)]
    counts = Counter(found for of_page in patterns for found in set(of_page) if found is not None)
    running = {"", *(found for found, count in counts.items() if count >= (2 if len(pages) <= 5 else 3))}
    return [
        [stack for stack, found in zip(stacks, of_page, strict=True) if found not in running]
        for stacks, of_page in zip(stacked, patterns, strict=True)
    ]


def _cut(page: Page, stacks: list[list[Line]], page_margin: float) -> list[_Paragraph]:
    paragraphs = []
    for index, stack in enumerate(stacks):
        margin = _margin(stack, stacks[max(index - LOOK_BACK, 0) : index + LOOK_BACK], page_margin)
        paragraphs.append(_Paragraph([stack[0]], page.number, margin))
        for above, below in pairwise(stack):
            if _starts_paragraph(above, below, margin):
                paragraphs.append(_Paragraph([], page.number, margin))
            paragraphs[-1].lines.append(below)
        last, later = stack[-1], [other[0] for other in stacks[index + 1 : index + LOOK_BACK]]
        paragraphs[-1].is_lowest = not any(_lies_under(last, line) and line.size > 0.93 * last.size for line in later)
        paragraphs[-1].in_cell = _is_cell(stack, stacks[max(index - 1, 0) : index + 2])
        if later and later[0].left > last.right and not paragraphs[-1].in_cell:
            is_justified = len(stack) > 1 and abs(stack[-2].right - last.right) < 0.1 * last.size
            paragraphs[-1].ends_column = is_justified or last.baseline - later[0].baseline > page.height / 3
    return paragraphs


def _is_cell(stack: list[Line], adjacent: list[list[Line]]) -> bool:
    """A row's cells start level and are drawn in turn, where a page's columns are cut into stacks that are not."""
    top = stack[0]
    is_level = any(other is not stack and abs(other[0].baseline - top.baseline) < top.size / 2 for other in adjacent)
    return is_level and len(stack) <= MAX_CELL_LINES


def _lies_under(above: Line, line: Line) -> bool:
    return line.baseline > above.baseline and line.left < above.right and above.left < line.right


def _margin(stack: list[Line], nearby: list[list[Line]], page_margin: float) -> float:
    """The stack's own right edge where its lines wrap or another column lies beside it, and otherwise the page's."""
    right = max(line.right for line in stack)
    if any(line.text[0].islower() and not wording.MARKER.match(line.text) for line in stack[1:]):
        return right
    top, bottom = stack[0].baseline - stack[0].size, stack[-1].baseline + stack[-1].size
    level = [other[0] for other in nearby if other[0].baseline < bottom and other[-1].baseline > top]
    return right if any(line.left > right or line.right < stack[0].left for line in level) else page_margin


def _starts_paragraph(above: Line, below: Line, margin: float) -> bool:
    marker = wording.MARKER.match(below.text)
    closed = wording.is_closed(above.text)
    full = _is_full(above, below, margin)
    if marker and (marker["bullet"] or closed or not full or wording.MARKER.match(above.text)):
        return True
    if closed:
        return not full or (wording.has_pause(above.text) and below.left > above.left + above.size / 2)
    if _runs_on(above, below):
        return False
    return not full or not _same_size(above, below) or (above.bold and not below.bold)


def _is_full(line: Line, following: Line, margin: float) -> bool:
    next_word = (len(following.text.split()[0]) + 1) * line.size * 0.55
    return line.right + next_word - line.left >= FULL_LINE * (margin - line.left)


def _same_size(one: Line, other: Line) -> bool:
    return abs(one.size - other.size) < 0.07 * one.size


def _rejoin(parts: list[_Paragraph]) -> list[_Paragraph]:
    paragraphs: list[_Paragraph] = []
    for part in parts:
        if start := _broken_start(part, paragraphs[-LOOK_BACK:]):
            start.rest.append(part)
        else:
            paragraphs.append(part)
    return paragraphs


def _broken_start(part: _Paragraph, recent: list[_Paragraph]) -> _Paragraph | None:
    """The earlier paragraph that `part` continues. Footnotes and other cells of its row may lie between them."""
    first = part.lines[0]
    if wording.MARKER.match(first.text):
        return None
    peers = [paragraph for paragraph in reversed(recent) if _same_size(paragraph.tail.lines[-1], first)]
    is_top = all(first.baseline < each.lines[0].baseline + first.size for each in recent if each.page == part.page)
    for paragraph in peers:
        if paragraph.tail.page == part.page - 1 and _goes_overleaf(paragraph.tail, first, is_top):
            return paragraph
    return peers[0] if peers and _goes_on(peers[0].tail, part, peers[0] is recent[-1]) else None


def _goes_overleaf(tail: _Paragraph, first: Line, is_top: bool) -> bool:
    """From the foot of one page to the same column of the next."""
    last = tail.lines[-1]
    if wording.is_closed(last.text) or not tail.is_lowest or abs(last.left - first.left) > first.size:
        return False
    is_prose = sum(len(line.text.split()) for line in tail.lines) > MAX_LABEL_WORDS
    return _runs_on(last, first) or (tail.in_cell and is_prose and is_top and _is_full(last, first, tail.margin))


def _goes_on(tail: _Paragraph, part: _Paragraph, is_adjacent: bool) -> bool:
    """Into the text that is drawn next: in another column, or under a gap."""
    last, first = tail.lines[-1], part.lines[0]
    if wording.is_closed(last.text):
        return False
    if (tail.page != part.page or tail.ends_column) and not tail.in_cell:
        is_wrapped = len(last.text) > MIN_COLUMN_CHARACTERS and _is_full(last, first, tail.margin)
        return _runs_on(last, first) or (is_wrapped and last.bold == first.bold)
    if first.baseline < last.baseline:
        return first.text[0].islower()
    return is_adjacent and _lies_under(last, first) and _runs_on(last, first)


def _runs_on(above: Line, below: Line) -> bool:
    return below.text[0].islower() or wording.dangles(above.text) or above.text.endswith("-")


def _block(paragraph: _Paragraph, body_size: float, hyphens: Hyphens) -> Block:
    pieces: list[str] = []
    pages = []
    length = 0
    for part in [paragraph, *paragraph.rest]:
        pages.append((length, part.page))
        for line in part.lines:
            if pieces:
                ending = hyphens.line_end(pieces[-1], line.text)
                length += len(ending) - len(pieces[-1])
                pieces[-1] = ending
            pieces.append(line.text)
            length += len(line.text)
    text = "".join(pieces)
    stands_out = all(line.bold or line.size > HEADING_SIZE * body_size for line in paragraph.lines)
    is_heading = stands_out and not wording.is_closed(text)
    return Block(text=text, pages=pages, is_heading=is_heading)


def _mark_indented_items(paragraphs: list[_Paragraph], blocks: list[Block]) -> None:
    """What is indented after a lead-in is its list, with or without markers."""
    lead_ins: list[Line] = []
    for paragraph, block in zip(paragraphs, blocks, strict=True):
        first = paragraph.lines[0]
        while lead_ins and not 0.5 < (first.left - lead_ins[-1].left) / first.size < 8:
            lead_ins.pop()
        block.depth = len(lead_ins)
        if block.text.endswith(":"):
            lead_ins.append(first)
