"""Plain text, laid out as a typewriter would so that wrapped lines, columns and page headers read as a PDF's do."""

import re
from collections.abc import Iterator
from itertools import pairwise

from agent.policy import wording
from agent.policy.document import Block
from agent.policy.layout import MARGIN, PAGE_NUMBER, Line, Page, arrange

CHARACTER_WIDTH = 0.55  # ems
LINE_HEIGHT = 1.2
HEADER_ROWS = 5  # at a page's top and bottom
MIN_PAGE_ROWS = 15  # numbers closer together than this are a list, not page numbers

_CELL = re.compile(r"[^\s|│]+(?: {1,2}[^\s|│]+)*")
_RULER = re.compile(r"[-=_*~+|#─═\s]*")
_SMALL_WORDS = frozenset({"a", "an", "and", "as", "at", "by", "for", "from", "in", "of", "on", "or", "the", "to"})


def read_plain(text: str) -> list[Block]:
    """Pages end at form feeds, or else at rising page numbers. Only form feeds give numbers that can be cited."""
    sheets = [sheet.splitlines() for sheet in text.rstrip().split("\f")]
    is_paged = len(sheets) > 1
    sheets = sheets if is_paged else list(_at_page_numbers(sheets[0]))
    blocks = arrange([_page(rows, number) for number, rows in enumerate(sheets, 1)])
    for block in blocks:
        block.is_heading = block.is_heading or (not block.depth and _looks_like_title(block.text))
        if not is_paged:
            block.pages = []
    return blocks


def _at_page_numbers(rows: list[str]) -> Iterator[list[str]]:
    numbered = [
        (index, int(digits[0]))
        for index, row in enumerate(rows)
        if PAGE_NUMBER.fullmatch(row.strip()) and (digits := re.search(r"\d+", row))
    ]
    ends = {
        index
        for (first, number), (second, following) in pairwise(numbered)
        if following == number + 1 and second - first >= MIN_PAGE_ROWS
        for index in (first, second)
    }
    for start, end in pairwise([-1, *sorted(ends), len(rows)]):
        yield rows[start + 1 : end]


def _page(rows: list[str], number: int) -> Page:
    lines = []
    for index, (row, below) in enumerate(pairwise([*rows, ""])):
        underlined = len(below.strip()) > 2 and not below.strip().strip("=-")
        if not _RULER.fullmatch(row):
            lines += _cells(row.expandtabs(), index * LINE_HEIGHT, underlined)
    if not lines:
        return Page(number, 1, [])
    # Blank paper is added above and below, so that just the first and last rows lie in the page's margins.
    top, span = lines[0].baseline, lines[-1].baseline - lines[0].baseline
    inset = min((HEADER_ROWS - 0.5) * LINE_HEIGHT, span / 4)
    height = max(span - 2 * inset, 1) / (1 - 2 * MARGIN)
    for line in lines:
        line.baseline += MARGIN * height - inset - top
    return Page(number, height, lines)


def _cells(row: str, baseline: float, underlined: bool) -> list[Line]:
    cells: list[Line] = []
    for match in _CELL.finditer(row):
        text, right = " ".join(match[0].split()), match.end() * CHARACTER_WIDTH
        if cells and wording.is_marker(cells[-1].text):
            cells[-1].text += f" {text}"
            cells[-1].right = right
        else:
            cells.append(Line(text, match.start() * CHARACTER_WIDTH, right, baseline, 1, underlined))
    return cells


def _looks_like_title(text: str) -> bool:
    words = [word for word in wording.without_marker(text).split() if word[0].isalpha() and word not in _SMALL_WORDS]
    marker = wording.MARKER.match(text)
    if not words or text.startswith(("[", "(")) or wording.is_closed(text) or (marker and not marker["number"]):
        return False
    is_numbered = text[0].isdigit() and not wording.has_finite_verb(text)
    return is_numbered or all(word[0].isupper() for word in words)
