import io
import shutil
import zipfile
from pathlib import Path

import docx
import pypdfium2
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import sync_playwright

from agent.errors import UserError
from agent.policy import word
from agent.policy.document import MAX_CHARACTERS
from agent.policy.formats import read_document
from agent.policy.sentences import MAX_SENTENCE_CHARACTERS

LAYOUTS = Path(__file__).with_name("layouts.html")
RULE = "Only the control centre may operate breakers."


def texts(name, content):
    content = content.encode() if isinstance(content, str) else content
    return [sentence.text for sentence in read_document(name, content).sentences]


def pdf(*pages):
    """Each page is a list of (x, y from the top, text), or None for a picture that fills it."""
    objects = ["<</Type/Catalog/Pages 2 0 R>>", "", "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"]
    for lines in pages:
        stream = "".join(f"BT/F 11 Tf {x} {800 - y} Td({text})Tj ET\n" for x, y, text in lines or [])
        stream = stream or "600 0 0 800 0 0 cm BI/W 1/H 1/BPC 8/CS/G ID x EI"
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}\nendstream")
        objects.append(f"<</Type/Page/Parent 2 0 R/Contents {len(objects)} 0 R/Resources<</Font<</F 3 0 R>>>>>>")
    kids = " ".join(f"{number} 0 R" for number in range(5, len(objects) + 1, 2))
    objects[1] = f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}/MediaBox[0 0 600 800]>>"
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>".encode()


def saved(document):
    stream = io.BytesIO()
    document.save(stream)
    return stream.getvalue()


def test_html_gives_whole_sentences_under_their_headings_and_no_navigation():
    found = {each.text: each.heading for each in read_document("a.html", LAYOUTS.read_bytes()).sentences}
    assert len(found) == 24
    assert (
        found["Protection engineers may upload settings files to transformer relays."] == "2 Remote access by vendors"
    )
    assert found["The shift log records each call."] == "3 Roles"
    assert not any(words in text for text in found for words in ("company standards", "....", "Printed copies"))


def test_a_page_printed_by_a_browser_gives_the_same_sentences_wherever_pages_and_columns_break():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    banner = '<p style="font-size:8pt">Internal use only. Page <span class=pageNumber></span> of the standard</p>'
    frame = {"header_template": banner, "footer_template": banner, "margin": {"top": "20mm", "bottom": "20mm"}}
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.set_content(LAYOUTS.read_text())
        page.add_style_tag(content="nav, footer { display: none }")
        sizes = [("174mm", "297mm"), ("114mm", "120mm"), ("134mm", "143mm")]
        printed = [page.pdf(width=w, height=h, display_header_footer=True, **frame) for w, h in sizes]
    for content in printed:
        assert texts("a.pdf", content) == texts("a.html", LAYOUTS.read_bytes())


def test_a_sentence_runs_over_a_page_break_past_header_and_footer_and_keeps_its_first_page():
    def page(number, *lines):
        return [(72, 40, "Substation standard, issue 4"), *lines, (290, 770, f"Page {number} of 2")]

    content = pdf(
        page(1, (72, 700, "Doors stay shut. Vendors must not restart an outstation at the North")),
        page(2, (72, 110, "Substation on a Sunday. The gate is checked daily.")),
    )
    assert [(each.page, each.text) for each in read_document("a.pdf", content).sentences] == [
        (1, "Doors stay shut."),
        (1, "Vendors must not restart an outstation at the North Substation on a Sunday."),
        (2, "The gate is checked daily."),
    ]


def test_hyphenation_is_undone_and_a_compound_keeps_its_hyphen():
    lines = ["The historian of the engi-", "neering group has read-", "only access to the relays."]
    content = pdf([(72, 200 + 14 * row, line) for row, line in enumerate(lines)])
    assert texts("a.pdf", content) == ["The historian of the engineering group has read-only access to the relays."]


def test_columns_that_are_drawn_line_by_line_are_read_one_after_the_other():
    rows = [("Vendors must not use", "The master may poll"), ("Telnet on any relay.", "every outstation.")]
    lines = [
        (x, 200 + 14 * row, text) for row, pair in enumerate(rows) for x, text in zip((72, 320), pair, strict=True)
    ]
    expected = ["Vendors must not use Telnet on any relay.", "The master may poll every outstation."]
    assert texts("a.pdf", pdf(lines)) == expected
    assert texts("a.txt", "\n".join(f"{left:30}{right}" for left, right in rows)) == expected


def test_each_cell_of_a_row_runs_on_to_the_next_page_in_its_own_column():
    first = [(72, 700, "R2.1"), (200, 700, "Only the control centre may"), (400, 700, "Vendors must not use")]
    second = [(200, 120, "operate breakers."), (400, 120, "Telnet on a relay.")]
    assert texts("a.pdf", pdf(first, second)) == [RULE, "Vendors must not use Telnet on a relay."]


def test_a_page_that_is_stored_sideways_is_read():
    document = pypdfium2.PdfDocument(pdf([(72, 200, "Only the control centre may"), (72, 214, "operate breakers.")]))
    page = document[0]
    for each in page.get_objects():
        each.transform(pypdfium2.PdfMatrix().rotate(90, ccw=True).translate(700, 0))
    page.gen_content()
    assert texts("a.pdf", saved(document)) == [RULE]


def test_a_partly_scanned_pdf_names_the_pages_that_were_not_read():
    document = read_document("a.pdf", pdf([(72, 200, RULE)], None, None, [(72, 200, "Doors stay shut.")], None))
    assert [sentence.page for sentence in document.sentences] == [1, 4]
    assert "pages 2-3, 5" in document.warnings[0]


def test_word_gives_lists_tables_and_insertions_but_no_contents_header_or_deletions():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "This copy is not controlled."
    document.add_paragraph("Rules for vendors are here 3", document.styles.add_style("toc 1", 1))
    document.add_heading("Vendors")
    document.add_paragraph("Vendors must not:")
    for item in ("Restart an RTU.", "Use Telnet."):
        document.add_paragraph(item, "List Bullet")
    table = document.add_table(2, 2)
    table.cell(0, 0).merge(table.cell(1, 0)).text = RULE
    edited = document.add_paragraph("Guests may ")._p
    edited.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>always </w:delText></w:r></w:del>"))
    edited.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>never log in.</w:t></w:r></w:ins>"))
    found = read_document("a.docx", saved(document)).sentences
    expected = ["Vendors must not restart an RTU.", "Vendors must not use Telnet.", RULE, "Guests may never log in."]
    assert [(each.heading, each.text) for each in found] == [("Vendors", text) for text in expected]


def test_markdown_loses_its_markup_front_matter_and_list_of_links():
    text = (
        "---\ntitle: The access policy of the plant\n---\n- [Rules for the vendors](#a)\n\n# Rules\n"
        "Only the **control\ncentre** may [operate](x) breakers. Vendors may:\n(a) read alarms; and\n(b) view logs.\n\n"
        "| who | what |\n|---|---|\n| HMI | The HMI must not write. |\n"
    )
    assert texts("a.md", text) == [
        RULE,
        "Vendors may read alarms.",
        "Vendors may view logs.",
        "The HMI must not write.",
    ]


def test_text_with_page_numbers_loses_them_and_its_running_header():
    filler = ["\n\n".join(f"Gate {page}{row} is checked every day." for row in range(9)) for page in range(3)]
    pages = [f"{filler[0]}\n\nOnly the control centre", f"may operate breakers.\n\n{filler[1]}", filler[2]]
    text = "".join(f"Northfield security standard\n\n{page}\n\n- {number} -\n" for number, page in enumerate(pages, 1))
    found = texts("a.txt", text)
    assert (found[9], len(found)) == (RULE, 28)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "See Sec. 4, e.g. Table 2. It is at 10.0.0.1. Ask Dr. Who.",
            ["See Sec. 4, e.g. Table 2.", "It is at 10.0.0.1."],
        ),
        ("Work ends at 5 p.m. Gates then close.", ["Work ends at 5 p.m.", "Gates then close."]),
        ("4.1 Doors stay shut\n4.2 Gates stay locked.", ["Gates stay locked."]),
        (
            "These are prohibited:\n- Using a laptop that is shared",
            ["These are prohibited: Using a laptop that is shared."],
        ),
        ("Staff must not:\n(h) run;\n(i) shout; or\n(j) smoke.", [f"Staff must not {v}." for v in ("run", "shout")]),
        ("Staff must not:\n- run.\n\nGuests wear a badge.", ["Staff must not run.", "Guests wear a badge."]),
    ],
)
def test_sentences_end_where_a_reader_ends_them(text, expected):
    assert set(expected) <= set(texts("a.txt", text))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_text_reads_the_same_however_windows_saved_it(encoding):
    text = "The vendor\u2019s laptop must not\r\nreach the café network.\r\n"
    assert texts("a.txt", text.encode(encoding)) == ["The vendor\u2019s laptop must not reach the café network."]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pdf", pdf(None), "scanned"),
        ("a.pdf", b"%PDF-1.7 and no more", "damaged"),
        ("a.docx", saved(docx.Document())[:5000], "damaged"),
        ("a.docx", b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
        ("a.doc", b"\xd0\xcf\x11\xe0", "old Office file"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0", "not a document"),
        ("a.txt", b"", "no text"),
        ("a.txt", b"Nur die Leitstelle darf die Schalter bedienen.", "German"),
        ("a.txt", "Только диспетчер может управлять выключателями.".encode(), "not English"),
        ("a.txt", b"a " * MAX_CHARACTERS, "too large"),
        ("a.html", b"<div>" * 5000 + RULE.encode(), "deeply nested"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_is_refused_with_its_cause(name, content, cause):
    with pytest.raises(UserError, match=cause):
        read_document(name, content)


def test_a_word_file_that_unpacks_too_large_is_refused_unopened(monkeypatch):
    monkeypatch.setattr(word, "MAX_UNPACKED_BYTES", 1 << 20)
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", bytes(2 << 20))
    with pytest.raises(UserError, match="too large"):
        read_document("a.docx", stream.getvalue())


def test_other_peoples_files_are_read_or_refused(data):
    folder = data / "policy" / "format-samples"
    assert all(text[-1] in ".?!" for text in texts("a.pdf", (folder / "four-pages.pdf").read_bytes()))
    assert (
        "not look like English"
        in read_document("a.pdf", (folder / "two-columns-and-table.pdf").read_bytes()).warnings[0]
    )
    for name, cause in ("password-protected.pdf", "encrypted"), ("scanned-image-only.pdf", "scanned"):
        with pytest.raises(UserError, match=cause):
            read_document(name, (folder / name).read_bytes())


PIECES = [
    "the ",
    "must not",
    ":",
    ". ",
    "A",
    "\n",
    "\n\n",
    "- ",
    "(a) ",
    "1.",
    "   ",
    "\f",
    "-\n",
    "<li>",
    "\x1b",
    "x" * 900,
]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=25), st.sampled_from(["a.txt", "a.md", "a.html"]))
def test_any_text_gives_bounded_printable_sentences_or_a_refusal(pieces, name):
    try:
        found = texts(name, "".join(pieces))
    except UserError:
        return
    assert all(text.isprintable() and len(text) < 1.5 * MAX_SENTENCE_CHARACTERS for text in found)
