"""HTML, and Markdown by way of HTML."""

import re

from lxml import etree, html

from agent.errors import UserError
from agent.policy.document import Block

_UNSEEN = frozenset(
    {"head", "script", "style", "template", "noscript", "nav", "svg", "button", "select", "iframe", "del", "s"}
)
_UNSEEN_ROLES = frozenset({"navigation", "banner", "contentinfo", "search", "menu", "menubar", "doc-toc"})
_NAVIGATION_NAME = re.compile(r"toc|table-of-contents|nav|navbar|navigation|menu|breadcrumbs?|headerlink|skip-link")
_HIDDEN_STYLE = re.compile(r"display:\s*none")
_HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
_BLOCKS = _HEADINGS | frozenset(
    {"p", "div", "li", "ul", "ol", "dl", "dt", "dd", "table", "tr", "td", "th", "caption", "blockquote", "pre", "hr"}
    | {"section", "article", "main", "aside", "header", "footer", "figure", "figcaption", "details", "summary", "body"}
)
_FRONT_MATTER = re.compile(r"\A---\s*\n(?:[\w-]+:.*\n(?:[ \t-].*\n)*?)+?---\s*\n")
_BREAK_STARTS_BLOCK = re.compile(r"(?<=[.:;])\s*\f|\f\s*(?=\f|[-•*]\s|\(?\w{1,3}[.)]\s)")


def read_markdown(text: str) -> list[Block]:
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
    # Markdown has no lettered lists, so `(a)` and `a.` on lines of their own would run together.
    lettered = re.sub(r"\n(?=[ \t]*\(?(?:\d{1,2}\.\d[\d.]*|\w[.)]|[ivx]+[.)])\s)", "  \n", _FRONT_MATTER.sub("", text))
    return read_html(parser.render(lettered))


def read_html(text: str) -> list[Block]:
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    root = etree.fromstring(text.encode(), parser)
    if any(error.level_name == "FATAL" for error in parser.error_log):
        raise UserError("the markup is too large or too deeply nested to read. Save it as PDF or text.")
    walk = _Walk()
    if root is not None:
        walk.visit(root, in_link=False)
        walk.end_block()
    return walk.blocks


def _is_furniture(element: etree._Element) -> bool:
    """Navigation, the site's header and footer, footnote numbers and whatever a browser does not show."""
    if element.tag in _UNSEEN or element.get("role") in _UNSEEN_ROLES:
        return True
    if element.tag in ("header", "footer") and next(element.iterancestors("main", "article", "section"), None) is None:
        return True
    if element.tag == "sup" and "".join(map(str, element.itertext())).strip("[] ").isdigit():
        return True
    if element.get("hidden") is not None or _HIDDEN_STYLE.search(element.get("style", "")):
        return True
    names = f"{element.get('class', '')} {element.get('id', '')}".lower().split()
    return element.tag not in ("html", "body", "main") and any(map(_NAVIGATION_NAME.fullmatch, names))


class _Walk:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.pieces: list[str] = []
        self.only_links = True
        self.depth = 0

    def visit(self, element: etree._Element, in_link: bool) -> None:
        if _is_furniture(element):
            return
        tag = element.tag
        if tag in _BLOCKS:
            self.end_block()
        in_link = in_link or (tag == "a" and element.get("href") is not None)
        self.depth += tag == "li"
        self._add("\f" if tag == "br" else element.text, in_link)
        for child in element:
            self.visit(child, in_link)
            self._add(child.tail, in_link)
        if tag in _BLOCKS:
            self.end_block(is_heading=tag in _HEADINGS)
        self.depth -= tag == "li"

    def end_block(self, is_heading: bool = False) -> None:
        """A block that is nothing but links is navigation, unless it is a whole sentence."""
        for part in _BREAK_STARTS_BLOCK.split("".join(self.pieces)):
            text = " ".join(part.split())
            if text and (is_heading or not self.only_links or text.endswith(".")):
                self.blocks.append(Block(text=text, is_heading=is_heading, depth=self.depth))
        self.pieces, self.only_links = [], True

    def _add(self, text: str | None, in_link: bool) -> None:
        if text:
            self.pieces.append(text)
            self.only_links = self.only_links and (in_link or not any(map(str.isalpha, text)))
