"""A file's bytes to sentences, whatever its format. Each parser is imported only for a file that needs it."""

import re
import unicodedata
from pathlib import PurePath

from agent.errors import UserError
from agent.policy.document import MAX_CHARACTERS, MAX_SENTENCES, Block, Document
from agent.policy.language import check_language
from agent.policy.sentences import split_blocks

_SAVE_AS = "Save it as PDF, DOCX, Markdown, HTML or text."
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # holds Word 97 documents, and encrypted ones of any later version
_HTML_START = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html)", re.IGNORECASE)
_INVISIBLE = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0), 0xAD, *range(0x200B, 0x2010), *range(0x202A, 0x202F)])
_PLAIN = _INVISIBLE | {0xFEFF: None, 0x2010: "-", 0x2011: "-"}
_PLAIN |= {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}  # ligatures


def read_document(name: str, content: bytes) -> Document:
    """Raises `UserError` with a cause that reads on from the file's name."""
    blocks, warnings = _read_blocks(PurePath(name).suffix.lower(), content)
    _check_length(sum(len(block.text) for block in blocks))
    for block in blocks:
        block.text = unicodedata.normalize("NFC", block.text.translate(_PLAIN)).strip()
    blocks = [block for block in blocks if block.text]
    if not blocks:
        raise UserError("the file holds no text. Check that it is the right one.")
    warnings += check_language(" ".join(block.text for block in blocks))
    sentences = split_blocks(blocks)
    if len(sentences) > MAX_SENTENCES:
        raise UserError(f"the document is too large: over {MAX_SENTENCES:,} sentences. Split it.")
    return Document(sentences=sentences, warnings=warnings)


def _read_blocks(suffix: str, content: bytes) -> tuple[list[Block], list[str]]:
    if not content:
        return [], []
    if content.startswith(_COMPOUND_FILE):
        if "EncryptedPackage".encode("utf-16-le") in content:
            raise UserError("the document is encrypted. Save a copy without the password.")
        raise UserError(f"this is an old Office file, which is not read. {_SAVE_AS}")
    if content.startswith(b"{\\rtf"):
        raise UserError(f"this is an RTF file, which is not read. {_SAVE_AS}")
    if content.startswith(b"%PDF-") or (suffix == ".pdf" and not content.startswith(b"PK\3\4")):
        from agent.policy.pdf import read_pdf

        return read_pdf(content)
    if content.startswith(b"PK\3\4") or suffix == ".docx":
        from agent.policy.word import read_word

        return read_word(content), []
    return _read_text(suffix, content), []


def _read_text(suffix: str, content: bytes) -> list[Block]:
    from bs4.dammit import UnicodeDammit

    from agent.policy.markup import read_html, read_markdown
    from agent.policy.plain import read_plain

    text = (UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or "").replace("\xa0", " ")
    if "\0" in text:
        raise UserError(f"this is not a document: it holds binary data. {_SAVE_AS}")
    if suffix in (".html", ".htm", ".xhtml") or _HTML_START.match(text):
        return read_html(text)
    _check_length(len(text))
    return read_markdown(text) if suffix in (".md", ".markdown") else read_plain(text)


def _check_length(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise UserError(f"the document is too large: over {MAX_CHARACTERS:,} characters. Split it.")
