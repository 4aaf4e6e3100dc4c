"""Responses: pages from the templates, JSON from records, and files to save."""

import base64
import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Final
from urllib.parse import quote

import jinja2
import msgspec
from fastapi import Response
from fastapi.responses import HTMLResponse, StreamingResponse
from markupsafe import Markup

from agent.console import wording
from agent.detect.signatures import SIGNATURES

STATIC: Final = Path(__file__).with_name("static")

# The sign-in page carries the stylesheet within it, so that not even a static file is served to a stranger.
_STYLESHEET: Final = (STATIC / "console.css").read_text()
STYLESHEET_HASH: Final = f"sha256-{base64.b64encode(hashlib.sha256(_STYLESHEET.encode()).digest()).decode()}"

_TEMPLATES: Final = jinja2.Environment(
    loader=jinja2.PackageLoader("agent.console"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters.update(span=wording.span, counted=wording.counted, compact=wording.compact, grouped="{:,}".format)
_TEMPLATES.globals.update(SIGNATURES=SIGNATURES, STYLESHEET=Markup(_STYLESHEET))


def html(template: str, status: int = 200, /, **context: Any) -> Response:
    return HTMLResponse(_TEMPLATES.get_template(template).render(context), status)


def reply(value: object = None, status: int = 200) -> Response:
    """JSON, or "204 No Content" where there is nothing to say."""
    if value is None:
        return Response(status_code=204)
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def download(filename: str, media_type: str, content: bytes | Iterable[str]) -> Response:
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(filename, safe='')}"}
    if isinstance(content, bytes):
        return Response(content, headers=headers, media_type=media_type)
    return StreamingResponse(content, headers=headers, media_type=media_type)


def csv_download(filename: str, lines: Iterable[str]) -> Response:
    """With the byte order mark by which Excel knows UTF-8."""
    return download(filename, "text/csv", "".join(lines).encode("utf-8-sig"))
