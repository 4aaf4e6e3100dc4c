"""Word documents, as they read with tracked changes accepted."""

import io
import zipfile
import zlib
from collections.abc import Iterator

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from lxml import etree

from agent.errors import UserError
from agent.policy.document import Block

MAX_UNPACKED_BYTES = 150 << 20  # text shrinks about tenfold; more than this is a decompression bomb

_PARAGRAPH, _RUN, _TEXT, _VALUE = qn("w:p"), qn("w:r"), qn("w:t"), qn("w:val")
_CHARACTERS = {qn("w:tab"): " ", qn("w:br"): " ", qn("w:cr"): " ", qn("w:noBreakHyphen"): "-"}
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"  # a second copy of a text box
_FURNITURE_STYLES = ("toc ", "contents ", "table of figures", "header", "footer")


def read_word(content: bytes) -> list[Block]:
    try:
        _check_archive(content)
        document = docx.Document(io.BytesIO(content))
        notes = [
            parse_xml(relation.target_part.blob)
            for relation in document.part.rels.values()
            if relation.reltype in (RELATIONSHIP_TYPE.FOOTNOTES, RELATIONSHIP_TYPE.ENDNOTES)
        ]
    except (zipfile.BadZipFile, zlib.error, etree.XMLSyntaxError, KeyError, ValueError, EOFError) as error:
        raise UserError("the Word document is damaged and cannot be opened. Save or copy it again.") from error
    styles = {style.get(qn("w:styleId")): style for style in document.styles.element.iter(qn("w:style"))}
    blocks = [block for root in [document.element, *notes] for block in _blocks(root, styles)]
    if not blocks and document.part.package.image_parts:
        raise UserError("the Word document is scanned: it holds pictures and no text. Run it through OCR first.")
    return blocks


def _check_archive(content: bytes) -> None:
    members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    if not any(member.filename.startswith("word/") for member in members):
        raise UserError("this archive is not a Word document. Save it as PDF, DOCX, Markdown, HTML or text.")
    if any(member.flag_bits & 1 for member in members):
        raise UserError("the Word document is encrypted. Save a copy without the password.")
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise UserError(f"the Word document is too large: over {MAX_UNPACKED_BYTES >> 20} MiB unpacked. Split it.")


def _blocks(root: etree._Element, styles: dict[str, etree._Element]) -> Iterator[Block]:
    etree.strip_elements(root, _FALLBACK, qn("w:del"), qn("w:moveFrom"))
    for paragraph in root.iter(_PARAGRAPH):
        text = " ".join("".join(_characters(paragraph)).split())
        style = styles.get(_setting(paragraph, "w:pPr", "w:pStyle") or "")
        name = (_setting(style, "w:name") or "").lower()
        if text and not name.startswith(_FURNITURE_STYLES):
            outline = _setting(paragraph, "w:pPr", "w:outlineLvl") or _setting(style, "w:pPr", "w:outlineLvl")
            is_heading = name.startswith(("heading", "title")) or outline not in (None, "9")
            yield Block(text=text, is_heading=is_heading, depth=_list_depth(paragraph, style, name))


def _characters(paragraph: etree._Element) -> Iterator[str]:
    for run in paragraph.iter(_RUN):
        in_text_box = next(run.iterancestors(_PARAGRAPH)) is not paragraph
        if not in_text_box and _setting(run, "w:rPr", "w:vanish") in (None, "0", "false"):
            for child in run:
                yield (child.text or "") if child.tag == _TEXT else _CHARACTERS.get(str(child.tag), "")


def _list_depth(paragraph: etree._Element, style: etree._Element | None, style_name: str) -> int:
    for source in (paragraph, style):
        if (numbering := _setting(source, "w:pPr", "w:numPr", "w:numId")) is not None:
            level = _setting(source, "w:pPr", "w:numPr", "w:ilvl")
            if level and level.isdecimal():
                return 0 if numbering == "0" else int(level) + 1
            return int(style_name[-1]) if style_name[-1:].isdecimal() else 1  # "List Bullet 2"
    return 0


def _setting(element: etree._Element | None, *path: str) -> str | None:
    """The value of a property; empty where it is present without one."""
    found = None if element is None else element.find("/".join(map(qn, path)))
    return None if found is None else found.get(_VALUE, "")
