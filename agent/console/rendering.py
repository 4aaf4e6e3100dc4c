"""Responses: pages from the templates, JSON from records, and files to save."""

import base64
import codecs
import hashlib
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Final
from urllib.parse import quote

import jinja2
import msgspec
from fastapi import Response
from fastapi.responses import HTMLResponse, StreamingResponse
from markupsafe import Markup
from starlette.background import BackgroundTask

from agent import addresses
from agent.console import wording
from agent.detect.signatures import SIGNATURES

STATIC: Final = Path(__file__).with_name("static")
BLOCK_BYTES: Final = 256 << 10

# The sign-in page carries the stylesheet within it, so that not even a static file is served to a stranger.
_STYLESHEET: Final = (STATIC / "console.css").read_text()
STYLESHEET_HASH: Final = f"sha256-{base64.b64encode(hashlib.sha256(_STYLESHEET.encode()).digest()).decode()}"

_KINDS: Final = sorted(((kind, signature.title) for kind, signature in SIGNATURES.items()), key=lambda pair: pair[1])
_TEMPLATES: Final = jinja2.Environment(
    loader=jinja2.PackageLoader("agent.console"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters.update(
    span=wording.span,
    counted=wording.counted,
    compact=wording.compact,
    named=wording.named,
    function=wording.function,
    ranges=addresses.ranges,
    grouped="{:,}".format,
)
_TEMPLATES.globals.update(SIGNATURES=SIGNATURES, KINDS=_KINDS, STYLESHEET=Markup(_STYLESHEET))


def html(template: str, status: int = 200, /, **context: Any) -> Response:
    return HTMLResponse(_TEMPLATES.get_template(template).render(context), status)


def reply(value: object = None, status: int = 200) -> Response:
    """JSON, or "204 No Content" where there is nothing to say."""
    if value is None:
        return Response(status_code=204)
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def download(filename: str, media_type: str, content: bytes) -> Response:
    return Response(content, headers=_attachment(filename), media_type=media_type)


def pcap_download(name: str, pcap: bytes) -> Response:
    return download(f"{name}.pcap", "application/vnd.tcpdump.pcap", pcap)


def csv_download(filename: str, lines: Iterable[str]) -> Response:
    """Takes all the lines now, so that a slow reader holds no transaction open, and keeps them out of memory."""
    spool = tempfile.TemporaryFile()  # noqa: SIM115 - the response closes it
    spool.write(codecs.BOM_UTF8)  # by which Excel knows UTF-8
    spool.writelines(line.encode() for line in lines)
    spool.seek(0)
    blocks = iter(lambda: spool.read(BLOCK_BYTES), b"")
    return StreamingResponse(blocks, 200, _attachment(filename), "text/csv", BackgroundTask(spool.close))


def _attachment(filename: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(filename, safe='')}"}
