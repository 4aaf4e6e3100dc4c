"""What is read from a document: first its blocks, then their sentences."""

from msgspec import Struct

MAX_FILE_BYTES = 32 << 20  # a 1,000-page policy with figures is about 20 MiB
MAX_PAGES = 2_000
MAX_CHARACTERS = 3_000_000  # about 1,000 pages of text
MAX_SENTENCES = 20_000  # as many as the model scores in about three minutes


class Block(Struct, kw_only=True):
    """A paragraph, list item, table cell or heading."""

    text: str
    is_heading: bool = False
    depth: int = 0  # of a list item, from 1
    pages: list[tuple[int, int]] = []  # (offset in `text`, number) of each page that it lies on


class Sentence(Struct, kw_only=True):
    text: str
    page: int | None = None  # where it starts, counted from 1; None in a format without pages
    heading: str = ""
    paragraph: int = 0  # the same for all sentences of a block
    probability: float = 0.0  # that it is an access-control statement
    is_policy: bool = False


class Document(Struct, kw_only=True):
    sentences: list[Sentence]
    warnings: list[str] = []  # what was not read, or may have been misread
