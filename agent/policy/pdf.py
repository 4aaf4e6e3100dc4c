"""PDF files, read by PDFium."""

import ctypes
import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import pypdfium2
from pypdfium2 import raw

from agent.errors import UserError
from agent.policy import wording
from agent.policy.document import MAX_PAGES, Block
from agent.policy.layout import Line, Page, arrange

MIN_PAGE_CHARACTERS = 200  # a scanner's stamp or a running header on a picture is not the page's text
MIN_SCAN_AREA = 0.3  # of the page
MAX_SHAPES = 2_000  # searched for bullets on one page; more are a drawing
MAX_INDENT = 5  # ems from a clause's number to its text; further off, it is a table's first cell
CELL_GAP = 0.9  # ems between words that may part two table cells

_WORD = re.compile(r"[^\s\x00\x02]+\x02?")  # PDFium gives a line's last hyphen as U+0002, with no break after it
_BOLD_FONT = re.compile(rb"bold|black|heavy|CMBX|SFBX", re.IGNORECASE)


def read_pdf(content: bytes) -> tuple[list[Block], list[str]]:
    """The blocks, and a warning that names any pages that were not read."""
    try:
        pdf = pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UserError("the PDF is encrypted. Save a copy without the password.") from error
        raise UserError("the PDF is damaged and cannot be opened. Export or copy it again.") from error
    if len(pdf) > MAX_PAGES:
        raise UserError(f"the PDF is too large: {len(pdf):,} pages, and the limit is {MAX_PAGES:,}. Split it.")
    pages, scanned = [], []
    for number in range(1, len(pdf) + 1):
        try:
            source = pdf[number - 1]
            page = _read_page(source, number)
        except pypdfium2.PdfiumError as error:
            raise UserError(f"the PDF is damaged at page {number}. Export or copy it again.") from error
        if sum(len(line.text) for line in page.lines) < MIN_PAGE_CHARACTERS and _is_picture(source):
            scanned.append(number)
        pages.append(page)
        source.close()
    if scanned and not any(len(line.text.split()) > 5 for page in pages for line in page.lines):
        raise UserError("the PDF is scanned: its pages are pictures with no text. Run it through OCR first.")
    warning = f"Not read, because scanned: {_page_list(scanned)}. Run the file through OCR to include everything."
    return arrange(pages), [warning] if scanned else []


def _is_picture(page: pypdfium2.PdfPage) -> bool:
    images = (image.get_bounds() for image in page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE]))
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in images)
    return bool(area > MIN_SCAN_AREA * math.prod(page.get_size()))


def _page_list(numbers: list[int]) -> str:
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][-1] == number - 1:
            runs[-1][1:] = [number]
        else:
            runs.append([number])
    return ("page " if len(numbers) == 1 else "pages ") + ", ".join("-".join(map(str, run)) for run in runs)


def _read_page(page: pypdfium2.PdfPage, number: int) -> Page:
    """Text in the page's main direction, which leaves out watermarks and stamps set at an angle."""
    left, bottom, right, top = page.get_bbox()
    words = list(_words(page.get_textpage()))
    direction = Counter(angle for angle, _ in words).most_common(1)[0][0] if words else 0
    corners = [_turn(x, y, direction)[1] for x, y in ((left, bottom), (right, top))]
    upright = [word for angle, word in words if angle == direction]
    for word in upright:
        word.baseline -= min(corners)
    lines: list[Line] = []
    for row in _rows(upright):
        is_justified = lines and abs(lines[-1].left - row[0].left) + abs(lines[-1].right - row[-1].right) < 1
        lines += [_line(row)] if is_justified else _cells(row)
    _add_drawn_bullets(page, lines, top)
    return Page(number, abs(corners[1] - corners[0]), lines)


def _add_drawn_bullets(page: pypdfium2.PdfPage, lines: list[Line], page_top: float) -> None:
    """Browsers draw a list's bullets as shapes, where other programs print a character."""
    for shape in islice(page.get_objects(filter=[raw.FPDF_PAGEOBJ_PATH], max_depth=1), MAX_SHAPES):
        left, bottom, right, top = shape.get_bounds()
        if 2 < right - left < 7 and abs((right - left) - (top - bottom)) < 0.5:
            for line in lines:
                is_beside = 0 < line.left - right < 1.5 * line.size
                if is_beside and 0 < line.baseline - (page_top - top) < line.size and not line.text.startswith("•"):
                    line.text = f"• {line.text}"


def _turn(x: float, y: float, degrees: int) -> tuple[float, float]:
    """A point as (along, down) for text that runs in the given direction."""
    if degrees == 0:
        return x, -y
    sine, cosine = math.sin(math.radians(degrees)), math.cos(math.radians(degrees))
    return x * cosine + y * sine, x * sine - y * cosine


def _words(page: pypdfium2.PdfTextPage) -> Iterator[tuple[int, Line]]:
    """Each word with its direction, in the order in which the page draws them."""
    handle = page.raw
    codes = (raw.FPDFText_GetUnicode(handle, index) for index in range(page.count_chars()))
    text = "".join(chr(code) if code < 0xD800 or 0xE000 <= code < 0xFFFE else "\0" for code in codes)
    matrix, box, x, y = raw.FS_MATRIX(), raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    font = ctypes.create_string_buffer(128)

    def size_at(index: int) -> float:
        raw.FPDFText_GetMatrix(handle, index, matrix)
        return max(float(abs(raw.FPDFText_GetFontSize(handle, index))) * math.hypot(matrix.c, matrix.d), 0.1)

    for match in _WORD.finditer(text):
        start, end = match.span()
        size = size_at(start)
        angle = round(math.degrees(math.atan2(matrix.b, matrix.a)) / 5) * 5 % 360
        raw.FPDFText_GetCharOrigin(handle, start, x, y)
        left, baseline = _turn(x.value, y.value, angle)
        raw.FPDFText_GetLooseCharBox(handle, end - 1, box)
        right = max(_turn(box.left, box.bottom, angle)[0], _turn(box.right, box.top, angle)[0])
        while text[end - 1].isdigit() and size_at(end - 1) < 0.8 * size:  # a footnote's number
            end -= 1
        raw.FPDFText_GetFontInfo(handle, start, font, len(font), None)
        word = text[start:end].replace("\x02", "-").replace("\xad", "-")
        yield angle, Line(word, left, right, baseline, size, _BOLD_FONT.search(font.value) is not None)


def _rows(words: list[Line]) -> list[list[Line]]:
    rows: list[list[Line]] = []
    for word in words:
        last = rows[-1][-1] if rows else None
        if not last or abs(word.baseline - last.baseline) > 0.6 * last.size or word.left < last.right - last.size:
            rows.append([word])
        elif not (word.text.isdigit() and word.size < 0.8 * last.size):  # a footnote's number
            rows[-1].append(word)
    return rows


def _cells(row: list[Line]) -> Iterator[Line]:
    """Parts a row at gaps that are wide, and wider than justified text's, which are all alike."""
    gaps = [row[index].left - row[index - 1].right for index in range(1, len(row))]
    usual = sorted(gaps)[len(gaps) // 4] if len(gaps) > 1 else 0
    start = 0
    for index, gap in enumerate([*gaps, math.inf], 1):
        size = row[index - 1].size
        is_marker = index - start == 1 and gap < MAX_INDENT * size and _is_marker(row[start].text)
        if gap > max(CELL_GAP * size, min(2.5 * usual, 3 * size)) and not is_marker:
            yield _line(row[start:index])
            start = index


def _line(words: list[Line]) -> Line:
    main = max(words, key=lambda word: len(word.text))
    is_bold = all(word.bold for word in words[1:] or words)  # a heading's number may be set otherwise
    return Line(
        " ".join(word.text for word in words), words[0].left, words[-1].right, main.baseline, main.size, is_bold
    )


def _is_marker(word: str) -> bool:
    return wording.is_marker(word) or (word.isdigit() and len(word) < 3)
